"""`read_csv` against `pandas.read_csv`, on files of 50 MB of several kinds."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import keras_compat as kc

_BYTES, _ROUNDS = 50_000_000, 5


def _kinds() -> Iterator[tuple[str, Any, dict[str, str], int]]:
    """A name, some rows to repeat, how pandas writes and reads them, and the file's size."""
    random = np.random.default_rng(0)

    def numbers(rows: int, columns: int) -> Any:
        return pd.DataFrame(random.normal(50, 30, (rows, columns)).round(4)).add_prefix("c")

    records = numbers(20_000, 4).mask(random.random((20_000, 4)) < 0.05)
    records["count"] = random.integers(10_000, size=20_000)
    records["city"] = random.choice(["Lyon", "São Paulo", "Cork"], 20_000)
    records["name"] = [f"Family{number}, Given" for number in range(20_000)]
    yield "10 columns of numbers", numbers(20_000, 10), {}, _BYTES
    yield "a tenth of those rows", numbers(20_000, 10), {}, _BYTES // 10
    yield "1,000 columns", numbers(200, 1_000), {}, _BYTES
    yield "10,000 columns", numbers(20, 10_000), {}, _BYTES
    yield "semicolons and decimal commas", numbers(20_000, 10), {"sep": ";", "decimal": ","}, _BYTES
    yield "numbers with gaps, categories and quoted names", records, {}, _BYTES


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def run() -> None:
    print("| File | MB | Our CPU time, s | Over pandas's |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, style, size in _kinds():
            header, _, rows = frame.to_csv(index=False, **style).partition("\n")
            path.write_text(f"{header}\n{rows * round(size / len(rows))}", "utf-8")
            readers = (
                partial(kc.data.read_csv, path, missing=0),
                partial(pd.read_csv, path, **style),
            )
            rounds = [list(map(_seconds, readers)) for _ in range(_ROUNDS)]
            ours = statistics.median(own for own, _ in rounds)
            ratio = statistics.median(own / theirs for own, theirs in rounds)
            print(
                f"| {name} | {path.stat().st_size / 1e6:.0f} | {ours:.2f} | {ratio:.2f} |",
                flush=True,
            )
