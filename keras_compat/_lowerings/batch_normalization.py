"""BatchNormalization in training, as the fused op."""

import math
from typing import Any

import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat._lowerings import normalization
from keras_compat._lowerings.lowering import Lowering


def _fused(layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None) -> Tensor:
    x = tf.cast(inputs, tf.float32)
    sizes, axis = normalization.sizes_of(x), layer.axis % x.shape.rank
    before, channels, after = math.prod(sizes[:axis]), sizes[axis], math.prod(sizes[axis + 1 :])
    is_last = axis == x.shape.rank - 1
    result = normalization.fused(
        tf.reshape(x, [before, 1, 1, channels] if is_last else [before, channels, after, 1]),
        *_scale_and_offset(layer, channels),
        layer.epsilon,
        "NHWC" if is_last else "NCHW",
    )
    count = tf.cast(before * after, tf.float32)
    variance = result.batch_variance * ((count - 1) / count)  # the op's is unbiased, Keras's not
    _update_moving(layer, result.batch_mean, variance)
    return tf.cast(normalization.shaped_like(x, result.y), layer.compute_dtype)


def _obstacle(layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None) -> str | None:
    if tf.is_tensor(training) or not (training and layer.trainable):
        return "it is not training"
    if mask is not None:
        return "the input has a mask"
    if layer.renorm or layer.synchronized:
        return "renorm and synchronized are other formulas"
    return normalization.against_kernel(layer, inputs)


def _scale_and_offset(layer: Layer, channels: Any) -> tuple[Tensor, Tensor]:
    return (
        tf.cast(layer.gamma, tf.float32) if layer.scale else tf.ones([channels]),
        tf.cast(layer.beta, tf.float32) if layer.center else tf.zeros([channels]),
    )


def _update_moving(layer: Layer, mean: Tensor, variance: Tensor) -> None:
    for moving, value in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(tf.cast(moving, tf.float32) * layer.momentum + value * (1 - layer.momentum))


_REMOVED_OPS = normalization.MOMENTS | {"Squeeze"}
FUSED = Lowering(normalization.KERNEL, _fused, _obstacle, _REMOVED_OPS, normalization.KERNEL)
