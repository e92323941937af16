"""Reductions over the rows that share a segment id."""

import tensorflow as tf

from gradients.rules.support import Grads, Op, Tensor, dim_of, joined, masked, rule, shape_of


@rule("SegmentSum", handles_complex=True)
def segment_sum(op: Op, grad: Tensor) -> Grads:
    return [tf.gather(grad, op.inputs[1]), None]


@rule("SegmentMean")
def segment_mean(op: Op, grad: Tensor) -> Grads:
    x, ids = op.inputs
    ones = tf.ones(joined([dim_of(x, 0)], tf.ones([tf.rank(x) - 1], tf.int32)), grad.dtype)
    return [tf.gather(tf.math.divide_no_nan(grad, tf.math.segment_sum(ones, ids)), ids), None]


@rule("UnsortedSegmentSum", handles_complex=True)
def unsorted_segment_sum(op: Op, grad: Tensor) -> Grads:
    return [_for_each_member(grad, op.inputs[1]), None, None]


@rule("SegmentMax", "SegmentMin", "UnsortedSegmentMax", "UnsortedSegmentMin")
def segment_extreme(op: Op, grad: Tensor) -> Grads:
    """Members that tie share the gradient equally."""
    x, ids, *count = op.inputs
    winners = tf.equal(x, _for_each_member(op.outputs[0], ids))
    ties = tf.math.unsorted_segment_sum(tf.cast(winners, grad.dtype), ids, dim_of(grad, 0))
    shares = _for_each_member(tf.math.divide_no_nan(grad, ties), ids)
    return [masked(winners, shares), None, *(None for _ in count)]


@rule("UnsortedSegmentProd")
def unsorted_segment_prod(op: Op, grad: Tensor) -> Grads:
    """A member's slope is the product divided by it; a zero's, the product of the rest."""
    x, ids, count = op.inputs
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
    elsewhere = _for_each_member(grad * op.outputs[0], ids) / nonzero
    return [tf.where(is_zero, at_zero, elsewhere), None, None]


def _for_each_member(per_segment: Tensor, ids: Tensor) -> Tensor:
    """The row of each member's segment, or zeros for one that a negative id leaves out."""
    nothing = tf.zeros(joined([1], shape_of(per_segment)[1:]), per_segment.dtype)
    return tf.gather(tf.concat([nothing, per_segment], 0), tf.maximum(ids, -1) + 1)
