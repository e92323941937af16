"""BatchNormalization in training: compiled by XLA if the run allows, or else as the fused op."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat.lowerings import islands, normalization
from keras_compat.lowerings.lowering import NOT_TRAINING, Lowering

_SOURCE = "_normalized_from"
_MOST_SLICES = 16


class Normalized(NamedTuple):
    """What a normalized tensor is computed from. Channels are last."""

    x: Tensor
    scale: Tensor
    offset: Tensor
    mean: Tensor
    inverse_deviation: Tensor

    def of_centered(self, centered: Tensor) -> Tensor:
        return centered * (self.scale * self.inverse_deviation) + self.offset

    def gradients(self, grad: Tensor, d_offset: Tensor, correlation: Tensor) -> list[Tensor]:
        """By x, scale and offset. `correlation` is each channel's sum of grad × (x − mean)."""
        inverse, count = self.inverse_deviation, math.prod(self.x.shape[:-1])
        d_scale = correlation * inverse
        through_moments = (d_offset + (self.x - self.mean) * (inverse * d_scale)) * (1 / count)
        return [(grad - through_moments) * (self.scale * inverse), d_scale, d_offset]

    def apply(self, forward: Callable[..., Any], backward: Callable[..., Any], **given: Any) -> Any:
        """Compiles `forward(self)`, whose gradients are `backward(self, grad)`."""

        @tf.custom_gradient  # type: ignore[untyped-decorator]
        def run(x: Tensor, scale: Tensor, offset: Tensor) -> tuple[Tensor, Callable[..., Any]]:
            source = self._replace(x=x, scale=scale, offset=offset)
            y = islands.compiled(forward, source, **given)
            return y, lambda grad: islands.compiled(
                backward, source, tf.ensure_shape(grad, y.shape), **given
            )

        return run(self.x, self.scale, self.offset)


def source_of(y: Tensor) -> Normalized | None:
    """For a later layer that can do the normalizing as it goes. `y` is then never computed."""
    return getattr(y, _SOURCE, None)


def channel_sums(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """XLA would store all of the function's result first, so add up slices of it as it is made."""
    rows, channels = math.prod(tensors[0].shape[:-1]), tensors[0].shape[-1]
    slices = max(count for count in range(1, _MOST_SLICES + 1) if rows % count == 0)
    parts = [tf.unstack(tf.reshape(x, [-1, slices, channels]), axis=1) for x in tensors]
    return tf.reduce_sum(tf.add_n([function(*each) for each in zip(*parts, strict=True)]), 0)


def _compiled(layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None) -> Tensor:
    mean, variance = islands.compiled(_moments, inputs)
    _update_moving(layer, mean, variance)
    inverse = tf.math.rsqrt(variance + layer.epsilon)
    source = Normalized(inputs, *_scale_and_offset(layer, inputs.shape[-1]), mean, inverse)
    y = source.apply(_forward, _backward)
    setattr(y, _SOURCE, source)
    return y


def _moments(x: Tensor) -> tuple[Tensor, Tensor]:
    count = math.prod(x.shape[:-1])
    mean = channel_sums(tf.identity, x) / count
    return mean, channel_sums(lambda part: tf.square(part - mean), x) / count


def _forward(source: Normalized) -> Tensor:
    return source.of_centered(source.x - source.mean)


def _backward(source: Normalized, grad: Tensor) -> list[Tensor]:
    correlation = channel_sums(lambda g, x: g * (x - source.mean), grad, source.x)
    return source.gradients(grad, channel_sums(tf.identity, grad), correlation)


def _compiled_obstacle(
    layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None
) -> str | None:
    if obstacle := islands.obstacle(layer, inputs) or _obstacle(layer, inputs, training, mask):
        return obstacle
    return None if layer.axis in (-1, inputs.shape.rank - 1) else "axis is not the last"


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
        return NOT_TRAINING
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
COMPILED = Lowering(
    "both passes compiled by XLA",
    _compiled,
    _compiled_obstacle,
    _REMOVED_OPS | {normalization.KERNEL},
)
