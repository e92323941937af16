"""Diagonals, inverses and solvers, all over batches of matrices."""

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    if_wanted,
    rule,
    unbroadcast,
)


@rule("Diag", handles_complex=True)
def tensor_diag(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.DiagPart(input=grad)]


@rule("DiagPart", handles_complex=True)
def tensor_diag_part(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.Diag(diagonal=grad)]


@rule("MatrixDiagV3", handles_complex=True)
def diag(op: Op, grad: Tensor) -> Grads:
    diagonals, k, *_ = op.inputs
    return if_wanted(
        op,
        lambda: _read_diagonals(op, grad, k),
        None,
        None,
        None,
        lambda: tf.reduce_sum(_write_diagonals(op, grad, tf.zeros_like(diagonals), k)),
    )


@rule("MatrixDiagPartV3", handles_complex=True)
def diag_part(op: Op, grad: Tensor) -> Grads:
    x, k, _ = op.inputs
    zeros = tf.zeros_like(x)
    return if_wanted(
        op,
        lambda: _write_diagonals(op, zeros, grad, k),
        None,
        lambda: tf.reduce_sum(grad * _read_diagonals(op, zeros, k, padding=1)),
    )


@rule("MatrixSetDiagV3", handles_complex=True)
def set_diag(op: Op, grad: Tensor) -> Grads:
    _, diagonals, k = op.inputs
    return if_wanted(
        op,
        lambda: _write_diagonals(op, grad, tf.zeros_like(diagonals), k),
        lambda: _read_diagonals(op, grad, k),
        None,
    )


def _read_diagonals(op: Op, x: Tensor, k: Tensor, padding: int = 0) -> Tensor:
    value, align = tf.constant(padding, x.dtype), op.get_attr("align")
    return tf.raw_ops.MatrixDiagPartV3(input=x, k=k, padding_value=value, align=align)


def _write_diagonals(op: Op, x: Tensor, diagonals: Tensor, k: Tensor) -> Tensor:
    if diagonals.shape.rank == x.shape.rank and not x.shape.is_fully_defined():
        # The op's shape inference refuses a band in a partly known matrix, unless it has no rank.
        diagonals = tf.raw_ops.PlaceholderWithDefault(input=diagonals, shape=None)
    return tf.raw_ops.MatrixSetDiagV3(input=x, diagonal=diagonals, k=k, align=op.get_attr("align"))


@rule("MatrixBandPart", handles_complex=True)
def band_part(op: Op, grad: Tensor) -> Grads:
    _, below, above = op.inputs
    return [tf.linalg.band_part(grad, below, above), None, None]


@rule("MatrixInverse", handles_complex=True)
def inverse(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    result = -tf.matmul(y, tf.matmul(grad, y, adjoint_b=True), adjoint_a=True)
    return [tf.linalg.adjoint(result) if op.get_attr("adjoint") else result]


@rule("MatrixDeterminant")
def determinant(op: Op, grad: Tensor) -> Grads:
    (matrix,), (value,) = op.inputs, op.outputs
    return [_per_matrix(grad * value) * tf.linalg.inv(matrix, adjoint=True)]


@rule("LogMatrixDeterminant")
def log_determinant(op: Op, _: Tensor, grad: Tensor) -> Grads:
    (matrix,) = op.inputs
    return [_per_matrix(grad) * tf.linalg.inv(matrix, adjoint=True)]


@rule("MatrixSolve", handles_complex=True)
def solve(op: Op, grad: Tensor) -> Grads:
    matrix, _ = op.inputs
    by_rhs = tf.linalg.solve(matrix, grad, adjoint=not op.get_attr("adjoint"))
    return if_wanted(op, lambda: _by_system(op, by_rhs), lambda: by_rhs)


@rule("MatrixTriangularSolve", handles_complex=True)
def triangular_solve(op: Op, grad: Tensor) -> Grads:
    matrix, rhs = op.inputs
    lower = op.get_attr("lower")
    by_rhs = tf.linalg.triangular_solve(matrix, grad, lower, not op.get_attr("adjoint"))

    def by_matrix() -> Tensor:
        whole = unbroadcast(_by_system(op, by_rhs), matrix, op.inputs, core_rank=2)
        return tf.linalg.band_part(whole, *((-1, 0) if lower else (0, -1)))

    return if_wanted(op, by_matrix, lambda: unbroadcast(by_rhs, rhs, op.inputs, core_rank=2))


def _by_system(op: Op, by_rhs: Tensor) -> Tensor:
    """From A · x = b follows dA · x = −A · dx."""
    (x,) = op.outputs
    left, right = (x, by_rhs) if op.get_attr("adjoint") else (by_rhs, x)
    return -tf.matmul(left, right, adjoint_b=True)


def _per_matrix(scalars: Tensor) -> Tensor:
    return scalars[..., None, None]
