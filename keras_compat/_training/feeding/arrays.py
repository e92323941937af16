"""Examples that stay in memory as tensors, and a position among their batches."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._support import copying
from keras_compat._training.feeding.cursor import Span

_ELEMENTS_A_PIECE = 2**20


@dataclass(frozen=True)
class Arrays:
    """`x`, `(x, y)` or `(x, y, sample_weight)`, nested as a step receives them."""

    data: Any
    rows: int
    batch_size: int
    is_resident: bool

    @classmethod
    def of(
        cls,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        batch_size: int | None = None,
        class_weight: Any = None,
        resident: bool = True,
    ) -> Self:
        """Unless `resident`, arrays become tensors piece by piece, and cannot be shuffled."""
        checked = _keras.checked_arrays(x, y, sample_weight, class_weight)
        with tf.device("CPU:0"):
            data = keras.tree.map_structure(
                lambda a: _resident(a) if resident or not isinstance(a, np.ndarray) else a,
                keras.tree.lists_to_tuples(checked),
            )
        return cls(data, keras.tree.flatten(data)[0].shape[0], int(batch_size or 32), resident)

    @property
    def batches(self) -> int:
        return math.ceil(self.rows / self.batch_size)

    def start(self, epochs: int = 1, shuffle_epoch: int | None = None) -> "ArrayCursor":
        if shuffle_epoch is None:
            return ArrayCursor(self, epochs, None)
        with tf.device("CPU:0"):
            order = shuffled(tf.range(self.rows, dtype=tf.int64), shuffle_epoch)
        return ArrayCursor(self, epochs, order)

    @cached_property
    def full_spec(self) -> Any:
        return self.spec_of(self.batch_size)

    def spec_of(self, rows: int | None) -> Any:
        return keras.tree.map_structure(
            lambda array: tf.TensorSpec((rows, *array.shape[1:]), array.dtype),
            self.data if self.is_resident else self.piece(0, 0),
        )

    def piece(self, start: int, count: int) -> Any:
        return keras.tree.map_structure(lambda a: _resident(a[start : start + count]), self.data)

    @property
    def batches_a_piece(self) -> int:
        row = sum(math.prod(array.shape[1:]) for array in keras.tree.flatten(self.data))
        return max(1, _ELEMENTS_A_PIECE // max(1, row * self.batch_size))


def are_dense(*structures: Any) -> bool:
    """Whether these are ordinary arrays with rows. Keras's loop takes, or refuses, the rest."""
    leaves = keras.tree.flatten([part for part in structures if part is not None])
    return bool(leaves) and all(_is_dense(leaf) for leaf in leaves)


def _is_dense(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        is_plain = value.dtype.kind in "biufc"
    else:
        is_plain = isinstance(value, tf.Tensor) or _keras.is_pandas(value)
    return is_plain and len(value.shape) > 0 and value.shape[0] > 0


def _resident(value: Any) -> Tensor:
    return tf.convert_to_tensor(copying.to_tensor(_keras.as_keras_would_feed(value)))


def shuffled(rows: Tensor, epoch: Any) -> Tensor:
    """The epoch alone decides, so a fit that resumes sees what it would have seen."""
    return tf.random.experimental.stateless_shuffle(rows, seed=[epoch, 0])


def take_rows(data: Any, order: Tensor | None, start: int | Tensor, count: int | Tensor) -> Any:
    """Without an order the rows are a slice, which TensorFlow need not copy."""

    def part(array: Tensor) -> Tensor:
        others = [-1 if size is None else size for size in array.shape[1:]]
        begin = tf.convert_to_tensor([start, *[0] * len(others)], tf.int64)
        return tf.slice(array, begin, tf.convert_to_tensor([count, *others], tf.int64))

    with tf.device("CPU:0"):  # on a GPU, all of the data would be copied there first
        if order is None:
            return keras.tree.map_structure(part, data)
        rows = part(order)
        return keras.tree.map_structure(lambda array: tf.gather(array, rows), data)


class ArrayCursor:
    def __init__(self, arrays: Arrays, epochs: int, order: Tensor | None) -> None:
        self.arrays, self._epochs, self._order = arrays, epochs, order
        self.position = 0

    @property
    def row(self) -> int:
        return min(self.position * self.arrays.batch_size, self.arrays.rows)

    @property
    def has_more(self) -> bool:
        return self.position < self.arrays.batches

    @property
    def upcoming(self) -> Any:
        if not self.has_more:
            raise StopIteration
        arrays = self.arrays
        return arrays.full_spec if self._full_left else arrays.spec_of(arrays.rows - self.row)

    @property
    def planned_steps(self) -> int:
        """Nothing is planned for a short last batch: a second compilation would hardly pay."""
        return self._epochs * self.arrays.batches if self._full_left else 0

    def take_span(self, most: int, is_watched: bool) -> Span | None:
        arrays, first, row = self.arrays, self.position, self.row
        if not arrays.is_resident:
            most = min(most, arrays.batches_a_piece)
        count = min(most, self._full_left)
        # A loop over one piece of one batch would only copy it, and its result.
        if not count or (
            not arrays.is_resident and min(arrays.batches_a_piece, arrays.batches) == 1
        ):
            return None
        self.position += count
        if arrays.is_resident:
            return Span(arrays.data, self._order, first, first + count)
        return Span(arrays.piece(row, self.row - row), None, 0, count)

    @property
    def _full_left(self) -> int:
        return max(self.arrays.rows // self.arrays.batch_size - self.position, 0)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not self.has_more:
            raise StopIteration
        start = self.row
        self.position += 1
        if not self.arrays.is_resident:
            return self.arrays.piece(start, self.row - start)
        return take_rows(self.arrays.data, self._order, start, self.row - start)
