"""Starts the contestants, and gives them turns so that only one ever works."""

import contextlib
import functools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from benchmarks.contest.protocol import ANSWER
from benchmarks.contest.workloads import Workload, name_of
from bridge import cli
from bridge.tooling import building, sdk

STOCK, PYTHON, CSHARP, TORCH = "stock Keras", "ours, Python", "ours, C#", "PyTorch"
DATASET = "ours, from a dataset"
TRIAL_ROUNDS, PATIENCE_SECONDS = 2, 60
FLAGS = {
    "steps_per_execution": ["--steps-per-execution=20"],
    "jit_compile": ["--jit"],
    "both": ["--jit", "--steps-per-execution=20"],
}


class Contestant:
    def __init__(self, name: str, measure: str, workload: Workload, folder: Path) -> None:
        self.name = name
        self.seconds: list[float] = []
        self.first_seconds = float("nan")
        arguments = [measure, name_of(workload), str(folder)]
        found = sdk.ensure()
        command = [sys.executable, "-m", "benchmarks.contest.with_keras", *arguments]
        if name == TORCH:
            python = os.environ.get("KERAS_COMPAT_PEER_PYTHON") or sys.executable
            command = [python, "-m", "benchmarks.contest.with_torch", *arguments]
        elif name == CSHARP:
            arguments = [measure, workload.model, str(workload.batch), str(folder)]
            command = [str(found.executable), str(_csharp_program()), *arguments]
        elif name == DATASET:
            command.append("--dataset")
        elif name == STOCK or name in FLAGS:
            command += ["--stock", *FLAGS.get(name, [])]
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115 - closed by `stop`
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
            env=cli.program_environment(found),
        )

    def take_turn(self) -> float:
        print(file=self._process.stdin, flush=True)
        for line in self._process.stdout or ():
            if line.startswith(ANSWER):
                return float(line.removeprefix(ANSWER))
        self._errors.seek(0)
        raise RuntimeError(f"{self.name} failed:\n{self._errors.read()}")

    def peak_megabytes(self) -> float:
        """NaN where the system is not Linux."""
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self._process.pid}/status").read_text("utf-8")
            return int(status.partition("VmHWM:")[2].split()[0]) / 1024
        return float("nan")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._errors.close()


@functools.cache
def _csharp_program() -> Path:
    return building.build_program(sdk.ensure(), [Path(__file__).with_name("with_csharp.cs")])


@contextlib.contextmanager
def started(names: Sequence[str], measure: str, workload: Workload) -> Iterator[list[Contestant]]:
    """Each has had its first turn, which is kept apart. Flags that took too long are left out."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        workload.write_data(Path(folder))

        def start(name: str) -> Contestant:
            stack.callback((contestant := Contestant(name, measure, workload, Path(folder))).stop)
            return contestant

        contestants = []
        for contestant in map(start, [name for name in names if name not in FLAGS]):
            contestant.first_seconds = contestant.take_turn()
            contestants.append(contestant)
        # Nobody reads the time of their first turn, so they take it together.
        flagged = [start(name) for name in names if name in FLAGS]
        with ThreadPoolExecutor() as pool:
            turns = [pool.submit(contestant.take_turn) for contestant in flagged]
            _, late = wait(turns, PATIENCE_SECONDS + 2 * contestants[0].first_seconds)
            for contestant, turn in zip(flagged, turns, strict=True):
                if turn in late:
                    print(f"{workload.title}: {contestant.name} took too long.", file=sys.stderr)
                    contestant.stop()
                else:
                    turn.result()  # raises its failure
                    contestants.append(contestant)
        yield contestants


@contextlib.contextmanager
def race(names: Sequence[str], workload: Workload, rounds: int) -> Iterator[list[Contestant]]:
    """Those named, and last stock Keras with the flags that won a trial, after their rounds."""
    flags = list(FLAGS)
    if len(workload.example) == 3:
        flags.remove("both")  # XLA's loop runs a convolution at a tenth of the speed
    with started([*names, *flags], "epochs", workload) as contestants:
        if not (flagged := contestants[len(names) :]):
            raise RuntimeError(f"{workload.title}: stock Keras warmed up with none of its flags.")
        play(flagged, TRIAL_ROUNDS)
        best = min(flagged, key=lambda contestant: min(contestant.seconds))
        best.seconds.clear()
        finalists = [*contestants[: len(names)], best]
        play(finalists, rounds)
        yield finalists


def play(contestants: Sequence[Contestant], rounds: int) -> None:
    for number in range(rounds):
        for contestant in contestants[:: -1 if number % 2 else 1]:
            contestant.seconds.append(contestant.take_turn())


def ratios(over: Contestant, under: Contestant) -> list[float]:
    return [a / b for a, b in zip(over.seconds, under.seconds, strict=True)]


def with_spread(values: Sequence[float]) -> str:
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:.2f} ({low:.2f}–{high:.2f})"
