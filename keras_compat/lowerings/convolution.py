"""Conv2D in the forms that beat TensorFlow's own CPU kernels, which run when oneDNN does not."""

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

_LARGEST_PATCH, _SMALLEST_BATCH = 32, 16
_REMOVED_OPS = frozenset({"AddV2", "BiasAdd", "Conv2D", "MatMul", "Reshape", "Squeeze"})


def _by_patches(layer: Layer, inputs: Tensor) -> Tensor:
    patches = islands.compiled(_patches, inputs, size=layer.kernel_size, padding=_padding(layer))
    kernel = tf.reshape(layer.kernel, [-1, layer.filters])
    y = tf.matmul(tf.reshape(patches, [-1, patches.shape[-1]]), kernel)
    if layer.use_bias:
        y = tf.nn.bias_add(y, layer.bias)
    return _activated(layer, tf.reshape(y, [*patches.shape[:-1], layer.filters]))


def _patches(x: Tensor, size: tuple[int, int], padding: list[list[int]]) -> Tensor:
    x = tf.pad(x, padding)
    height, width = x.shape[1] - size[0] + 1, x.shape[2] - size[1] + 1
    corners = itertools.product(*map(range, size))
    return tf.concat([x[:, top : top + height, left : left + width] for top, left in corners], -1)


def _with_forward_kernels(layer: Layer, inputs: Tensor) -> Tensor:
    """The backward kernels store every patch first. The forward one reads them as it goes."""
    padding, mode = _padding(layer), layer.padding.upper()

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def convolve(x: Tensor, *weights: Tensor) -> tuple[Tensor, Callable[[Tensor], Any]]:
        kernel = weights[0]
        y = tf.nn.conv2d(x, kernel, 1, mode)

        def backward(grad: Tensor) -> list[Tensor]:
            grad = tf.ensure_shape(grad, y.shape)
            # With examples as channels, the kernel's gradient is x convolved with the gradient.
            swapped = tf.transpose(x, [3, 1, 2, 0]), tf.transpose(grad, [1, 2, 0, 3])
            d_kernel = tf.transpose(tf.nn.conv2d(*swapped, 1, padding), [1, 2, 0, 3])
            if mode == "SAME" and all(size % 2 for size in layer.kernel_size):
                flipped = tf.transpose(tf.reverse(kernel, [0, 1]), [0, 1, 3, 2])
                d_x = tf.nn.conv2d(grad, flipped, 1, mode)
            else:  # the forward kernel would spend much of its time on padding
                d_x = tf.nn.conv2d_transpose(grad, kernel, x.shape, 1, mode)
            return [d_x, d_kernel, *(tf.reduce_sum(grad, [0, 1, 2]) for _ in weights[1:])]

        # The bias is added in here, next to the convolution, for grappler to fuse the two.
        return tf.nn.bias_add(y, weights[1]) if layer.use_bias else y, backward

    weights = [layer.kernel, layer.bias] if layer.use_bias else [layer.kernel]
    return _activated(layer, convolve(inputs, *map(tf.convert_to_tensor, weights)))


def _activated(layer: Layer, y: Tensor) -> Tensor:
    return y if layer.activation is None else layer.activation(y)


def _padding(layer: Layer) -> list[list[int]]:
    sizes = layer.kernel_size if layer.padding == "same" else (1, 1)
    return [[0, 0], *([(size - 1) // 2, size // 2] for size in sizes), [0, 0]]


def _obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if obstacle := islands.obstacle(layer, inputs):
        return obstacle
    if _tf.uses_onednn():
        return "oneDNN's kernels are as fast"
    is_plain = (*layer.strides, *layer.dilation_rate, layer.groups) == (1,) * 5
    if not is_plain or layer.data_format != "channels_last":
        return "it is strided, dilated, grouped or channels-first"
    return None


def _patches_obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if obstacle := _obstacle(layer, inputs):
        return obstacle
    is_small = math.prod(layer.kernel_size) * inputs.shape[-1] <= _LARGEST_PATCH
    return None if is_small else "a patch is large"


def _forward_kernels_obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if obstacle := _obstacle(layer, inputs):
        return obstacle
    if inputs.shape[0] < _SMALLEST_BATCH or layer.kernel_size == (1, 1):
        return "TensorFlow's kernels are as fast for a small batch or a 1×1 kernel"
    return None


BY_PATCHES = Lowering(
    "patches gathered by XLA, then one matrix product", _by_patches, _patches_obstacle, _REMOVED_OPS
)
WITH_FORWARD_KERNELS = Lowering(
    "gradients as forward convolutions",
    _with_forward_kernels,
    _forward_kernels_obstacle,
    _REMOVED_OPS,
)
