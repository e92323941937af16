"""LayerNormalization as FusedBatchNormV3 on a reshaped input, and what the others share."""

import math
import warnings
from typing import Any

import keras
import tensorflow as tf

from gradients import _tf, registry
from gradients._tf import Op, Tensor
from keras_compat._keras import Layer
from keras_compat._lowerings.lowering import Lowering

KERNEL = "FusedBatchNormV3"
_KEPT = f"Kept{KERNEL}"
_USUAL_BATCH, _LARGE_INPUT = 32, 2**15
MOMENTS = frozenset({"AddV2", "Maximum", "Mean", "Mul", "Rsqrt", "Square", "StopGradient", "Sub"})


def must_fuse(layer: Layer) -> bool:
    return isinstance(layer, keras.layers.LayerNormalization) and vars(layer).get("fused") is True


def _layer_normalization(layer: Layer, inputs: Tensor) -> Tensor:
    x = keras.ops.convert_to_tensor(inputs)
    rank = x.shape.rank
    axes = sorted(axis % rank for axis in layer.axis)
    order = [axis for axis in range(rank) if axis not in axes] + axes
    moved = order != sorted(order)

    y = tf.cast(x, tf.float32)
    if moved:
        y = tf.transpose(y, order)
    sizes = sizes_of(y)
    rows, columns = math.prod(sizes[: -len(axes)]), math.prod(sizes[-len(axes) :])
    ones, zeros = _neutral_weights(layer, rows)
    columned = tf.reshape(y, [1, rows, columns, 1])
    if _tf.under_xla():  # whose version of the op loses all precision when the mean is large
        columned -= tf.stop_gradient(tf.reduce_mean(columned, 2, keepdims=True))
    y = shaped_like(y, fused(columned, ones, zeros, layer.epsilon, "NCHW", must_fuse(layer)).y)
    y = _scale_and_shift(layer, y)
    if moved:
        y = tf.transpose(y, [order.index(axis) for axis in range(rank)])
    return rounded(layer, y, x)


def _layer_obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if layer.rms_scaling:
        return "rms_scaling is another formula"
    if obstacle := against_kernel(layer, inputs):
        return obstacle
    size = math.prod(_USUAL_BATCH if length is None else length for length in inputs.shape)
    if size >= _LARGE_INPUT and not _tf.uses_onednn() and KERNEL not in registry.user_rules():
        return "without oneDNN the fused op is slower on an input this large"
    return None


def against_kernel(layer: Layer, inputs: Tensor) -> str | None:
    x = keras.ops.convert_to_tensor(inputs)
    if not isinstance(x, tf.Tensor) or x.shape.rank is None or not x.dtype.is_floating:
        return "the input is not a dense float tensor of known rank"
    is_double = x.dtype == tf.float64
    if not is_double and not _tf.under_xla():
        return None
    if KERNEL in registry.user_rules():
        warnings.warn(
            f"The gradient rule for {KERNEL} cannot apply in {layer.name}: with "
            f"{'float64' if is_double else 'XLA'}, {type(layer).__name__} does not use that op. "
            + ("Use float32." if is_double else "Use jit_compile=False."),
            RuntimeWarning,
            stacklevel=2,
        )
    # XLA's version of the op loses all precision when the mean is large.
    return "the fused op refuses float64" if is_double else "XLA fuses it more precisely"


def _neutral_weights(layer: Layer, rows: Any) -> tuple[Tensor, Tensor]:
    """The op's scale and offset are for each row, so the layer's own are applied after it.

    For inference, grappler turns the op with two fills, then a product and a sum, into oneDNN's
    kernel. It does not check that those two are vectors, so only a layer that has both gets fills.
    """
    has_two_vectors = len(layer.axis) == 1 and layer.scale and layer.center
    if not (has_two_vectors and _tf.uses_onednn()) or tf.executing_eagerly():
        return tf.broadcast_to(1.0, [rows]), tf.broadcast_to(0.0, [rows])
    if isinstance(rows, int):  # fills of a known size would be folded into constants
        rows = tf.raw_ops.PlaceholderWithDefault(input=rows, shape=[])
    return tf.fill([rows], 1.0), tf.fill([rows], 0.0)


def fused(
    x: Tensor, scale: Tensor, offset: Tensor, epsilon: float, layout: str, keep: bool = False
) -> Any:
    """With `keep`, or a user's rule for it, the op's name tells the loop not to rewrite it."""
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
        name=_KEPT if keep or KERNEL in registry.user_rules() else None,
    )


def is_kept(op: Op) -> bool:
    return bool(op.type == KERNEL and op.name.rpartition("/")[2].startswith(_KEPT))


def _scale_and_shift(layer: Layer, y: Tensor) -> Tensor:
    if layer.gamma is not None:
        y = y * tf.cast(layer.gamma, tf.float32)
    if layer.beta is not None:
        y = y + tf.cast(layer.beta, tf.float32)
    return y


def rounded(layer: Layer, y: Tensor, x: Tensor) -> Tensor:
    if x.dtype.is_floating:
        y = tf.cast(y, x.dtype)  # Keras rounds to the input's precision first
    return tf.cast(y, layer.compute_dtype)


def sizes_of(x: Tensor) -> list[Any]:
    shape = tf.shape(x)
    return [shape[axis] if size is None else size for axis, size in enumerate(x.shape)]


def shaped_like(x: Tensor, values: Tensor) -> Tensor:
    result = tf.reshape(values, tf.shape(x))
    result.set_shape(x.shape)
    return result


LAYER = Lowering(
    KERNEL, _layer_normalization, _layer_obstacle, MOMENTS, KERNEL, is_demanded=must_fuse
)
