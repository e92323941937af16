"""Gather and scatter. Gathering whole rows gives a sparse gradient, an IndexedSlices."""

from typing import Any

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Shape,
    Tensor,
    dense,
    element_count,
    if_wanted,
    joined,
    known,
    rank_of,
    rule,
    shape_of,
    static_dims,
)


@rule("Gather", handles_complex=True)
def gather_rows(op: Op, grad: Tensor) -> Grads:
    params, indices = op.inputs
    return [_sparse_rows(grad, indices, shape_of(params)), None]


@rule("GatherV2", handles_complex=True)
def gather(op: Op, grad: Tensor) -> Grads:
    params, indices, given_axis = op.inputs
    axis, batch_dims = known(given_axis), _batch_dims(op)
    if axis is None:
        axis = tf.cast(given_axis, tf.int32) % rank_of(params)
    elif axis < 0:
        axis += rank_of(params)
    if isinstance(axis, int) and axis == 0:
        return [_sparse_rows(grad, indices, shape_of(params)), None, None]
    return [_add_along_axis(grad, indices, shape_of(params), axis, batch_dims), None, None]


@rule("ResourceGather", handles_complex=True)
def gather_from_variable(op: Op, grad: Tensor) -> Grads:
    handle, indices = op.inputs
    shape = tf.raw_ops.VariableShape(input=handle)
    if not op.get_attr("batch_dims"):
        return [_sparse_rows(grad, indices, shape), None]
    batch_dims = _batch_dims(op)
    return [_add_along_axis(grad, indices, shape, batch_dims, batch_dims), None]


@rule("TopKV2")
def top_k(op: Op, grad: Tensor, _: Tensor | None) -> Grads:
    (x, _), (_, indices) = op.inputs, op.outputs
    last = rank_of(x) - 1
    return [_add_along_axis(grad, indices, shape_of(x), last, last), None]


@rule("GatherNd", "ResourceGatherNd", handles_complex=True)
def gather_nd(op: Op, grad: Tensor) -> Grads:
    params, indices = op.inputs
    if params.dtype == tf.resource:
        shape = tf.raw_ops.VariableShape(input=params)
    else:
        shape = tf.shape(params)
    if indices.shape.rank == 2 and indices.shape[1] == 1:
        return [tf.IndexedSlices(grad, tf.squeeze(indices, 1), shape), None]
    return [tf.scatter_nd(indices, grad, tf.cast(shape, indices.dtype)), None]


@rule("ScatterNd", handles_complex=True)
def scatter_nd(op: Op, grad: Tensor) -> Grads:
    indices, _, _ = op.inputs
    return [None, tf.gather_nd(grad, indices), None]


@rule("TensorScatterAdd", handles_complex=True, handles_sparse=True)
def scatter_add(op: Op, grad: Any) -> Grads:
    _, indices, _ = op.inputs
    return if_wanted(op, lambda: grad, None, lambda: tf.gather_nd(dense(grad), indices))


@rule("TensorScatterSub", handles_complex=True, handles_sparse=True)
def scatter_subtract(op: Op, grad: Any) -> Grads:
    _, indices, _ = op.inputs
    return if_wanted(op, lambda: grad, None, lambda: -tf.gather_nd(dense(grad), indices))


@rule("TensorScatterUpdate", handles_complex=True)
def scatter_update(op: Op, grad: Tensor) -> Grads:
    """The op leaves open which of two updates to one place wins. Each gets the gradient."""
    _, indices, updates = op.inputs
    return if_wanted(
        op,
        lambda: tf.tensor_scatter_nd_update(grad, indices, tf.zeros_like(updates)),
        None,
        lambda: tf.gather_nd(grad, indices),
    )


@rule("TensorScatterMax", "TensorScatterMin")
def scatter_extreme(op: Op, grad: Tensor) -> Grads:
    """Candidates that tie share the gradient equally."""
    (x, indices, updates), (result,) = op.inputs, op.outputs
    kept = tf.cast(tf.equal(x, result), grad.dtype)
    won = tf.cast(tf.equal(updates, tf.gather_nd(result, indices)), grad.dtype)
    share = grad / tf.tensor_scatter_nd_add(kept, indices, won)
    return if_wanted(op, lambda: kept * share, None, lambda: won * tf.gather_nd(share, indices))


def _batch_dims(op: Op) -> Any:
    _, indices, *_ = op.inputs
    batch_dims = op.get_attr("batch_dims") or 0
    return batch_dims + rank_of(indices) if batch_dims < 0 else batch_dims


def _sparse_rows(grad: Tensor, indices: Tensor, shape: Shape) -> Any:
    rank = indices.shape.rank
    if rank != 1:
        dims = static_dims(grad)
        if rank is not None and dims is not None and all(dims[rank:]):
            rows = [-1, *dims[rank:]]
        else:
            rows = joined([tf.size(indices)], shape[1:])
        grad, indices = tf.reshape(grad, rows), tf.reshape(indices, [-1])
    return tf.IndexedSlices(grad, indices, tf.convert_to_tensor(shape, tf.int32))


def _add_along_axis(
    grad: Tensor, indices: Tensor, shape: Shape, axis: Any, batch_dims: Any
) -> Tensor:
    """Add each gathered slice back where it came from, in a tensor of this shape.

    The source is viewed as [batch, outer, length, inner], the result as [batch, outer, picks,
    inner], and the indices as [batch, picks].
    """
    index_shape = shape_of(indices)
    if tf.is_tensor(axis) or tf.is_tensor(batch_dims):
        shape, index_shape = (tf.convert_to_tensor(s, tf.int32) for s in (shape, index_shape))
    batch, outer = element_count(shape[:batch_dims]), element_count(shape[batch_dims:axis])
    length, inner = shape[axis], element_count(shape[axis + 1 :])
    picks = element_count(index_shape[batch_dims:])

    rows = tf.reshape(tf.cast(indices, tf.int32), [batch, picks])
    if tf.is_tensor(batch_dims) or batch_dims > 0:
        rows += tf.expand_dims(tf.range(batch) * length, 1)
    slices = tf.transpose(tf.reshape(grad, [batch, outer, picks, inner]), [0, 2, 1, 3])
    sums = tf.math.unsorted_segment_sum(slices, rows, batch * length)
    sums = tf.transpose(tf.reshape(sums, [batch, length, outer, inner]), [0, 2, 1, 3])
    return tf.reshape(sums, shape)
