"""Datasets from arrays, shards, time series and iterators."""

import contextlib
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_compat._support.copying import to_tensor
from keras_compat.data.batches import Pulled, as_tuples
from keras_compat.data.dataset import Dataset
from keras_compat.data.rows import require_positive
from keras_compat.data.shards import NpyShards, gather
from keras_compat.data.sources import Indexed


def from_arrays(x: Any, y: Any = None, sample_weight: Any = None) -> Dataset:
    """A row for each place on the first axis. Each argument is an array, or a list or dict of them.

    `NpyShards` and memory-mapped arrays stay on disk. Other arrays are copied.
    """
    if y is None and sample_weight is not None:
        raise ValueError("sample_weight needs the targets, y.")
    parts = tuple(as_tuples(part) for part in (x, y, sample_weight) if part is not None)
    arrays = tf.nest.map_structure(_readable, parts)
    count = _common_length(tf.nest.flatten(arrays))
    if len(arrays) == 1 and not isinstance(arrays[0], tuple):
        arrays = arrays[0]

    def read(rows: tf.Tensor) -> Any:
        return tf.nest.map_structure(lambda array: gather(array, rows), arrays)

    in_memory = all(isinstance(array, tf.Tensor) for array in tf.nest.flatten(arrays))
    return Dataset(Indexed(count, read, tensors=arrays if in_memory else None))


def windows(
    series: Any, length: int, *, horizon: int = 1, targets: Any = None, stride: int = 1
) -> Dataset:
    """Pairs of `length` steps of a series and the `horizon` steps of `targets` that follow them.

    `targets` has a row for each step, and is by default the series. Inputs have the shape
    (length, features). Targets have (horizon, features), less an axis if its length is 1.
    A horizon of 0 gives inputs alone.
    """
    require_positive(length=length, stride=stride)
    if horizon < 0:
        raise ValueError(f"horizon must be 0 or more. Received: {horizon}")
    series = _readable(series)
    targets = series if targets is None else _readable(targets)
    steps, span = _common_length([series, targets]), length + horizon
    if steps < span:
        raise ValueError(
            f"The series has {steps} steps, but a window of {length} and a horizon of {horizon} "
            f"need {span}."
        )
    target_shape = [n for n in (horizon, *targets.shape[1:]) if n != 1] or [1]

    def read(rows: tf.Tensor) -> Any:
        times = rows[:, None] * stride + tf.range(span, dtype=tf.int64)
        x = gather(series, times[:, :length])
        x = x[..., None] if len(series.shape) == 1 else x
        if not horizon:
            return x
        return x, tf.reshape(gather(targets, times[:, length:]), [-1, *target_shape])

    return Dataset(Indexed((steps - span) // stride + 1, read, overlap=(span - 1) // stride))


def from_batches(
    batches: Iterable[Any] | Callable[[], Iterable[Any]], *, varying_axes: Collection[int] = ()
) -> Dataset:
    """Batches from a collection or a generator function, which is started anew each epoch.

    A batch is `x`, `(x, y)` or `(x, y, sample_weight)`. The first is read now, for its shapes.
    """
    if isinstance(batches, Iterator):
        raise TypeError("An iterator lasts one epoch. Pass the function that makes it.")

    def start() -> Generator[Any, None, None]:
        yield from batches() if callable(batches) else batches

    with contextlib.closing(start()) as trial:
        for first in trial:
            return Dataset(Pulled.like(first, start, varying_axes))
    raise ValueError("There are no batches.")


def _readable(array: Any) -> Any:
    if isinstance(array, NpyShards | np.memmap) or tf.is_tensor(array):
        return array
    return to_tensor(np.asarray(array))


def _common_length(arrays: list[Any]) -> int:
    shapes = [tuple(array.shape) for array in arrays]
    if () in shapes or len({shape[0] for shape in shapes}) != 1:
        raise ValueError(f"The arrays need a first axis of one length. Received: {shapes}")
    if not shapes[0][0]:
        raise ValueError("There are no examples: the first axis has length 0.")
    return int(shapes[0][0])
