"""Refuses the arguments on which TensorFlow would abort the process, or never return.

Which of them do so depends on the processor and on oneDNN, so all are refused everywhere.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Layer

Ints = int | tuple[int, ...] | list[int] | None

_NEED_EVERY_AXIS = (
    layers.AdaptiveMaxPooling1D,
    layers.AdaptiveMaxPooling2D,
    layers.AdaptiveMaxPooling3D,
    layers.Conv1DTranspose,
    layers.Conv2DTranspose,
    layers.Conv3DTranspose,
    layers.MaxPooling1D,
    layers.MaxPooling2D,
    layers.MaxPooling3D,
)
_NEED_FEATURES = (
    layers.Dense,
    layers.GRUCell,
    layers.LSTMCell,
    layers.SimpleRNNCell,
    layers.StackedRNNCells,
)


def checked(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that has no precondition is returned as it is, and so pays nothing."""
    if (check := _OF_FUNCTIONS.get(name)) is None:
        return function

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if (assertion := check(*args, **kwargs)) is None:
            return function(*args, **kwargs)
        with tf.control_dependencies([assertion]):
            return function(*args, **kwargs)

    return call


def require_values(layer: Layer, inputs: object) -> None:
    """Empty examples are refused only where the layer, or one within it, cannot take them."""
    values = keras.tree.flatten(inputs)
    empty = [value for value in values if 0 in _shape(value)[1:]]
    if not empty:
        return
    is_spatial = any(len(value.shape) > 2 for value in empty)
    # Further within, a layer may get its features from any of the inputs.
    sources = values[:1] if isinstance(layer, _NEED_FEATURES) else values
    is_featureless = all(map(_lacks_features, sources))
    for part in _keras.all_layers(layer):
        if (is_spatial and _needs_every_axis(part)) or (
            is_featureless and isinstance(part, _NEED_FEATURES)
        ):
            _require_examples(part.name, empty[0])


def _needs_every_axis(layer: Layer) -> bool:
    return isinstance(layer, _NEED_EVERY_AXIS) or getattr(layer, "padding", None) == "valid"


def _lacks_features(x: Tensor) -> bool:
    """Whole numbers are tokens, of which a text may have none."""
    return _shape(x)[-1:] == (0,) and keras.backend.is_float_dtype(x.dtype)


def _binomial(shape: Ints, counts: Tensor, *_: Any, **__: Any) -> tf.Operation | None:
    is_number = ~tf.reduce_any(tf.math.is_nan(keras.ops.cast(counts, "float64")))
    message = "binomial's counts must not be NaN."
    if not tf.executing_eagerly():
        return tf.debugging.Assert(is_number, [message])
    if not is_number:
        raise ValueError(message)
    return None


def _conv(
    inputs: Tensor,
    kernel: Tensor,
    *_: Tensor,
    padding: str = "valid",
    data_format: str | None = None,
    **__: Ints,
) -> None:
    is_first = (data_format or keras.config.image_data_format()) == "channels_first"
    channels = _shape(inputs)[1:2] if is_first else _shape(inputs)[-1:]
    if 0 in (*channels, *_shape(kernel)[-2:-1]):
        raise ValueError(
            f"conv needs input channels. Received shapes {_shape(inputs)} and {_shape(kernel)}."
        )
    if padding.lower() == "valid":
        _require_examples("conv", inputs)


def _conv_transpose(inputs: Tensor, kernel: Tensor, **options: Ints) -> None:
    _require_examples("conv_transpose", inputs)
    for name, least in (("strides", 1), ("dilation_rate", 1), ("output_padding", 0)):
        _require_at_least(least, name, options.get(name))


def _max_pool(inputs: Tensor, *_: Any, **__: Any) -> None:
    if not tf.executing_eagerly():  # only a graph's backward pass aborts
        _require_examples("max_pool", inputs)


def _rfft(x: Tensor, fft_length: int | None = None) -> None:
    _require_at_least(1, "fft_length", fft_length)


_OF_FUNCTIONS: dict[str, Callable[..., tf.Operation | None]] = {
    "kc.ops.adaptive_max_pool": _max_pool,
    "kc.ops.conv": _conv,
    "kc.ops.conv_transpose": _conv_transpose,
    "kc.ops.depthwise_conv": _conv,
    "kc.ops.max_pool": _max_pool,
    "kc.ops.rfft": _rfft,
    "kc.ops.separable_conv": _conv,
    "kc.random.binomial": _binomial,
}


def _require_examples(name: str, inputs: Tensor) -> None:
    if 0 in _shape(inputs)[1:]:
        raise ValueError(f"{name} cannot take empty examples. Received shape {_shape(inputs)}.")


def _require_at_least(least: int, name: str, numbers: Ints) -> None:
    if numbers is not None and any(number < least for number in keras.tree.flatten(numbers)):
        raise ValueError(f"{name} must be at least {least}. Received: {numbers}")


def _shape(value: object) -> tuple[int | None, ...]:
    """Empty for a plain number, and where even the rank is unknown."""
    return tuple(getattr(value, "shape", None) or ())
