"""The most memory that loading a pretrained model takes, each in a process of its own."""

import multiprocessing
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

MODELS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "google-bert/bert-base-uncased",
    "timm/resnet18.a1_in1k",
)


def _megabytes(field: str) -> float:
    """Of this process, as Linux reports it."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _measure(name: str) -> tuple[float, float]:
    """The weights, and the peak above a runtime that has run one small layer."""
    import keras_compat as kc

    kc.layers.Dense(1)(kc.ops.ones((1, 1)))
    before = _megabytes("VmRSS")
    model = kc.pretrained.load(name)
    return 4 * model.count_params() / 2**20, _megabytes("VmHWM") - before


def run(names: Sequence[str] = MODELS) -> None:
    print("| Model | Weights, MB | Peak above the runtime, MB | Ratio |\n" + "|---" * 4 + "|")
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for name, (weights, peak) in zip(names, pool.map(_measure, names), strict=True):
            print(f"| {name} | {weights:.0f} | {peak:.0f} | {peak / weights:.2f} |", flush=True)


if __name__ == "__main__":
    run(sys.argv[1:] or MODELS)
