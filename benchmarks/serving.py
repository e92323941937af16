"""`Predictor` against ONNX Runtime from Python and TensorFlow, as medians of interleaved rounds.

`python -m benchmarks.serving GRU int8` runs only those parts.
"""

import argparse
import contextlib
import functools
import importlib
import logging
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import keras_compat as kc
from benchmarks import served_models
from bridge import cli
from bridge.tooling import building, sdk, shipping
from keras_compat._keras import Model, keras

PARTS = (*served_models.MODELS, "int8", "published")
BATCHES = (1, 32)
ROUNDS, ROUNDS_OF_SLOW_CALLS, START_UP_ROUNDS = 11, 5, 3
ROUND_SECONDS, SLOW_SECONDS = 0.25, 0.5
SPEED_COLUMNS = (
    "Model",
    "Batch",
    "`Predictor`",
    "Python, our file",
    "Speed-up",
    "Python, plain tf2onnx",
    "Speed-up",
)
OTHER_COLUMNS = ("Measure", "Ours", "Against", "Its value", "Ratio")

Job = Callable[[], float]
Row = Sequence[str]


def run(parts: Sequence[str] = PARTS) -> None:
    """Prints the two tables."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    _print_heading(SPEED_COLUMNS)
    others: list[Row] = []
    for name in parts:
        keras.utils.set_random_seed(0)
        with _bench() as bench:
            if name in served_models.MODELS:
                others += _compare(bench, name)
            else:
                others += _int8(bench) if name == "int8" else _published(bench)
    print()
    _print_heading(OTHER_COLUMNS)
    for row in others:
        _print_row(row)


class _Bench:
    """A scratch folder, and a process of serving.cs that takes jobs."""

    def __init__(self, folder: Path, process: "subprocess.Popen[str]") -> None:
        self.folder, self.process = folder, process

    def inputs(self, model: Model, rows: int) -> Path:
        path = self.folder / f"{rows}.npy"
        np.save(path, served_models.examples(model, rows))
        return path

    def ask(
        self, file: Path, inputs: Path, overload: str = "array", callers: int = 1, threads: int = 0
    ) -> list[float]:
        """The seconds and the managed bytes of a call."""
        assert self.process.stdin and self.process.stdout
        job = (file, inputs, overload, callers, threads, ROUND_SECONDS)
        print(*job, sep="\t", file=self.process.stdin, flush=True)
        if answer := self.process.stdout.readline():
            return list(map(float, answer.split()))
        raise RuntimeError(f"serving.cs ended with code {self.process.wait()} on {file.name}.")

    def job(self, file: Path, inputs: Path, **options: Any) -> Job:
        return lambda: self.ask(file, inputs, **options)[0]


@contextlib.contextmanager
def _bench() -> Iterator[_Bench]:
    with tempfile.TemporaryDirectory() as folder, _start() as process:
        yield _Bench(Path(folder), process)


def _start(*arguments: Path) -> "subprocess.Popen[str]":
    command, environment = _program()
    return subprocess.Popen(
        [*command, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
    )


@functools.cache
def _program() -> tuple[list[Path], dict[str, str]]:
    found = sdk.ensure()
    program = building.build_program(found, [Path(__file__).with_suffix(".cs")])
    return [found.executable, program], cli.program_environment(found)


def _compare(bench: _Bench, name: str) -> list[Row]:
    """Prints the model's rows of the first table, and returns those of the second."""
    model, ours = served_models.MODELS[name](), bench.folder / "ours.onnx"
    plain = served_models.plain_onnx(model)
    kc.adopt(model).export(ours)
    onnxruntime = importlib.import_module("onnxruntime")
    sessions = [onnxruntime.InferenceSession(file) for file in (ours, plain)]
    for rows in BATCHES:
        inputs = bench.inputs(model, rows)
        feeds = [{session.get_inputs()[0].name: np.load(inputs)} for session in sessions]
        calls = [functools.partial(s.run, None, x) for s, x in zip(sessions, feeds, strict=True)]
        mine, same, theirs = _medians(bench.job(ours, inputs), *map(_timing, calls))
        cells = [_time(same), _ratio(same, mine), _time(theirs), _ratio(theirs, mine)]
        _print_row([name, str(rows), _time(mine), *cells])
    if name == "MLP":
        return _threads_and_spans(bench, model, ours)
    return _start_and_memory(bench, model, ours) if name == "MobileNetV2" else []


def _threads_and_spans(bench: _Bench, model: Model, file: Path) -> list[Row]:
    table: list[Row] = []
    # By default a call of 32 rows takes every core itself, which leaves none for a second caller.
    for rows, threads, option in ((1, 0, ""), (32, 1, ", `Threads = 1`")):
        inputs = bench.inputs(model, rows)
        one, two = _medians(*(bench.job(file, inputs, callers=n, threads=threads) for n in (1, 2)))
        title = f"MLP, batch {rows}{option}, two calling threads"
        table.append([title, _time(two), "one", _time(one), _ratio(one, two)])
    row = bench.inputs(model, 1)
    array, span = _medians(bench.job(file, row), bench.job(file, row, overload="span"))
    title = f"MLP, batch 1, spans ({bench.ask(file, row, 'span')[1]:g} managed bytes a call)"
    return [*table, [title, _time(span), "arrays", _time(array), _ratio(array, span)]]


def _start_and_memory(bench: _Bench, model: Model, file: Path) -> list[Row]:
    folder, image = bench.folder / "saved_model", bench.inputs(model, 1)
    model.export(folder)
    rounds = [[_first_answer(x, image) for x in (file, folder)] for _ in range(START_UP_ROUNDS)]
    seconds, peaks = np.median(rounds, axis=0).T
    return [
        [f"MobileNetV2, {title}", show(ours), "TensorFlow", show(old), f"{ours / old:.2f}"]
        for title, show, (ours, old) in (
            ("process start to first answer", _time, seconds),
            ("peak memory", _size, peaks),
        )
    ]


def _first_answer(model: Path, inputs: Path) -> tuple[float, int]:
    """The seconds to it, and the bytes of memory."""
    start = time.perf_counter()
    with _start(model, inputs) as process:
        if not (process.stdout and process.stdout.readline()):
            raise RuntimeError(f"serving.cs ended with code {process.wait()} on {model.name}.")
        return time.perf_counter() - start, int(process.stdout.readline())


def _int8(bench: _Bench) -> list[Row]:
    model = kc.adopt(served_models.encoder(tokens=16))
    full, small = bench.folder / "float32.onnx", bench.folder / "int8.onnx"
    model.export(full)
    sample = served_models.examples(model, 32)
    moved = model.export(small, quantize="int8", sample=sample, tolerance=1.0)
    text = bench.inputs(model, 1)
    slow, fast = _medians(bench.job(full, text), bench.job(small, text))
    large, little = full.stat().st_size, small.stat().st_size
    title = f"encoder, 16 tokens, batch 1, int8 (answers moved by {moved:.1%})"
    return [
        [title, _time(fast), "float32", _time(slow), _ratio(slow, fast)],
        ["its file", _size(little), "float32", _size(large), f"{little / large:.2f}"],
    ]


def _published(bench: _Bench) -> list[Row]:
    source = Path(__file__).parents[1] / "examples/service.cs"
    built = building.build_program(sdk.ensure(), [source]).parent
    service = shutil.copytree(built, bench.folder / "service")
    shipping.add_runtime(service)
    size = sum(path.stat().st_size for path in service.rglob("*"))
    return [["`examples/service.cs`, without .NET and the model", _size(size), "", "", ""]]


def _medians(*jobs: Job) -> list[float]:
    warming_up = [job() for job in jobs]
    rounds = ROUNDS if min(warming_up) < SLOW_SECONDS else ROUNDS_OF_SLOW_CALLS
    results = [[job() for job in jobs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def _timing(call: Callable[[], object]) -> Job:
    def job() -> float:
        calls, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < ROUND_SECONDS or not calls:
            call()
            calls += 1
        _wait_until_idle()
        return elapsed / calls

    return job


def _wait_until_idle() -> None:
    """A session's threads spin for a while after a call, which would slow the next contestant."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.002:
            return


def _print_heading(columns: Row) -> None:
    _print_row(columns)
    print("|---" + "|---:" * (len(columns) - 1) + "|")


def _print_row(cells: Row) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _ratio(slower: float, faster: float) -> str:
    return f"{slower / faster:.2f}×"


def _size(count: float) -> str:
    return f"{count / 1e6:.1f} MB"


def _time(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    run(parser.parse_args().parts)
