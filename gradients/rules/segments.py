"""Reductions over the rows that share a segment id, a bin or a value."""

import tensorflow as tf

from gradients.rules.support import Grads, Op, Tensor, dim_of, joined, masked, rule, shape_of


@rule("SegmentSum", handles_complex=True)
def segment_sum(op: Op, grad: Tensor) -> Grads:
    _, ids = op.inputs
    return [tf.gather(grad, ids), None]


@rule("SegmentMean")
def segment_mean(op: Op, grad: Tensor) -> Grads:
    x, ids = op.inputs
    ones = tf.ones(joined([dim_of(x, 0)], tf.ones([tf.rank(x) - 1], tf.int32)), grad.dtype)
    return [tf.gather(tf.math.divide_no_nan(grad, tf.math.segment_sum(ones, ids)), ids), None]


@rule("UnsortedSegmentSum", handles_complex=True)
def unsorted_segment_sum(op: Op, grad: Tensor) -> Grads:
    _, ids, _ = op.inputs
    return [_for_each_member(grad, ids), None, None]


@rule("SegmentMax", "SegmentMin", "UnsortedSegmentMax", "UnsortedSegmentMin")
def segment_extreme(op: Op, grad: Tensor) -> Grads:
    """Members that tie share the gradient equally."""
    (x, ids, *count), (extremes,) = op.inputs, op.outputs
    winners = tf.equal(x, _for_each_member(extremes, ids))
    ties = tf.math.unsorted_segment_sum(tf.cast(winners, grad.dtype), ids, dim_of(grad, 0))
    shares = _for_each_member(tf.math.divide_no_nan(grad, ties), ids)
    return [masked(winners, shares), None, *(None for _ in count)]


@rule("UnsortedSegmentProd")
def unsorted_segment_prod(op: Op, grad: Tensor) -> Grads:
    """A member's slope is the product divided by it; a zero's, the product of the rest."""
    (x, ids, count), (products,) = op.inputs, op.outputs
    is_zero = tf.equal(x, 0)
    nonzero = tf.where(is_zero, tf.constant(1, x.dtype), x)
    zeros = _for_each_member(
        tf.math.unsorted_segment_sum(tf.cast(is_zero, tf.int32), ids, count), ids
    )
    # Of two zeros, each is a factor of the other's slope. Only a second derivative can tell.
    other_zero = (
        _for_each_member(tf.math.unsorted_segment_sum(masked(is_zero, x), ids, count), ids) - x
    )
    rest = _for_each_member(grad * tf.math.unsorted_segment_prod(nonzero, ids, count), ids)
    at_zero = tf.where(tf.equal(zeros, 1), rest, masked(tf.equal(zeros, 2), rest * other_zero))
    elsewhere = _for_each_member(grad * products, ids) / nonzero
    return [tf.where(is_zero, at_zero, elsewhere), None, None]


@rule("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")
def unique(op: Op, grad: Tensor, *_: Tensor | None) -> Grads:
    """The copies of a value share its gradient equally."""
    (x, *axes), (_, ids, *_) = op.inputs, op.outputs
    axis = tf.cast(tf.reduce_sum(axes), tf.int32) % tf.rank(x) if axes else 0
    copies = tf.math.unsorted_segment_sum(tf.ones_like(ids, grad.dtype), ids, tf.shape(grad)[axis])
    along_axis = tf.where(tf.equal(tf.range(tf.rank(x)), axis), tf.size(copies), 1)
    shares = grad / tf.reshape(copies, along_axis)
    return [tf.gather(shares, ids, axis=axis), *(None for _ in axes)]


@rule("DenseBincount")
def bincount(op: Op, grad: Tensor) -> Grads:
    """A weight whose bin is past the last counts nowhere."""
    bins, size, weights = op.inputs
    if op.get_attr("binary_output") or weights.shape.num_elements() == 0:
        return [None] * 3
    rows = tf.reshape(grad, [tf.reduce_prod(tf.shape(grad)[:-1]), tf.shape(grad)[-1]])
    places = tf.reshape(tf.minimum(bins, size), [tf.shape(rows)[0], -1])
    picked = tf.gather(tf.pad(rows, [[0, 0], [0, 1]]), places, batch_dims=1)
    return [None, None, tf.reshape(picked, tf.shape(weights))]


def _for_each_member(per_segment: Tensor, ids: Tensor) -> Tensor:
    """The row of each member's segment, or zeros for one that a negative id leaves out."""
    nothing = tf.zeros(joined([1], shape_of(per_segment)[1:]), per_segment.dtype)
    return tf.gather(tf.concat([nothing, per_segment], 0), tf.maximum(ids, -1) + 1)
