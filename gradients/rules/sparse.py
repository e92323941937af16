"""Ops on sparse tensors, which come as indices, values and a shape. Values alone have gradients."""

from typing import Any

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    attributes,
    dense,
    if_wanted,
    masked,
    rule,
    unbroadcast,
)


@rule("SparseToDense")
def to_dense(op: Op, grad: Tensor) -> Grads:
    indices, shape, values, _ = op.inputs
    picked = tf.gather_nd(grad, tf.reshape(indices, [-1, tf.size(shape)]))
    by_default = tf.reduce_sum(grad) - tf.reduce_sum(picked)
    return [None, None, unbroadcast(picked, values, (values, picked)), by_default]


@rule("SparseTensorDenseAdd", handles_sparse=True)
def add_to_dense(op: Op, grad: Any) -> Grads:
    indices, *_ = op.inputs
    return [None, tf.gather_nd(dense(grad), indices), None, grad]


@rule("SparseTensorDenseMatMul")
def times_dense(op: Op, grad: Tensor) -> Grads:
    indices, values, shape, matrix = op.inputs
    flip_sparse, flip_dense = bool(op.get_attr("adjoint_a")), bool(op.get_attr("adjoint_b"))

    def by_values() -> Tensor:
        rows, inner = tf.unstack(indices, 2, 1)[:: -1 if flip_sparse else 1]
        factors = tf.gather(tf.transpose(matrix) if flip_dense else matrix, inner)
        return tf.reduce_sum(tf.gather(grad, rows) * factors, 1)

    def by_matrix() -> Tensor:
        product = tf.raw_ops.SparseTensorDenseMatMul(
            a_indices=indices, a_values=values, a_shape=shape, b=grad, adjoint_a=not flip_sparse
        )
        return tf.transpose(product) if flip_dense else product

    return if_wanted(op, None, by_values, None, by_matrix)


@rule("SparseAdd")
def add(op: Op, _: Tensor | None, grad: Tensor, __: Tensor | None) -> Grads:
    (first, _, _, second, *_), (places, *_) = op.inputs, op.outputs
    return [None, _read(places, grad, first), None, None, _read(places, grad, second), None, None]


@rule("SparseSparseMaximum", "SparseSparseMinimum")
def extreme(op: Op, _: Tensor | None, grad: Tensor) -> Grads:
    """A tie goes to the first operand."""
    (first, first_values, _, second, _, _), (places, values) = op.inputs, op.outputs
    chose_first = tf.equal(values, _read(first, first_values, places))
    by_first = _read(places, masked(chose_first, grad), first)
    return [None, by_first, None, None, _read(places, masked(~chose_first, grad), second), None]


@rule("SparseReorder")
def reorder(op: Op, _: Tensor | None, grad: Tensor) -> Grads:
    (indices, _, _), (places, _) = op.inputs, op.outputs
    return [None, _read(places, grad, indices), None]


@rule("SparseReduceSumSparse")
def reduce_sum(op: Op, _: Tensor | None, grad: Tensor, __: Tensor | None) -> Grads:
    (indices, _, shape, axes), (places, _, _) = op.inputs, op.outputs
    rank = tf.size(shape)
    is_kept = tf.reduce_all(tf.not_equal(tf.reshape(axes, [-1, 1]) % rank, tf.range(rank)), 0)
    if op.get_attr("keep_dims"):
        groups = masked(is_kept, indices)
    else:
        groups = tf.gather(indices, tf.where(is_kept)[:, 0], axis=1)
    return [None, _read(places, grad, groups), None, None]


@rule("SparseConcat")
def concat(op: Op, _: Tensor | None, grad: Tensor, __: Tensor | None) -> Grads:
    operands, (places, _, whole) = list(op.inputs), op.outputs
    count, rank = len(operands) // 3, tf.size(whole)
    along_axis = tf.one_hot(op.get_attr("concat_dim") % rank, rank, dtype=tf.int64)
    results, offset = [], tf.zeros_like(whole)
    for indices, shape in zip(operands[:count], operands[-count:], strict=True):
        results.append(_read(places, grad, indices + offset))
        offset += along_axis * shape
    return [*[None] * count, *results, *[None] * count]


@rule("SparseFillEmptyRows")
def fill_empty_rows(op: Op, _: Tensor | None, grad: Tensor, *__: Tensor | None) -> Grads:
    *_, new_positions = op.outputs
    picked = tf.gather(grad, new_positions)
    return [None, picked, None, tf.reduce_sum(grad) - tf.reduce_sum(picked)]


@rule("SparseSegmentMean", "SparseSegmentSum")
def gather_and_reduce(op: Op, grad: Tensor) -> Grads:
    table, rows, ids = op.inputs
    shares = tf.gather(grad, ids)
    if op.type.endswith("Mean"):
        sizes = tf.math.unsorted_segment_sum(tf.ones_like(shares), ids, tf.shape(grad)[0])
        shares /= tf.gather(sizes, ids)
    return [tf.IndexedSlices(shares, rows, tf.shape(table)), None, None]


# A product of two sparse matrices is taken in compressed rows. So are its gradients.


@rule("SparseTensorToCSRSparseMatrix")
def compress(op: Op, grad: Tensor) -> Grads:
    indices, values, _ = op.inputs
    places, slopes, _ = tf.raw_ops.CSRSparseMatrixToSparseTensor(
        sparse_matrix=grad, type=values.dtype
    )
    return [None, _read(places, slopes, indices), None]


@rule("CSRSparseMatrixToSparseTensor")
def decompress(op: Op, _: Tensor | None, grad: Tensor, __: Tensor | None) -> Grads:
    places, _, shape = op.outputs
    return [
        tf.raw_ops.SparseTensorToCSRSparseMatrix(indices=places, values=grad, dense_shape=shape)
    ]


@rule("SparseMatrixSparseMatMul")
def times_sparse(op: Op, grad: Tensor) -> Grads:
    (a, b), dtype = op.inputs, op.get_attr("type")
    flip_a, flip_b = (any(attributes(op, f"transpose_{x}", f"adjoint_{x}").values()) for x in "ab")

    def product(x: Tensor, y: Tensor, flip_x: bool, flip_y: bool) -> Tensor:
        return tf.raw_ops.SparseMatrixSparseMatMul(
            a=x, b=y, type=dtype, transpose_a=flip_x, transpose_b=flip_y
        )

    return if_wanted(
        op,
        lambda: product(b, grad, flip_b, True) if flip_a else product(grad, b, False, not flip_b),
        lambda: product(grad, a, True, flip_a) if flip_b else product(a, grad, not flip_a, False),
    )


def _read(places: Tensor, values: Tensor, indices: Tensor) -> Tensor:
    """What a sparse tensor holds at these indices, which is zero where it has no place."""
    both = tf.pad(tf.concat([places, indices], 0), [[0, 0], [0, 1]])  # a scalar's rows are empty
    ids = tf.raw_ops.UniqueV2(x=both, axis=[0]).idx
    count = tf.shape(places)[0]
    return tf.gather(tf.math.unsorted_segment_sum(values, ids[:count], tf.size(ids)), ids[count:])
