"""FusedBatchNormV3 in training, and its gradient, as arithmetic for XLA to fuse.

XLA's own version of the op loses all precision when the mean is large.
"""

import math
from typing import NamedTuple

import tensorflow as tf

from gradients._tf import Op, Tensor
from keras_compat._lowerings.normalization import is_kept
from keras_compat._training.compiling.replay import Replay, Rewrite
from keras_compat._training.compiling.rewrites import islands


class Normalized(NamedTuple):
    """What a normalized tensor is computed from. All but `x` broadcast along its channels."""

    x: Tensor
    scale: Tensor
    offset: Tensor
    mean: Tensor
    inverse_deviation: Tensor

    def of_centered(self, centered: Tensor) -> Tensor:
        return centered * (self.scale * self.inverse_deviation) + self.offset

    def result(self) -> Tensor:
        return self.of_centered(self.x - self.mean)

    def gradients(self, grad: Tensor, d_offset: Tensor, correlation: Tensor) -> list[Tensor]:
        """By x, scale and offset. `correlation` is each channel's sum of grad × (x − mean)."""
        inverse, share = self.inverse_deviation, _share(self.x, self.mean)
        d_scale = correlation * inverse
        through_moments = (d_offset + (self.x - self.mean) * (inverse * d_scale)) * share
        return [(grad - through_moments) * (self.scale * inverse), d_scale, d_offset]


def channel_sums(x: Tensor) -> Tensor:
    return tf.reduce_sum(tf.reshape(x, [-1, x.shape[-1]]), 0)


def source_of(op: Op, replay: Replay) -> Normalized | None:
    """For a forward op that became an island, or for its backward op."""
    forward = op.inputs[3].op if op.type == "FusedBatchNormGradV3" else op
    source: Normalized | None = replay.shared.get(forward.name)
    return source


def backward_results(d_x: Tensor, d_scale: Tensor, d_offset: Tensor) -> list[Tensor]:
    return [d_x, _flat(d_scale), _flat(d_offset), tf.zeros([0]), tf.zeros([0])]


def compiled_backward(source: Normalized, grad: Tensor) -> list[Tensor]:
    grad = tf.ensure_shape(grad, source.x.shape)
    return backward_results(*islands.compiled(_gradients, source, grad))


def _gradients(source: Normalized, grad: Tensor) -> list[Tensor]:
    return source.gradients(grad, channel_sums(grad), channel_sums(grad * (source.x - source.mean)))


def _moments(x: Tensor) -> tuple[Tensor, Tensor]:
    count = math.prod(x.shape[:-1])
    mean = channel_sums(x) / count
    return mean, channel_sums(tf.square(x - mean)) / count


def _compiled_forward(op: Op, replay: Replay) -> list[Tensor] | None:
    x, scale, offset, *_ = replay.operands(op)
    if not islands.can_take(x):
        return None
    mean, variance = islands.compiled(_moments, x)
    source = Normalized(x, scale, offset, mean, tf.math.rsqrt(variance + op.get_attr("epsilon")))
    replay.shared[op.name] = source
    return _forward_results(islands.compiled(Normalized.result, source), mean, variance)


def _forward(op: Op, replay: Replay) -> list[Tensor]:
    given, *vectors = replay.operands(op)[:3]
    x, axes, (scale, offset) = _viewed(op, op.inputs[0], replay, vectors)
    mean = tf.reduce_mean(x, axes, keepdims=True)
    variance = tf.reduce_mean(tf.square(x - mean), axes, keepdims=True)
    y = Normalized(x, scale, offset, mean, tf.math.rsqrt(variance + op.get_attr("epsilon")))
    return _forward_results(tf.reshape(y.result(), tf.shape(given)), _flat(mean), _flat(variance))


def _backward(op: Op, replay: Replay) -> list[Tensor]:
    given, _, *vectors, _ = replay.operands(op)
    x, axes, (scale, mean, variance) = _viewed(op, op.inputs[1], replay, vectors)
    grad = tf.reshape(given, tf.shape(x))
    source = Normalized(x, scale, 0, mean, tf.math.rsqrt(variance + op.get_attr("epsilon")))
    sums = [tf.reduce_sum(it, axes, keepdims=True) for it in (grad, grad * (x - mean))]
    d_x, d_scale, d_offset = source.gradients(grad, *sums)
    return backward_results(tf.reshape(d_x, tf.shape(given)), d_scale, d_offset)


def _viewed(
    op: Op, traced: Tensor, replay: Replay, vectors: list[Tensor]
) -> tuple[Tensor, list[int], list[Tensor]]:
    """The operand, the axes to reduce, and the channels' vectors lined up with it.

    LayerNormalization reshapes its input to (1, rows, columns, 1). XLA fuses less across a
    reshape, so its arithmetic is done in the shape from before.
    """
    x, layout = replay[traced], _layout(op)
    axes = [axis for axis, letter in enumerate(layout) if letter != "C"]
    shape = [-1 if letter == "C" else 1 for letter in layout]
    if layout == "NCHW" and traced.op.type == "Reshape":
        before = replay[traced.op.inputs[0]]
        if islands.can_take(x, before) and x.shape == [1, x.shape[1], *before.shape[-1:], 1]:
            x, axes, shape = before, [-1], [*before.shape[:-1], 1]
    return x, axes, [tf.reshape(vector, shape) for vector in vectors]


def _forward_results(y: Tensor, mean: Tensor, variance: Tensor) -> list[Tensor]:
    """The op gives the unbiased variance, and keeps the plain one for its backward kernel."""
    count = tf.cast(tf.size(y) // tf.maximum(tf.size(mean), 1), tf.float32)
    return [y, mean, variance * (count / tf.maximum(count - 1, 1)), mean, variance, mean]


def _share(x: Tensor, mean: Tensor) -> Tensor:
    return tf.cast(tf.size(mean), tf.float32) / tf.cast(tf.size(x), tf.float32)


def _flat(vector: Tensor) -> Tensor:
    return tf.reshape(vector, [-1])


def _layout(op: Op) -> str:
    return str(op.get_attr("data_format").decode())


def _is_plain(op: Op) -> bool:
    blends = op.type == "FusedBatchNormV3" and op.get_attr("exponential_avg_factor") != 1
    is_single = op.inputs[0].dtype == tf.float32
    return is_single and op.get_attr("is_training") and not blends and not is_kept(op)


FORWARD, BACKWARD = Rewrite(_forward, _is_plain), Rewrite(_backward, _is_plain)
COMPILED_FORWARD = Rewrite(_compiled_forward, lambda op: _is_plain(op) and _layout(op) == "NHWC")
