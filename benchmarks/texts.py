"""MiniLM from texts to vectors: `Predictor` against two peers, as medians of interleaved rounds.

The peers run in the Python that KERAS_COMPAT_PEER_PYTHON names, or in this one. It needs
onnxruntime and sentence-transformers. The models are downloaded. KERAS_COMPAT_TEXTS may name a
CSV file of texts.
"""

import argparse
import contextlib
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import keras_compat as kc
from benchmarks import texts_peers
from bridge import cli
from bridge.tooling import building, sdk

TEXTS, SINGLE_TEXTS, WARMING_TEXTS, ROUNDS = 1000, 200, 64, 3
_WORDS = (
    "I my the a to is it why how can what when not card account money transfer payment cash fee "
    "top up pending declined refund rate exchange charged wrong still new help please app need"
)
_SETTLING_SECONDS = 0.3  # an engine's threads spin for a while after its turn


def run(count: int = TEXTS, rounds: int = ROUNDS) -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    texts = sample(count)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folder = Path(scratch)
        (folder / "texts.json").write_text(json.dumps(texts), "utf-8")
        processes = [stack.enter_context(process) for process in _start(folder)]
        print("| Texts | `Predictor`, ms a text | Against | Its ms | Speed-up |")
        print("|---|---:|---|---:|---:|")
        for manner, used in (("together", len(texts)), ("singly", min(len(texts), SINGLE_TEXTS))):
            _round(processes, folder, min(used, WARMING_TEXTS), manner)
            times = np.array([_round(processes, folder, used, manner) for _ in range(rounds)])
            ours, *theirs = 1000 * np.median(times, axis=0) / used
            ratios = np.median(times[:, 1:] / times[:, :1], axis=0)
            for name, cost, ratio in zip(texts_peers.PEERS, theirs, ratios, strict=True):
                cells = f"{used:,} {manner} | {ours:.2f} | {name} | {cost:.2f} | {ratio:.2f}×"
                print(f"| {cells} |", flush=True)


def sample(count: int) -> list[str]:
    """From the first column of the CSV file that KERAS_COMPAT_TEXTS names, under its header."""
    if source := os.environ.get("KERAS_COMPAT_TEXTS"):
        with Path(source).open(encoding="utf-8-sig", newline="") as file:
            return [row[0] for row in csv.reader(file) if row][1 : 1 + count]
    # With no file, they have about the lengths of Banking77's: most are short, and a few are long.
    chance = random.Random(0)
    lengths = [2 + round(chance.lognormvariate(2, 0.65)) for _ in range(count)]
    return [" ".join(chance.choices(_WORDS.split(), k=length)) + "?" for length in lengths]


def _start(folder: Path) -> "list[subprocess.Popen[str]]":
    """Ours, and then the peers."""
    file, found = folder / "model.onnx", sdk.ensure()
    kc.pretrained.load(texts_peers.MODEL).export(file)
    program = building.build_program(found, [Path(__file__).with_suffix(".cs")])
    python = os.environ.get("KERAS_COMPAT_PEER_PYTHON") or sys.executable
    commands: list[list[str | Path]] = [[found.executable, program, file]]
    commands += [[python, "-m", texts_peers.__name__, name] for name in texts_peers.PEERS]
    return [
        subprocess.Popen(
            [*command, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[1],
            env=cli.program_environment(found) if command is commands[0] else None,
            text=True,
        )
        for command in commands
    ]


def _round(
    processes: "list[subprocess.Popen[str]]", folder: Path, count: int, manner: str
) -> list[float]:
    """The seconds of each, once its vectors are found to agree with ours."""
    seconds, vectors = [], []
    for process in processes:
        assert process.stdin and process.stdout
        print(count, manner, file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise RuntimeError(f"{process.args!r} ended with code {process.wait()}.")
        seconds.append(float(answer))
        vectors.append(np.load(folder / "vectors.npy"))
        np.testing.assert_allclose(vectors[-1], vectors[0], rtol=0, atol=1e-4)
        time.sleep(_SETTLING_SECONDS)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=TEXTS)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    run(**vars(parser.parse_args()))
