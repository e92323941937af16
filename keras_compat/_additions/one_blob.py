"""Encodings of coordinates, which let a small network fit fine detail."""

import numbers
from typing import Any

import keras
import numpy as np
from keras import ops


@keras.saving.register_keras_serializable("keras_compat")
class OneBlob(keras.layers.Layer):  # type: ignore[misc]
    """Spreads each value from 0 to 1 over `n_bins` bins, as a smooth one-hot code.

    A quartic kernel, one bin in radius, is centred on the value and integrated over each bin. It
    wraps around, so 0 and 1 have the same code. Bin `k` of feature `i` is output `i * n_bins + k`.

    Args:
        n_bins: The number of outputs for each feature on the last axis.
    """

    def __init__(self, n_bins: int = 16, **kwargs: Any) -> None:
        if isinstance(n_bins, bool) or not isinstance(n_bins, numbers.Integral) or n_bins < 1:
            raise ValueError(f"n_bins must be a whole number, 1 or more. Received: {n_bins!r}")
        # In half precision a coordinate could not tell neighbouring pixels apart.
        super().__init__(**{"autocast": False, **kwargs})
        self.n_bins: int = int(n_bins)
        self.supports_masking = True
        self.input_spec = keras.InputSpec(min_ndim=2)

    def call(self, inputs: Any) -> Any:
        dtype = keras.backend.result_type(self.compute_dtype, "float32")
        values = ops.expand_dims(ops.cast(inputs, dtype), -1)
        distances = np.arange(self.n_bins + 1, dtype=dtype) - self.n_bins * values
        below = sum(_quartic_cdf(distances + turn * self.n_bins) for turn in (-1, 0, 1))
        bins = ops.diff(below, axis=-1)
        *leading, features = ops.shape(inputs)
        return ops.cast(ops.reshape(bins, (*leading, features * self.n_bins)), self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        *leading, features = input_shape
        return (*leading, None if features is None else features * self.n_bins)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "n_bins": self.n_bins}


def _quartic_cdf(distance: Any) -> Any:
    """Without its constant of 1/2, which cancels between a bin's edges."""
    u = ops.clip(distance, -1, 1)
    squared = u * u
    return u * (15 + squared * (3 * squared - 10)) / 16
