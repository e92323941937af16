"""Joins the outputs of `predict` as they arrive."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_compat import _keras

_VIEWABLE = (tf.float16, tf.float32, tf.float64)


class Joined:
    """One output. While its parts have a row for each example, they go straight into the result."""

    def __init__(self, rows: int) -> None:
        self._rows, self._filled = rows, 0
        self._array: Any = None
        self._irregular: list[Any] = []

    def add(self, part: Any, rows: int) -> None:
        is_regular = (
            not self._irregular
            and isinstance(part, tf.Tensor)
            and part.dtype in _VIEWABLE
            and tuple(part.shape[:1]) == (rows,)
            and (self._array is None or tuple(part.shape[1:]) == self._array.shape[1:])
        )
        if not is_regular:
            self._irregular.append(part)
            return
        if self._array is None:
            self._array = np.empty((self._rows, *part.shape[1:]), part.dtype.as_numpy_dtype)
        self._array[self._filled : self._filled + rows] = memoryview(part)  # `numpy()` would copy
        self._filled += rows

    def result(self) -> Any:
        regular = [] if self._array is None else [self._array[: self._filled]]
        if not self._irregular:
            return regular[0]
        if self._irregular[0] is None:
            return None
        return _keras.joined_batches([*map(tf.convert_to_tensor, regular), *self._irregular])
