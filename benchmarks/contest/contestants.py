"""Starts the contestants, and gives them turns so that only one ever works."""

import contextlib
import functools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.contest.protocol import ANSWER
from benchmarks.contest.workloads import Workload
from bridge import building, cli, sdk

STOCK, PYTHON, CSHARP, TORCH = "stock Keras", "ours, Python", "ours, C#", "PyTorch"
FLAGS = {
    "steps_per_execution": ["--steps-per-execution=20"],
    "jit_compile": ["--jit"],
    "both": ["--jit", "--steps-per-execution=20"],
}


class Contestant:
    def __init__(self, name: str, measure: str, workload: Workload, folder: Path) -> None:
        self.name = name
        self.seconds: list[float] = []
        arguments = [measure, workload.model, str(workload.batch), str(folder)]
        found = sdk.ensure()
        module = "with_torch" if name == TORCH else "with_keras"
        command = [sys.executable, "-m", f"benchmarks.contest.{module}", *arguments]
        if name == CSHARP:
            command = [str(found.executable), str(_csharp_program()), *arguments]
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
    """Each has had one turn, which does not count."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        workload.write_data(Path(folder))
        contestants = []
        for name in names:
            contestants.append(Contestant(name, measure, workload, Path(folder)))
            stack.callback(contestants[-1].stop)
        for contestant in contestants:
            contestant.take_turn()
        yield contestants


def play(contestants: Sequence[Contestant], rounds: int) -> None:
    for number in range(rounds):
        for contestant in contestants[:: -1 if number % 2 else 1]:
            contestant.seconds.append(contestant.take_turn())


def ratios(over: Contestant, under: Contestant) -> list[float]:
    return [a / b for a, b in zip(over.seconds, under.seconds, strict=True)]


def with_spread(values: Sequence[float]) -> str:
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:.2f} ({low:.2f}–{high:.2f})"
