"""Examples that stay in memory as tensors, and a position among their batches."""

import math
from dataclasses import dataclass
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras, copying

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

    def start(self, epochs: int = 1, shuffle_epoch: int | None = None) -> "Cursor":
        return Cursor(self, epochs * self.batches, shuffle_epoch)

    @property
    def batch_spec(self) -> Any:
        return keras.tree.map_structure(
            lambda array: tf.TensorSpec((self.batch_size, *array.shape[1:]), array.dtype),
            self.data if self.is_resident else self.piece(0, 0),
        )

    def piece(self, start: int, count: int) -> Any:
        return keras.tree.map_structure(lambda a: _resident(a[start : start + count]), self.data)

    @property
    def batches_a_piece(self) -> int:
        row = sum(math.prod(array.shape[1:]) for array in keras.tree.flatten(self.data))
        return max(1, _ELEMENTS_A_PIECE // max(1, row * self.batch_size))

    @property
    def comes_in_single_batches(self) -> bool:
        """A loop over one batch would only copy it, and its result."""
        return not self.is_resident and self.batches_a_piece == 1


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


def take_rows(data: Any, order: Tensor | None, start: Any, count: int) -> Any:
    """Without an order the rows are a slice, which TensorFlow need not copy."""

    def part(array: Tensor) -> Tensor:
        zeros = [tf.constant(0, tf.int64)] * (array.shape.rank - 1)
        begin = tf.stack([tf.cast(start, tf.int64), *zeros])
        return tf.slice(array, begin, tf.constant([count, *array.shape[1:]], tf.int64))

    if order is None:
        return keras.tree.map_structure(part, data)
    rows = part(order)
    return keras.tree.map_structure(lambda array: tf.gather(array, rows), data)


class Cursor:
    """One pass over the arrays. It is an iterator of batches, so any `train_function` takes it."""

    def __init__(self, arrays: Arrays, planned_steps: int, shuffle_epoch: int | None = None):
        self.arrays = arrays
        self.planned_steps = planned_steps
        self.position = 0
        self.may_run_ahead = False
        self.programs: dict[Any, Any] = {}  # by the rules in force, looked up once for the pass
        self.order = None
        if shuffle_epoch is not None:
            with tf.device("CPU:0"):
                self.order = shuffled(tf.range(arrays.rows, dtype=tf.int64), shuffle_epoch)

    @property
    def row(self) -> int:
        return min(self.position * self.arrays.batch_size, self.arrays.rows)

    def take_batches(self, most: int) -> tuple[int, tuple[Any, Tensor | None, Tensor]]:
        """Moves past some full batches. Returns how many, and a loop's data, order and span."""
        arrays, first, row = self.arrays, self.position, self.row
        count = min(most, self.full_batches_left)
        if not arrays.is_resident:
            count, first = min(count, arrays.batches_a_piece), 0
        self.position += count
        data = arrays.data if arrays.is_resident else arrays.piece(row, self.row - row)
        return count, (data, self.order, tf.constant([first, first + count]))

    @property
    def has_more(self) -> bool:
        return self.batches_left > 0

    @property
    def batches_left(self) -> int:
        return self.arrays.batches - self.position

    @property
    def full_batches_left(self) -> int:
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
        with tf.device("CPU:0"):
            return take_rows(self.arrays.data, self.order, start, self.row - start)
