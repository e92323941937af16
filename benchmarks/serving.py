"""Prediction from C# against stock Keras and ONNX Runtime, as medians of interleaved rounds."""

import functools
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import keras_compat as kc
from bridge import building, cli, sdk
from keras_compat._keras import Model, keras

ROUNDS, WARM_UP_ROUNDS, START_UP_ROUNDS = 9, 2, 3
ROUND_SECONDS = 0.25
STOCK_FIRST_ANSWER = """
import sys, keras, numpy
model = keras.saving.load_model(sys.argv[1] + "/dense.keras")
print(model.predict_on_batch(numpy.load(sys.argv[1] + "/rows.npy")[:1]).argmax(), flush=True)
"""
# What is measured, its job, the baseline, its job, and the target.
COMPARISONS = [
    ("`Predictor`, 1 row", "row", "`predict_on_batch`", "stock row", "15×"),
    ("its span overload", "span", "`predict_on_batch`", "stock row", ""),
    ("ONNX Runtime from Python, 1 row", "onnx", "`predict_on_batch`", "stock row", ""),
    ("`Predictor`, 1 row, 2 threads", "row, two threads", "1 thread", "row", "1.7×"),
    ("`Model.Predict`, 1 row", "model", "`predict`", "stock predict", "40×"),
    ("`Predictor`, 1,024 rows", "rows", "`predict_on_batch`", "stock rows", "1×"),
    ("`Predictor`, convolutional, 1 image", "image", "`predict_on_batch`", "stock image", "1×"),
    ("`Predictor`, convolutional, 64 images", "images", "`predict_on_batch`", "stock images", "1×"),
    ("process start to first answer", "first", "Keras in Python", "stock first", ""),
]

Job = Callable[[], float]


def run() -> None:
    """Prints the table."""
    found = sdk.ensure()
    program = building.build_program(found, [Path(__file__).with_suffix(".cs")])
    environment = cli.program_environment(found)
    with tempfile.TemporaryDirectory() as folder:
        command = [str(found.executable), str(program), folder]
        stock = _prepare(Path(folder))
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as csharp:
            names = [name for row in COMPARISONS[:-1] for name in (row[3], row[1])]
            jobs = {name: stock.get(name, functools.partial(_ask, csharp, name)) for name in names}
            _medians(jobs, WARM_UP_ROUNDS)
            seconds = _medians(jobs, ROUNDS)
            allocated = _ask(csharp, "span bytes")
        stock_command = [sys.executable, "-c", STOCK_FIRST_ANSWER, folder]
        starts: dict[str, Job] = {
            "first": lambda: _first_answer([*command, "first"], environment),
            "stock first": lambda: _first_answer(stock_command, environment),
        }
        seconds |= _medians(starts, START_UP_ROUNDS)

    print("| Serving | Time | Against | Its time | Speed-up | Target |")
    print("|---|---:|---|---:|---:|---:|")
    for title, job, baseline, baseline_job, target in COMPARISONS:
        ours, theirs = seconds[job], seconds[baseline_job]
        cells = [title, _duration(ours), baseline, _duration(theirs), f"{theirs / ours:.2f}×"]
        print(f"| {' | '.join(cells)} | {target} |")
    print(f"| managed allocation of the span overload | {allocated:g} bytes a call | | | | 0 |")


def _prepare(folder: Path) -> dict[str, Job]:
    """Writes what C# loads, and returns the jobs that run in Python."""
    keras.utils.set_random_seed(0)
    dense, convolutional = _dense(), _convolutional()
    rows = np.random.default_rng(0).random((1024, 784), "float32")
    row, images = rows[:1], rows[:64].reshape(-1, 28, 28, 1)
    np.save(folder / "rows.npy", rows)
    for name, model in (("dense", dense), ("convolutional", convolutional)):
        model.save(folder / f"{name}.keras")
        kc.load_model(folder / f"{name}.keras").export(folder / name)  # the baseline stays stock
    kc.load_model(folder / "dense.keras").export(folder / "dense.onnx", format="onnx")
    onnx = _onnx_session(folder / "dense.onnx")
    calls: dict[str, Callable[[], object]] = {
        "stock row": lambda: dense.predict_on_batch(row),
        "stock predict": lambda: dense.predict(row, verbose=0),
        "stock rows": lambda: dense.predict_on_batch(rows),
        "stock image": lambda: convolutional.predict_on_batch(images[:1]),
        "stock images": lambda: convolutional.predict_on_batch(images),
        "onnx": lambda: onnx.run(None, {"row": row}),
    }
    return {name: functools.partial(_seconds, call) for name, call in calls.items()}


def _dense() -> Model:
    hidden = [keras.layers.Dense(units, "relu") for units in (200, 100)]
    return keras.Sequential([keras.Input((784,), name="row"), *hidden, keras.layers.Dense(10)])


def _convolutional() -> Model:
    layers = keras.layers
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for filters in (32, 64):
        model.add(layers.Conv2D(filters, 3, activation="relu"))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    model.add(layers.Dense(10))
    return model


def _onnx_session(path: Path) -> Any:
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # as `Predictor` runs one row; idle workers would also spin
    return onnxruntime.InferenceSession(path, options)


def _medians(jobs: Mapping[str, Job], rounds: int) -> dict[str, float]:
    results = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in jobs}


def _seconds(call: Callable[[], object]) -> float:
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < ROUND_SECONDS or not calls:
        call()
        calls += 1
    return elapsed / calls


def _ask(process: "subprocess.Popen[str]", job: str) -> float:
    assert process.stdin and process.stdout
    print(job, file=process.stdin, flush=True)
    if answer := process.stdout.readline():
        return float(answer)
    raise RuntimeError(f"serving.cs ended with code {process.wait()} in the job {job!r}.")


def _first_answer(command: Sequence[str], environment: Mapping[str, str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        if not (process.stdout and process.stdout.readline()):
            raise RuntimeError(f"{command[0]} ended with code {process.wait()} and no answer.")
        return time.perf_counter() - start


def _duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"
