"""The parts of a convolutional network for which TensorFlow's CPU kernels are slowest."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from gradients import _tf
from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat.lowerings import islands
from keras_compat.lowerings.lowering import Lowering

_LARGEST_PATCH = 32
_LARGEST_WINDOW = 9


def _convolve_patches(layer: Layer, inputs: Tensor) -> Tensor:
    patches = islands.compiled(
        _patches, inputs, size=tuple(layer.kernel_size), is_padded=layer.padding == "same"
    )
    kernel = tf.reshape(layer.kernel, [-1, layer.filters])
    y = tf.matmul(tf.reshape(patches, [-1, patches.shape[-1]]), kernel)
    if layer.use_bias:
        y = tf.nn.bias_add(y, layer.bias)
    y = tf.reshape(y, [*patches.shape[:-1], layer.filters])
    return y if layer.activation is None else layer.activation(y)


def _patches(x: Tensor, size: tuple[int, int], is_padded: bool) -> Tensor:
    if is_padded:
        x = tf.pad(x, [(0, 0), *(((n - 1) // 2, n // 2) for n in size), (0, 0)])
    height, width = x.shape[1] - size[0] + 1, x.shape[2] - size[1] + 1
    corners = itertools.product(*map(range, size))
    return tf.concat([x[:, top : top + height, left : left + width] for top, left in corners], -1)


def _convolution_obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if obstacle := islands.obstacle(inputs):
        return obstacle
    if _tf.uses_onednn():
        return "oneDNN's kernel is as fast"
    if (*layer.strides, *layer.dilation_rate, layer.groups) != (1,) * 5 or (
        layer.data_format != "channels_last" or layer.variable_dtype != "float32"
    ):
        return "it is strided, dilated, grouped or channels-first"
    if math.prod(layer.kernel_size) * inputs.shape[-1] > _LARGEST_PATCH:
        return "TensorFlow's kernel is as fast for this many channels"
    return None


def _max_pool(layer: Layer, inputs: Tensor) -> Tensor:
    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def pool(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        y = type(layer).call(layer, x)

        def backward(grad: Tensor) -> Tensor:
            grad = tf.ensure_shape(grad, y.shape)
            return islands.compiled(_to_first_largest, x, grad, size=tuple(layer.pool_size))

        return y, backward

    return pool(inputs)


def _to_first_largest(x: Tensor, grad: Tensor, size: tuple[int, int]) -> Tensor:
    """Of equal values in a window, TensorFlow's kernel too picks the first."""
    batch, rows, columns, channels = grad.shape
    height, width = rows * size[0], columns * size[1]
    windows = tf.reshape(x[:, :height, :width], [batch, rows, size[0], columns, size[1], channels])
    largest, winner = windows[:, :, 0, :, 0], tf.zeros(grad.shape, tf.int32)
    for place in range(1, math.prod(size)):
        value = windows[:, :, place // size[1], :, place % size[1]]
        largest, winner = tf.maximum(value, largest), tf.where(value > largest, place, winner)
    places = tf.reshape(tf.range(math.prod(size)), [size[0], 1, size[1], 1])
    spread = tf.where(winner[:, :, None, :, None] == places, grad[:, :, None, :, None], 0.0)
    left_over = [(0, 0), (0, x.shape[1] - height), (0, x.shape[2] - width), (0, 0)]
    return tf.pad(tf.reshape(spread, [batch, height, width, channels]), left_over)


def _pooling_obstacle(layer: Layer, inputs: Any) -> str | None:
    if obstacle := islands.obstacle(inputs):
        return obstacle
    size = tuple(layer.pool_size)
    is_padded = layer.padding == "same" and any(
        length % n for length, n in zip(inputs.shape[1:3], size, strict=True)
    )
    if tuple(layer.strides) != size or is_padded or layer.data_format != "channels_last":
        return "its windows overlap, leave gaps, are padded or are channels-first"
    return "its window is large" if math.prod(size) > _LARGEST_WINDOW else None


CONVOLUTION = Lowering(
    "patches gathered by XLA, then one matrix product",
    _convolve_patches,
    _convolution_obstacle,
    frozenset({"AddV2", "BiasAdd", "Conv2D", "MatMul", "Reshape", "Squeeze"}),
)
MAX_POOLING = Lowering(
    "a backward pass compiled by XLA", _max_pool, _pooling_obstacle, frozenset({"MaxPool"})
)
