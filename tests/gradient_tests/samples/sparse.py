from functools import partial

import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import NO_RULE, ints, normal, sample

slow = partial(sample, slow=True, xla=False)


def first(values):
    return tf.SparseTensor([[0, 0], [0, 2], [2, 1]], tf.ensure_shape(values, [3]), [3, 4])


def second(values):
    return tf.SparseTensor([[0, 2], [1, 3]], tf.ensure_shape(values, [2]), [3, 4])


def both(f):
    return lambda a, b: f(first(a), second(b)).values


def product(**flips):
    return lambda a, b: tf.sparse.sparse_dense_matmul(first(a), b, **flips)


def total(**options):
    return lambda a: tf.sparse.reduce_sum(first(a), output_is_sparse=True, **options).values


def segments(op):
    return lambda x, rows, ids: getattr(raw, op)(data=x, indices=rows, segment_ids=ids)


def sparse_product(flips):
    def f(a, b):
        a, b = (
            raw.SparseTensorToCSRSparseMatrix(
                indices=x.indices, values=x.values, dense_shape=x.dense_shape
            )
            for x in (first(a), second(b))
        )
        product = raw.SparseMatrixSparseMatMul(a=a, b=b, type=tf.float64, **{flips: True})
        return raw.CSRSparseMatrixToSparseTensor(sparse_matrix=product, type=tf.float64).values

    ops = "SparseMatrixSparseMatMul SparseTensorToCSRSparseMatrix CSRSparseMatrixToSparseTensor"
    return slow(ops, f, A, B, case=flips, twice=False, differs="TensorFlow fails in eager code.")


A, B = normal(3), normal(2)

SAMPLES = [
    slow(
        "SparseToDense", lambda a, other: tf.sparse.to_dense(first(a), other), A, normal(), xla=True
    ),
    slow("SparseTensorDenseAdd", lambda a, b: tf.sparse.add(first(a), b), A, normal(3, 4)),
    slow("SparseTensorDenseMatMul", product(), A, normal(4, 2)),
    slow(
        "SparseTensorDenseMatMul",
        product(adjoint_a=True, adjoint_b=True),
        A,
        normal(2, 3),
        case="adjoints",
    ),
    slow("SparseAdd", both(tf.sparse.add), A, B, second_differs=NO_RULE),
    slow("SparseSparseMaximum", both(tf.sparse.maximum), A, B, differs=NO_RULE),
    slow("SparseSparseMinimum", both(tf.sparse.minimum), A, B, differs=NO_RULE),
    slow("SparseConcat", both(lambda a, b: tf.sparse.concat(-1, [a, b])), A, B, differs=NO_RULE),
    slow("SparseReorder", lambda a: tf.sparse.transpose(first(a)).values, A),
    slow("SparseReduceSumSparse", total(axis=-1), A, differs=NO_RULE),
    slow(
        "SparseReduceSumSparse",
        total(axis=0, keepdims=True),
        A,
        case="keeping axes",
        differs=NO_RULE,
    ),
    slow("SparseReduceSumSparse", total(), A, case="all axes", differs=NO_RULE),
    slow(
        "SparseFillEmptyRows",
        lambda a, other: tf.sparse.fill_empty_rows(first(a), other)[0].values,
        A,
        normal(),
        second_differs=NO_RULE,
    ),
    *(
        slow(
            op, segments(op), normal(3, 2), ints([2, 0, 2]), ints([0, 0, 2]), second_differs=NO_RULE
        )
        for op in ("SparseSegmentMean", "SparseSegmentSum")
    ),
    *map(sparse_product, ["transpose_a", "adjoint_b"]),
]
