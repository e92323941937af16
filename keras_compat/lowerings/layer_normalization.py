"""LayerNormalization as FusedBatchNormV3, with each group of features as one channel."""

import math
import warnings

import keras
import tensorflow as tf

from gradients import _tf, registry, traces
from gradients._tf import Tensor
from keras_compat._keras import Layer

# The differentiable ops that Keras's form has and the fused op replaces.
_REPLACED_OPS = frozenset(
    {"AddV2", "Maximum", "Mean", "Mul", "Rsqrt", "Square", "StopGradient", "Sub"}
)


def call(layer: Layer, inputs: Tensor) -> Tensor:
    x = keras.ops.convert_to_tensor(inputs)
    if not _applies(layer, x):
        return type(layer).call(layer, inputs)
    rank = x.shape.rank
    axes = sorted(axis % rank for axis in layer.axis)
    order = [axis for axis in range(rank) if axis not in axes] + axes
    moved = order != sorted(order)

    y = tf.cast(x, tf.float32)
    if moved:
        y = tf.transpose(y, order)
    y = _standardize(y, len(axes), layer.epsilon)
    # Scaling outside the op, in this order, is the pattern that grappler turns into oneDNN's
    # kernel for inference. Inside, there could be only one scale for a whole group.
    if layer.gamma is not None:
        y = y * tf.cast(layer.gamma, tf.float32)
    if layer.beta is not None:
        y = y + tf.cast(layer.beta, tf.float32)
    if moved:
        y = tf.transpose(y, [order.index(axis) for axis in range(rank)])
    if x.dtype.is_floating:
        y = tf.cast(y, x.dtype)  # Keras rounds to the input's precision first
    return tf.cast(y, layer.compute_dtype)


def _applies(layer: Layer, x: Tensor) -> bool:
    traces.depend_on_rules()
    rules = registry.user_rules()
    wants_fused = "FusedBatchNormV3" in rules
    if layer.rms_scaling or not isinstance(x, tf.Tensor) or x.shape.rank is None:
        return False
    # The op refuses float64, and XLA's version of it loses all precision when the mean is large.
    obstacle = "float64" if x.dtype == tf.float64 else "XLA" if _tf.under_xla() else None
    if obstacle and wants_fused:
        warnings.warn(
            f"The gradient rule for FusedBatchNormV3 cannot apply in {layer.name}: with "
            f"{obstacle}, LayerNormalization does not use that op. "
            + ("Use jit_compile=False." if obstacle == "XLA" else "Use float32."),
            RuntimeWarning,
            stacklevel=2,
        )
    return not obstacle and (wants_fused or _REPLACED_OPS.isdisjoint(rules))


def _standardize(x: Tensor, trailing_axes: int, epsilon: float) -> Tensor:
    shape = tf.shape(x)
    sizes = [shape[axis] if size is None else size for axis, size in enumerate(x.shape)]
    rows, columns = math.prod(sizes[:-trailing_axes]), math.prod(sizes[-trailing_axes:])
    # The raw op, since `fused_batch_norm` would raise a small epsilon.
    standardized = tf.raw_ops.FusedBatchNormV3(
        x=tf.reshape(x, [1, rows, columns, 1]),
        scale=tf.fill([rows], 1.0),
        offset=tf.fill([rows], 0.0),
        mean=tf.constant([]),
        variance=tf.constant([]),
        epsilon=epsilon,
        data_format="NCHW",
        is_training=True,
    ).y
    result = tf.reshape(standardized, shape)
    result.set_shape(x.shape)
    return result
