"""A contestant's side of the rounds: it waits for a line, works, and answers with its seconds."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

ANSWER = "seconds:"
MANY_EPOCHS = 1000
FEW_STEPS = 5


def arguments() -> tuple[argparse.Namespace, Any, Any]:
    """The options, x and y."""
    parser = argparse.ArgumentParser()
    parser.add_argument("measure", choices=["epochs", "first-step", "few-steps"])
    parser.add_argument("model")
    parser.add_argument("batch", type=int)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stock", action="store_true")
    parser.add_argument("--jit", action="store_true")
    parser.add_argument("--steps-per-execution", type=int, default=1)
    options = parser.parse_args()
    return options, np.load(options.folder / "x.npy"), np.load(options.folder / "y.npy")


def await_turn() -> float:
    if not sys.stdin.readline():
        sys.exit(0)
    return time.perf_counter()


def answer(started: float) -> None:
    print(ANSWER, time.perf_counter() - started, flush=True)
