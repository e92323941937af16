"""Batch, group and layer normalization, as FusedBatchNormV3 on a reshaped input."""

import math
import warnings
from typing import Any

import keras
import tensorflow as tf

from gradients import _tf, registry
from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat.lowerings import islands
from keras_compat.lowerings.lowering import NOT_TRAINING, Lowering

_KERNEL = "FusedBatchNormV3"
_USUAL_BATCH, _LARGE_INPUT = 32, 2**15
_MOMENTS = frozenset({"AddV2", "Maximum", "Mean", "Mul", "Rsqrt", "Square", "StopGradient", "Sub"})


def _layer_normalization(layer: Layer, inputs: Tensor) -> Tensor:
    x = keras.ops.convert_to_tensor(inputs)
    rank = x.shape.rank
    axes = sorted(axis % rank for axis in layer.axis)
    order = [axis for axis in range(rank) if axis not in axes] + axes
    moved = order != sorted(order)

    y = tf.cast(x, tf.float32)
    if moved:
        y = tf.transpose(y, order)
    sizes = _sizes(y)
    rows, columns = math.prod(sizes[: -len(axes)]), math.prod(sizes[-len(axes) :])
    y = _like(y, _standardize(tf.reshape(y, [1, rows, columns, 1]), rows, layer.epsilon))
    # Scaling outside the op, in this order, is the pattern that grappler turns into oneDNN's
    # kernel for inference. Inside, there could be only one scale for a whole group.
    y = _scale_and_shift(layer, y)
    if moved:
        y = tf.transpose(y, [order.index(axis) for axis in range(rank)])
    return _rounded(layer, y, x)


def _layer_obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if layer.rms_scaling:
        return "rms_scaling is another formula"
    if obstacle := _obstacle(layer, inputs):
        return obstacle
    size = math.prod(_USUAL_BATCH if length is None else length for length in inputs.shape)
    if size >= _LARGE_INPUT and not _tf.uses_onednn() and _KERNEL not in registry.user_rules():
        return "without oneDNN the fused op is slower on an input this large"
    return None


def _batch_normalization(
    layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None
) -> Tensor:
    x = tf.cast(inputs, tf.float32)
    sizes, axis = _sizes(x), layer.axis % x.shape.rank
    before, channels, after = math.prod(sizes[:axis]), sizes[axis], math.prod(sizes[axis + 1 :])
    is_last = axis == x.shape.rank - 1
    result = _fused(
        tf.reshape(x, [before, 1, 1, channels] if is_last else [before, channels, after, 1]),
        *_scale_and_offset(layer, channels),
        layer.epsilon,
        "NHWC" if is_last else "NCHW",
    )
    count = tf.cast(before * after, tf.float32)
    variance = result.batch_variance * ((count - 1) / count)  # the op's is unbiased, Keras's not
    _update_moving(layer, result.batch_mean, variance)
    return tf.cast(_like(x, result.y), layer.compute_dtype)


def _compiled_batch_normalization(
    layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None
) -> Tensor:
    statistics = []

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def normalize(x: Tensor, scale: Tensor, offset: Tensor) -> tuple[Tensor, Any]:
        y, mean, variance = islands.compiled(_forward, x, scale, offset, epsilon=layer.epsilon)
        statistics.extend([mean, variance])

        def backward(grad: Tensor) -> Any:
            tensors = (tf.ensure_shape(grad, x.shape), x, scale, mean, variance)
            return islands.compiled(_backward, *tensors, epsilon=layer.epsilon)

        return y, backward

    channels = inputs.shape[-1]
    y = normalize(tf.reshape(inputs, [-1, channels]), *_scale_and_offset(layer, channels))
    _update_moving(layer, *statistics)
    return tf.cast(tf.reshape(y, inputs.shape), layer.compute_dtype)


def _forward(x: Tensor, scale: Tensor, offset: Tensor, epsilon: float) -> tuple[Tensor, ...]:
    mean = tf.reduce_mean(x, 0)
    variance = tf.reduce_mean(tf.square(x - mean), 0)
    return (x - mean) * (scale * tf.math.rsqrt(variance + epsilon)) + offset, mean, variance


def _backward(
    grad: Tensor, x: Tensor, scale: Tensor, mean: Tensor, variance: Tensor, epsilon: float
) -> tuple[Tensor, ...]:
    count, inverse = x.shape[0], tf.math.rsqrt(variance + epsilon)
    d_offset, d_scale = tf.reduce_sum(grad, 0), tf.reduce_sum(grad * (x - mean), 0) * inverse
    d_x = (grad - d_offset / count - (x - mean) * (inverse * d_scale / count)) * (scale * inverse)
    return d_x, d_scale, d_offset


def _compiled_batch_obstacle(
    layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None
) -> str | None:
    if obstacle := islands.obstacle(inputs) or _batch_obstacle(layer, inputs, training, mask):
        return obstacle
    return None if layer.axis in (-1, inputs.shape.rank - 1) else "axis is not the last"


def _scale_and_offset(layer: Layer, channels: Any) -> tuple[Tensor, Tensor]:
    return (
        tf.cast(layer.gamma, tf.float32) if layer.scale else tf.ones([channels]),
        tf.cast(layer.beta, tf.float32) if layer.center else tf.zeros([channels]),
    )


def _update_moving(layer: Layer, mean: Tensor, variance: Tensor) -> None:
    for moving, value in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(tf.cast(moving, tf.float32) * layer.momentum + value * (1 - layer.momentum))


def _batch_obstacle(
    layer: Layer, inputs: Tensor, training: Any = None, mask: Any = None
) -> str | None:
    if tf.is_tensor(training) or not (training and layer.trainable):
        return NOT_TRAINING
    if mask is not None:
        return "the input has a mask"
    if layer.renorm or layer.synchronized:
        return "renorm and synchronized are other formulas"
    return _obstacle(layer, inputs)


def _group_normalization(layer: Layer, inputs: Tensor) -> Tensor:
    x = keras.ops.convert_to_tensor(inputs)
    sizes = _sizes(x)
    batch, positions, width = sizes[0], math.prod(sizes[1:-1]), sizes[-1] // layer.groups
    y = tf.reshape(tf.cast(x, tf.float32), [batch, positions, layer.groups, width])
    # The op's own layout, with a channel for each example's group.
    y = tf.reshape(tf.transpose(y, [1, 3, 0, 2]), [positions, width, 1, batch * layer.groups])
    y = _standardize(y, batch * layer.groups, layer.epsilon, "NHWC")
    y = tf.transpose(tf.reshape(y, [positions, width, batch, layer.groups]), [2, 0, 3, 1])
    return _rounded(layer, _scale_and_shift(layer, _like(x, y)), x)


def _group_obstacle(layer: Layer, inputs: Tensor) -> str | None:
    return "axis is not -1" if layer.axis != -1 else _obstacle(layer, inputs)


def _obstacle(layer: Layer, inputs: Tensor) -> str | None:
    x = keras.ops.convert_to_tensor(inputs)
    if not isinstance(x, tf.Tensor) or x.shape.rank is None:
        return "the input is not a dense tensor of known rank"
    is_double = x.dtype == tf.float64
    if not is_double and not _tf.under_xla():
        return None
    if _KERNEL in registry.user_rules():
        warnings.warn(
            f"The gradient rule for {_KERNEL} cannot apply in {layer.name}: with "
            f"{'float64' if is_double else 'XLA'}, {type(layer).__name__} does not use that op. "
            + ("Use float32." if is_double else "Use jit_compile=False."),
            RuntimeWarning,
            stacklevel=2,
        )
    # XLA's version of the op loses all precision when the mean is large.
    return "the fused op refuses float64" if is_double else "XLA fuses it more precisely"


def _standardize(x: Tensor, channels: Any, epsilon: float, layout: str = "NCHW") -> Tensor:
    return _fused(x, tf.fill([channels], 1.0), tf.fill([channels], 0.0), epsilon, layout).y


def _fused(x: Tensor, scale: Tensor, offset: Tensor, epsilon: float, layout: str) -> Any:
    # The raw op, since `fused_batch_norm` would raise a small epsilon.
    return tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=tf.constant([]),
        variance=tf.constant([]),
        epsilon=epsilon,
        data_format=layout,
        is_training=True,
    )


def _scale_and_shift(layer: Layer, y: Tensor) -> Tensor:
    if layer.gamma is not None:
        y = y * tf.cast(layer.gamma, tf.float32)
    if layer.beta is not None:
        y = y + tf.cast(layer.beta, tf.float32)
    return y


def _rounded(layer: Layer, y: Tensor, x: Tensor) -> Tensor:
    if x.dtype.is_floating:
        y = tf.cast(y, x.dtype)  # Keras rounds to the input's precision first
    return tf.cast(y, layer.compute_dtype)


def _sizes(x: Tensor) -> list[Any]:
    shape = tf.shape(x)
    return [shape[axis] if size is None else size for axis, size in enumerate(x.shape)]


def _like(x: Tensor, values: Tensor) -> Tensor:
    result = tf.reshape(values, tf.shape(x))
    result.set_shape(x.shape)
    return result


LAYER = Lowering(_KERNEL, _layer_normalization, _layer_obstacle, _MOMENTS, _KERNEL)
BATCH = Lowering(
    _KERNEL,
    _batch_normalization,
    _batch_obstacle,
    _MOMENTS | {"Squeeze"},
    _KERNEL,
)
COMPILED_BATCH = Lowering(
    "both passes compiled by XLA",
    _compiled_batch_normalization,
    _compiled_batch_obstacle,
    BATCH.removes | {_KERNEL},
)
GROUP = Lowering(_KERNEL, _group_normalization, _group_obstacle, _MOMENTS, _KERNEL)
