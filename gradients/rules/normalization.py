"""Fused batch normalization, which also carries LayerNormalization, and local response norm.

Per channel, y = scale · x̂ + offset, where x̂ = (x − mean) · r and r = 1 / √(variance + ε).
"""

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    attributes,
    dim_of,
    if_wanted,
    is_unused,
    rule,
)

_BACKWARD_KERNELS = {
    "FusedBatchNorm": tf.raw_ops.FusedBatchNormGrad,
    "FusedBatchNormV2": tf.raw_ops.FusedBatchNormGradV2,
    "FusedBatchNormV3": tf.raw_ops.FusedBatchNormGradV3,
}


class _Channels:
    """Sums over all axes of `x` but the channels, and lines per-channel vectors up with it."""

    def __init__(self, op: Op, x: Tensor) -> None:
        layout = tf.compat.as_str(op.get_attr("data_format"))
        rank = x.shape.rank or len(layout)
        self._x = x
        self._axis = 1 if layout.startswith("NC") else rank - 1
        self._others = [axis for axis in range(rank) if axis != self._axis]
        self._column = [-1] + [1] * (rank - 1 - self._axis)

    def count(self) -> Tensor:
        """The elements in a channel, or 1 for none, so that an empty mean is zero."""
        size = tf.size(self._x) // tf.maximum(dim_of(self._x, self._axis), 1)
        return tf.cast(tf.maximum(size, 1), tf.float32)

    def spread(self, vector: Tensor) -> Tensor:
        return tf.reshape(vector, self._column)

    def sum(self, values: Tensor) -> Tensor:
        return tf.reduce_sum(values, self._others)

    def mean(self, values: Tensor) -> Tensor:
        return self.spread(self.sum(values) / self.count())


@rule(*_BACKWARD_KERNELS)
def batch_norm(
    op: Op, grad: Tensor, mean_grad: Tensor | None, variance_grad: Tensor | None, *_: Tensor | None
) -> Grads:
    """The outputs after the third are the kernels' private notes, and carry no gradient."""
    mean_grad, variance_grad = (None if is_unused(g) else g for g in (mean_grad, variance_grad))
    if op.get_attr("is_training"):
        return _with_batch_statistics(op, grad, mean_grad, variance_grad)
    return _with_given_statistics(op, grad, mean_grad, variance_grad)


def _with_batch_statistics(
    op: Op, grad: Tensor, mean_grad: Tensor | None, variance_grad: Tensor | None
) -> Grads:
    (x, *_), (_, _, _, saved_mean, saved_variance, *_) = op.inputs, op.outputs
    dx, dscale, doffset = _backward_kernel(op, grad, saved_mean, saved_variance)
    if mean_grad is None and variance_grad is None:
        return [dx, dscale, doffset, None, None]

    # Each statistic that comes out is weight · the batch's + (1 − weight) · the given one.
    x, weight = _wide(x), op.get_attr("exponential_avg_factor")
    channels, total = _Channels(op, x), _wide(dx)
    count = channels.count()
    if mean_grad is not None:
        total += channels.spread(weight * mean_grad / count)
    if variance_grad is not None:
        slope = 2 * weight * variance_grad / tf.maximum(count - 1, 1)  # the unbiased variance
        total += channels.spread(slope) * (x - channels.mean(x))
    given = [
        None if g is None or weight == 1 else (1 - weight) * g for g in (mean_grad, variance_grad)
    ]
    return [tf.cast(total, dx.dtype), dscale, doffset, *given]


def _with_given_statistics(
    op: Op, grad: Tensor, mean_grad: Tensor | None, variance_grad: Tensor | None
) -> Grads:
    x, scale, _, mean, variance = op.inputs

    def r() -> Tensor:
        return tf.math.rsqrt(variance + op.get_attr("epsilon"))

    if op.get_attr("data_format").startswith(b"NC"):  # the kernel wants channels last here
        channels, dy = _Channels(op, x), _wide(grad)
        dx = tf.cast(dy * channels.spread(scale * r()), x.dtype)
        dscale = r() * channels.sum(dy * (_wide(x) - channels.spread(mean)))
        doffset = channels.sum(dy)
    else:
        dx, dscale, doffset = _backward_kernel(op, grad, mean, variance)
    return if_wanted(
        op,
        lambda: dx,
        lambda: dscale,
        lambda: doffset,
        lambda: _plus(-scale * r() * doffset, mean_grad),
        lambda: _plus(-0.5 * scale * tf.square(r()) * dscale, variance_grad),
    )


def _backward_kernel(op: Op, grad: Tensor, mean: Tensor, variance: Tensor) -> Grads:
    saved = {"reserve_space_1": mean, "reserve_space_2": variance}
    if op.type == "FusedBatchNormV3":
        *_, saved["reserve_space_3"] = op.outputs
    x, scale, *_ = op.inputs
    settings = attributes(op, "epsilon", "data_format", "is_training")
    results = _BACKWARD_KERNELS[op.type](y_backprop=grad, x=x, scale=scale, **saved, **settings)
    return list(results[:3])


@rule("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def batch_norm_grad(
    op: Op, dx_grad: Tensor, dscale_grad: Tensor, doffset_grad: Tensor, *_: Tensor | None
) -> Grads:
    """The op computes dx = scale · r · project(dy), dscale = Σ dy · x̂ and doffset = Σ dy.

    With batch statistics, `project` takes out the parts along 1 and x̂; otherwise it does nothing.
    """
    dy, x, scale, given_mean, given_variance, *notes = op.inputs
    dtype = x.dtype
    dy, x, dx_grad = _wide(dy), _wide(x), _wide(dx_grad)
    channels, training = _Channels(op, x), op.get_attr("is_training")
    scale, dscale_grad, doffset_grad = map(channels.spread, (scale, dscale_grad, doffset_grad))
    # What training saves depends on the device, so its statistics are computed again.
    centered = x - (channels.mean(x) if training else channels.spread(given_mean))
    variance = channels.mean(tf.square(centered)) if training else channels.spread(given_variance)
    r = tf.math.rsqrt(variance + op.get_attr("epsilon"))
    normal = centered * r

    def project(v: Tensor) -> Tensor:
        return v - channels.mean(v) - normal * channels.mean(v * normal) if training else v

    by_dy = scale * r * project(dx_grad) + dscale_grad * normal + doffset_grad
    by_gain = dx_grad * project(dy)  # the gain is scale · r
    by_normal = dscale_grad * dy
    if training:
        crossed = dx_grad * channels.mean(dy * normal) + dy * channels.mean(dx_grad * normal)
        by_x = r * project(by_normal - scale * r * crossed)
        by_x -= scale * tf.square(r) * channels.mean(by_gain) * normal
        by_statistics = [None, None]
    else:
        by_x = r * by_normal
        by_r = scale * by_gain + centered * by_normal
        by_statistics = [-channels.sum(by_x), channels.sum(-0.5 * r**3 * by_r)]
    results = [tf.cast(by_dy, dtype), tf.cast(by_x, dtype), channels.sum(r * by_gain)]
    return [*results, *by_statistics, *(None for _ in notes)]


@rule("LRN")
def local_response_norm(op: Op, grad: Tensor) -> Grads:
    (x,), (y,) = op.inputs, op.outputs
    settings = attributes(op, "depth_radius", "bias", "alpha", "beta")
    return [tf.raw_ops.LRNGrad(input_grads=grad, input_image=x, output_image=y, **settings)]


def _wide(x: Tensor) -> Tensor:
    """The kernels keep statistics in float32, whatever the data's type."""
    return tf.cast(x, tf.float32)


def _plus(x: Tensor, extra: Tensor | None) -> Tensor:
    return x if extra is None else x + extra
