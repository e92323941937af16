"""Eager convolutions with channels first, which Keras compiles anew at each call on a CPU.

A ConvLSTM makes eight such calls for each time step. Transposing around them needs no compiler.
"""

import functools
from collections.abc import Callable
from types import MethodType
from typing import Any

import tensorflow as tf
from keras import ops

from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat._support import switch

_METHODS = ("convolution_op", "input_conv", "recurrent_conv")


def spare_compiling(layer: Layer) -> None:
    """Replace the layer's convolving methods, if they are Keras's own."""
    if getattr(layer, "data_format", None) == "channels_first":
        for name in _METHODS:
            method: Any = getattr(type(layer), name, None)
            if getattr(method, "__module__", "").startswith("keras."):
                vars(layer).setdefault(name, MethodType(_transposing(method), layer))


class _WithChannelsLast:
    """A layer as it would be in the other format. Its weights are the same in both."""

    data_format = "channels_last"

    def __init__(self, layer: Layer) -> None:
        self._layer = layer

    def __getattr__(self, name: str) -> Any:
        return getattr(self._layer, name)


@functools.cache
def _transposing(method: Callable[..., Tensor]) -> Any:
    @functools.wraps(method)
    def convolve(layer: Layer, inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        is_compiled_anew = tf.executing_eagerly() and not tf.config.get_visible_devices("GPU")
        if not (is_compiled_anew and switch.is_accelerated()):
            return method(layer, inputs, *args, **kwargs)
        outputs = method(_WithChannelsLast(layer), ops.moveaxis(inputs, 1, -1), *args, **kwargs)
        return ops.moveaxis(outputs, -1, 1)

    return tf.autograph.experimental.do_not_convert(convolve)
