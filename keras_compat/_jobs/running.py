"""Trains a job, shows its progress, and writes its model and pictures."""

import dataclasses
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
from PIL import Image

from keras_compat._files import atomic, plots, writing
from keras_compat._jobs import config as configs
from keras_compat._jobs import network, sources
from keras_compat._jobs.config import Config
from keras_compat._jobs.sources import Array, Photograph, Source
from keras_compat._keras import Model

MAX_BATCH_SIZE = 1 << 20
_REPORTS = 20
_FEWEST_STEPS = 100  # between two reports, each of which starts a fit
_ROWS_IN_MEMORY = 1 << 20
_ROWS_AT_ONCE = 1 << 13
_SAMPLE_ROWS = 1 << 13


def train(
    config_path: Path,
    data: Path | None,
    *,
    output: Path,
    steps: int,
    batch_size: int,
    n_outputs: int | None,
    seed: int,
) -> None:
    if batch_size > MAX_BATCH_SIZE:
        raise ValueError(f"A batch may have at most {MAX_BATCH_SIZE} rows, not {batch_size}.")
    config = configs.read(config_path)
    examples, held_out = sources.open_splits(data, n_outputs)
    if data is None:
        config = _for_two_inputs(config)
    keras.utils.set_random_seed(seed)
    model = network.build(config, examples.n_inputs, examples.n_outputs)
    random = np.random.default_rng(seed)
    sample = held_out.take(random.choice(len(held_out), min(len(held_out), _SAMPLE_ROWS), False))
    _check_range(config, sample[0])
    output.mkdir(parents=True, exist_ok=True)
    with atomic.scratch_beside(output / "model.keras"):  # fails now, and not after the training
        print(f"{examples.name}: {len(examples):,} examples, {model.count_params():,} weights")

    name, done, curve = config.loss.otype, 0, []
    steps_at_once = min(max(steps // _REPORTS, _FEWEST_STEPS), _ROWS_IN_MEMORY // batch_size)
    for rows in _shuffled(len(examples), steps_at_once * batch_size, steps * batch_size, random):
        history = model.fit(*examples.take(rows), batch_size, shuffle=False, verbose=0).history
        done += len(rows) // batch_size
        seen, unseen = history[network.METRIC][0], _error(model, *sample)
        if not math.isfinite(seen + unseen):
            raise ValueError(
                f"By step {done} the {name} loss is {seen + unseen}, so no model was saved. "
                "Try a lower learning_rate, or another loss or output_activation."
            )
        curve.append((done, seen, unseen))
        print(f"step {done}/{steps}: {name} {seen:.5g}, evaluation {unseen:.5g}", flush=True)

    # A copy that is not compiled, since the loss would be a custom object to whoever loads it.
    writing.save_model(keras.Model(model.input, model.output, name="job"), output / "model.keras")
    _plot(curve, name, output / "loss.png")
    total = sum(_error(model, x, y) * len(x) for x, y in _in_order(held_out))
    print(f"evaluation {name}: {total / len(held_out):.6g}")
    if isinstance(held_out, Photograph):
        print(f"PSNR: {_draw(model, held_out, output / 'fitted.png'):.2f} dB")
    print(f"wrote the model and the pictures to {output}")


def _for_two_inputs(config: Config) -> Config:
    """So that a config for wider data can be tried on the sample photograph."""
    encodings = network.encodings_of(config)
    if sum(encoding["n_dims_to_encode"] or 0 for encoding in encodings) <= Photograph.n_inputs:
        return config
    first = encodings[0]
    print(f"The sample photograph has only 2 inputs. {first.otype} encodes both.")
    whole = dataclasses.replace(first, options={**first.options, "n_dims_to_encode": None})
    return dataclasses.replace(config, encoding=whole)


def _check_range(config: Config, inputs: Array) -> None:
    for encoding, columns in network.layout(config, inputs.shape[1]):
        low, high = inputs[:, columns].min(), inputs[:, columns].max()
        if encoding.otype == "OneBlob" and (low < 0 or high > 1):
            print(
                f"warning: OneBlob takes values from 0 to 1, but columns {columns.start} to "
                f"{columns.stop - 1} run from {low:.4g} to {high:.4g}.",
                file=sys.stderr,
            )


def _shuffled(count: int, at_once: int, total: int, random: np.random.Generator) -> Iterator[Array]:
    """Row numbers, `total` in all. Every row comes once before any comes again."""
    waiting = np.empty(0, np.int64)
    for start in range(0, total, at_once):
        size = min(at_once, total - start)
        if epochs := math.ceil(max(0, size - len(waiting)) / count):
            waiting = np.concatenate([waiting, *(random.permutation(count) for _ in range(epochs))])
        yield waiting[:size]
        waiting = waiting[size:]


def _in_order(source: Source) -> Iterator[tuple[Array, Array]]:
    for start in range(0, len(source), _ROWS_AT_ONCE):
        yield source.take(np.arange(start, min(start + _ROWS_AT_ONCE, len(source))))


def _error(model: Model, x: Array, y: Array) -> float:
    return float(model.test_on_batch(x, y, return_dict=True)[network.METRIC])


def _draw(model: Model, photograph: Photograph, path: Path) -> float:
    """Writes the photograph as the model has it, and returns its PSNR."""
    pieces, squared_error = [], 0.0
    for centres, colours in _in_order(photograph):
        fitted = model.predict_on_batch(centres).clip(0, 1)
        squared_error += float(np.square(fitted - colours).sum())
        pieces.append(np.round(fitted * 255).astype("uint8"))
    pixels = np.concatenate(pieces).reshape(photograph.height, photograph.width, 3)
    with atomic.replacing(path) as scratch:
        Image.fromarray(pixels).save(scratch)
    return 10 * math.log10(pixels.size / squared_error) if squared_error else math.inf


def _plot(curve: list[tuple[int, float, float]], name: str, path: Path) -> None:
    steps, seen, unseen = zip(*curve, strict=True)
    curves: dict[str, plots.Curve] = {
        f"training {name}": (steps, seen),
        f"evaluation {name}": (steps, unseen),
    }
    scale = "log" if min(*seen, *unseen) > 0 else "linear"
    plots.plot_curves(path, "step", curves, [list(curves)], scale)
