"""A contestant's side of the rounds: it waits for a line, works, and answers with its seconds."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contest.workloads import WORKLOADS, Workload

ANSWER = "seconds:"
MANY_EPOCHS = 1000
FEW_STEPS = 5


def arguments() -> tuple[argparse.Namespace, Workload, Any, Any]:
    """The options, the workload, x and y."""
    parser = argparse.ArgumentParser()
    parser.add_argument("measure", choices=["epochs", "first-step", "few-steps"])
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stock", action="store_true")
    parser.add_argument("--dataset", action="store_true")
    parser.add_argument("--jit", action="store_true")
    parser.add_argument("--steps-per-execution", type=int, default=1)
    options = parser.parse_args()
    x, y = (np.load(options.folder / name) for name in ("x.npy", "y.npy"))
    return options, WORKLOADS[options.workload], x, y


def await_turn() -> float:
    if not sys.stdin.readline():
        sys.exit(0)
    return time.perf_counter()


def answer(started: float) -> None:
    print(ANSWER, time.perf_counter() - started, flush=True)
