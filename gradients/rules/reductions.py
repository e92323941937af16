"""Reductions over axes, and running sums and products."""

import math
from typing import Any

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    element_count,
    known,
    rule,
    shape_of,
    static_dims,
)


@rule("Sum", handles_complex=True)
def reduce_sum(op: Op, grad: Tensor) -> Grads:
    return [_spread(op, grad), None]


@rule("Mean", handles_complex=True)
def reduce_mean(op: Op, grad: Tensor) -> Grads:
    # A count can exceed what 16 bits hold.
    wide = tf.float32 if grad.dtype.size < 4 else grad.dtype
    count = _group_size(op)
    share = tf.cast(grad, wide) / (count if isinstance(count, int) else tf.cast(count, wide))
    return [_spread(op, tf.cast(share, grad.dtype)), None]


@rule("Max", "Min")
def reduce_extreme(op: Op, grad: Tensor) -> Grads:
    """Elements that tie share the gradient equally."""
    (x, axes), (extreme,) = op.inputs, op.outputs
    winners = tf.cast(tf.equal(x, _aligned(op, extreme)), grad.dtype)
    ties = tf.raw_ops.Sum(input=winners, axis=axes, keep_dims=op.get_attr("keep_dims"))
    return [winners * _aligned(op, grad / ties), None]


@rule("Prod")
def reduce_prod(op: Op, grad: Tensor) -> Grads:
    """Each element's slope is the product of the others. Dividing would fail at a zero."""
    (x, _), axes = op.inputs, _static_axes(op)
    result = _aligned(op, grad)
    if axes is None:
        return [result * _product_of_others_in_group(op), None]
    for axis in axes:
        result *= _product_of_others(x, axis)
        if axis != axes[-1]:
            x = tf.reduce_prod(x, axis, keepdims=True)
    return [result, None]


@rule("EuclideanNorm")
def euclidean_norm(op: Op, grad: Tensor) -> Grads:
    (x, _), (norm,) = op.inputs, op.outputs
    return [x * _aligned(op, grad / norm), None]


@rule("L2Loss")
def half_sum_of_squares(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * x]


@rule("Cumsum", handles_complex=True)
def cumsum(op: Op, grad: Tensor) -> Grads:
    return [_sum_the_other_way(op, grad), None]


@rule("Cumprod")
def cumprod(op: Op, grad: Tensor) -> Grads:
    """An element's slope is the products that contain it, divided by it.

    For a zero, take the products with 1 in its place. A line's second zero has no slope, but
    it has a second derivative. Later ones have neither.
    """
    (x, axis), (y,) = op.inputs, op.outputs
    exclusive, reverse = op.get_attr("exclusive"), op.get_attr("reverse")
    is_zero = tf.cast(tf.equal(x, 0), tf.int32)
    which_zero = is_zero * tf.cumsum(is_zero, axis, reverse=reverse)
    result = tf.math.divide_no_nan(_sum_the_other_way(op, grad * y), x)
    for nth in (1, 2):
        here = tf.equal(which_zero, nth)
        patched = tf.where(here, tf.constant(1, x.dtype), x)
        products = tf.math.cumprod(patched, axis, exclusive, reverse)
        result = tf.where(here, _sum_the_other_way(op, grad * products), result)
    return [result, None]


def _sum_the_other_way(op: Op, x: Tensor) -> Tensor:
    _, axis = op.inputs
    return tf.cumsum(x, axis, op.get_attr("exclusive"), not op.get_attr("reverse"))


def _static_axes(op: Op) -> list[int] | None:
    """The reduced axes, ascending and not negative, if they are known while tracing."""
    x, given_axes = op.inputs
    rank, axes = x.shape.rank, known(given_axes)
    if rank is None or axes is None:
        return None
    return sorted({axis % rank for axis in tf.nest.flatten(axes)}) if rank else []


def _is_reduced(op: Op) -> Tensor:
    """For each axis of the input, whether it is reduced."""
    x, axes = op.inputs
    rank = tf.rank(x)
    axes = tf.reshape(tf.cast(axes, tf.int32), [-1, 1]) % tf.maximum(rank, 1)
    return tf.reduce_any(tf.equal(axes, tf.range(rank)), 0)


def _aligned(op: Op, reduced: Tensor) -> Tensor:
    """Give a tensor of the output's shape the axes that it needs to broadcast to the input's."""
    (x, _), (y,) = op.inputs, op.outputs
    if y.shape.rank == 0 or op.get_attr("keep_dims"):
        return reduced
    axes = _static_axes(op)
    if axes is None:
        return tf.reshape(reduced, tf.where(_is_reduced(op), 1, tf.shape(x)))
    if axes == list(range(len(axes))):
        return reduced
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    if None not in kept:
        return tf.raw_ops.Reshape(tensor=reduced, shape=kept)
    for axis in axes:
        reduced = tf.expand_dims(reduced, axis)
    return reduced


def _spread(op: Op, reduced: Tensor) -> Tensor:
    x, _ = op.inputs
    return tf.raw_ops.BroadcastTo(input=_aligned(op, reduced), shape=shape_of(x))


def _group_size(op: Op) -> Any:
    """How many elements of the input go into one of the output."""
    (x, _), axes = op.inputs, _static_axes(op)
    dims = static_dims(x)
    if axes is None or dims is None:
        return tf.reduce_prod(tf.where(_is_reduced(op), tf.shape(x), 1))
    sizes = [dims[axis] for axis in axes]
    if None not in sizes:
        return math.prod(size or 1 for size in sizes)
    return tf.size(x) if len(axes) == len(dims) else element_count(tf.gather(tf.shape(x), axes))


def _product_of_others(x: Tensor, axis: int) -> Tensor:
    before = tf.math.cumprod(x, axis, exclusive=True)
    return before * tf.math.cumprod(x, axis, exclusive=True, reverse=True)


def _product_of_others_in_group(op: Op) -> Tensor:
    """For axes that only the run will tell: move them to the end, and merge them into one."""
    (x, _), (y,) = op.inputs, op.outputs
    is_reduced = _is_reduced(op)
    order = tf.argsort(tf.cast(is_reduced, tf.int32), stable=True)
    moved = tf.transpose(x, order)
    rows = tf.reshape(moved, [tf.size(y), _group_size(op)])
    others = tf.reshape(_product_of_others(rows, 1), tf.shape(moved))
    return tf.transpose(others, tf.math.invert_permutation(order))
