"""Factorizations, over batches of matrices.

Each rule differentiates the product that gives the matrix back, and reads each factor's change
off the result by that factor's structure: a triangle, a diagonal, or a rotation's antisymmetry.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from gradients.rules.support import Grads, Op, Tensor, dim_of, is_unused, masked, rule

_flip = tf.linalg.matrix_transpose


@rule("Cholesky")
def cholesky(op: Op, grad: Tensor) -> Grads:
    """With Φ the lower triangle and half the diagonal, dL = L · Φ(L⁻¹ · dA · L⁻ᵀ)."""
    (factor,) = op.outputs
    lower = tf.linalg.band_part(tf.matmul(factor, grad, transpose_a=True), -1, 0)
    phi = lower * (1 - 0.5 * tf.eye(dim_of(factor, -1), dtype=grad.dtype))
    half = tf.linalg.triangular_solve(factor, phi, adjoint=True)
    whole = tf.linalg.triangular_solve(factor, _flip(half), adjoint=True)
    return [0.5 * (whole + _flip(whole))]


@rule("SelfAdjointEigV2")
def eigh(op: Op, values_grad: Tensor, vectors_grad: Tensor) -> Grads:
    """In the eigenbasis, dA's diagonal moves the values, and the rest turns the vectors."""
    (matrix,), has_vectors = op.inputs, op.get_attr("compute_v")
    values, vectors = op.outputs if has_vectors else tf.linalg.eigh(matrix)
    inner = tf.linalg.diag(values_grad)
    if has_vectors and not is_unused(vectors_grad):
        turns = tf.matmul(vectors, vectors_grad, transpose_a=True)
        inner += tf.math.divide_no_nan(turns, _gaps(values))
    whole = tf.matmul(vectors, tf.matmul(inner, vectors, transpose_b=True))
    # The op reads the lower triangle alone, where an element stands for its mirror image too.
    both = tf.linalg.band_part(whole + _flip(whole), -1, 0)
    return [tf.linalg.set_diag(both, tf.linalg.diag_part(whole))]


@rule("Eig", handles_complex=True)
def eig(op: Op, values_grad: Tensor, vectors_grad: Tensor) -> Grads:
    """As `eigh`, in a basis that is not orthogonal. A vector keeps its length and its phase."""
    (matrix,), has_vectors = op.inputs, op.get_attr("compute_v")
    values, vectors = op.outputs if has_vectors else tf.linalg.eig(matrix)
    inner = tf.linalg.diag(values_grad)
    if has_vectors and not is_unused(vectors_grad):
        stretch = tf.reduce_sum(tf.math.real(tf.math.conj(vectors) * vectors_grad), -2, True)
        across = vectors_grad - vectors * tf.cast(stretch, vectors.dtype)
        gaps = tf.math.conj(_gaps(values))
        is_apart = tf.not_equal(gaps, 0)
        turns = masked(is_apart, tf.matmul(vectors, across, adjoint_a=True))
        inner += turns / tf.where(is_apart, gaps, tf.ones_like(gaps))
    whole = tf.linalg.solve(vectors, tf.matmul(inner, vectors, adjoint_b=True), adjoint=True)
    return [whole if matrix.dtype.is_complex else tf.math.real(whole)]


@rule("Lu")
def lu(op: Op, grad: Tensor, _: Tensor | None) -> Grads:
    """With X = L⁻¹ · P · dA · U⁻¹, dL is L times X's strict lower part, and dU the rest times U."""
    packed, rows = op.outputs
    upper = _upper(packed)
    lower = packed - upper + tf.eye(dim_of(packed, -1), dtype=grad.dtype)
    by_lower = tf.matmul(lower, grad - _upper(grad), transpose_a=True)
    inner = by_lower - _upper(by_lower) + _upper(tf.matmul(_upper(grad), upper, transpose_b=True))
    by_rows = _over_transpose(tf.linalg.triangular_solve(lower, inner, adjoint=True), upper)
    permutation = tf.one_hot(rows, dim_of(packed, -1), dtype=grad.dtype)
    return [tf.matmul(permutation, by_rows, transpose_a=True)]


@rule("Qr")
def qr(op: Op, q_grad: Tensor, r_grad: Tensor) -> Grads:
    """Qᵀ · dA · R⁻¹ is the sum of Qᵀ · dQ, which is antisymmetric, and an upper triangle.

    In a wide matrix, the columns past the square do not move Q: their part of R is Qᵀ times them.
    """
    (matrix,), (q, r) = op.inputs, op.outputs
    rank = _shorter_side(matrix)
    if op.get_attr("full_matrices") and _has_spare_columns(q, rank):
        (q, spare), (q_grad, spare_grad) = _cut(q, rank), _cut(q_grad, rank)
        r, r_grad = r[..., :rank, :], r_grad[..., :rank, :]
        q_grad += _by_complement(q, spare, spare_grad) + _by_reflections(q, spare, spare_grad)
    (r, _), (r_grad, beyond_grad), (_, beyond) = (_cut(m, rank) for m in (r, r_grad, matrix))
    q_grad += tf.matmul(beyond, beyond_grad, transpose_b=True)
    mixed = tf.matmul(r, r_grad, transpose_b=True) - tf.matmul(q_grad, q, transpose_a=True)
    below = mixed - _upper(mixed)
    symmetric = tf.linalg.set_diag(below + _flip(below), tf.linalg.diag_part(mixed))
    square = _over_transpose(q_grad + tf.matmul(q, symmetric), r)
    return [tf.concat([square, tf.matmul(q, beyond_grad)], -1)]


def _by_reflections(q: Tensor, spare: Tensor, spare_grad: Tensor) -> Tensor:
    """The spare columns also turn among themselves, as Householder's reflections fix them.

    With D = Q − I cut into a top square and the rest, they are I's own plus D · (rest · top⁻¹)ᵀ.
    """
    rank = dim_of(q, -1)
    turn_grad = tf.matmul(spare, 0.5 * _twist(spare, spare_grad))
    moved = q - tf.eye(dim_of(q, -2), rank, dtype=q.dtype)
    inverse = tf.linalg.pinv(moved[..., :rank, :])  # singular if a column needed no reflection
    ratio = tf.matmul(moved[..., rank:, :], inverse)
    by_rest = tf.matmul(tf.matmul(turn_grad, moved, transpose_a=True), inverse, transpose_b=True)
    by_top = -tf.matmul(ratio, by_rest, transpose_a=True)
    return tf.matmul(turn_grad, ratio) + tf.concat([by_top, by_rest], -2)


@rule("Svd")
def svd(op: Op, values_grad: Tensor, u_grad: Tensor, v_grad: Tensor) -> Grads:
    """Of Uᵀ · dA · V, the diagonal moves the values, and the rest turns U and V."""
    (matrix,), has_vectors = op.inputs, op.get_attr("compute_uv")
    values, u, v = op.outputs if has_vectors else tf.linalg.svd(matrix)
    rank, inner = _shorter_side(matrix), tf.linalg.diag(values_grad)
    if not has_vectors or (is_unused(u_grad) and is_unused(v_grad)):
        return [tf.matmul(tf.matmul(u[..., :rank], inner), v[..., :rank], transpose_b=True)]

    (u, u_grad), (v, v_grad) = _thin(u, u_grad, rank), _thin(v, v_grad, rank)
    left, right, row = _twist(u, u_grad), _twist(v, v_grad), tf.expand_dims(values, -2)
    inner += 0.5 * tf.math.divide_no_nan(left + right, _gaps(values))
    inner += 0.5 * tf.math.divide_no_nan(left - right, row + tf.expand_dims(values, -1))

    def outside(basis: Tensor, grad: Tensor) -> Tensor:
        within = tf.matmul(basis, tf.matmul(basis, grad, transpose_a=True))
        return tf.math.divide_no_nan(grad - within, row)

    through_v = tf.matmul(tf.matmul(u, inner) + outside(u, u_grad), v, transpose_b=True)
    return [through_v + tf.matmul(u, outside(v, v_grad), transpose_b=True)]


def _thin(vectors: Tensor, grad: Tensor, rank: Any) -> tuple[Tensor, Tensor]:
    """The singular vectors that have a value, with the gradient of the others passed to them."""
    if not _has_spare_columns(vectors, rank):
        return vectors, grad
    (vectors, spare), (grad, spare_grad) = _cut(vectors, rank), _cut(grad, rank)
    rounding = np.finfo(grad.dtype.as_numpy_dtype).eps ** 0.5 * tf.norm(spare_grad)
    is_undefined = tf.reduce_any(tf.abs(_twist(spare, spare_grad)) > rounding)
    message = (
        "The gradient of this full svd is undefined: the singular vectors past the matrix's "
        "shorter side are any basis of what remains, and the result depends on which. "
        "Use full_matrices=False, or only the space that they span."
    )
    with tf.control_dependencies([tf.debugging.Assert(~is_undefined, [message])]):
        grad += _by_complement(vectors, spare, spare_grad)
    return vectors, tf.where(is_undefined, tf.constant(np.nan, grad.dtype), grad)  # for XLA


def _by_complement(basis: Tensor, spare: Tensor, spare_grad: Tensor) -> Tensor:
    """The spare columns move to stay orthogonal to the basis."""
    return -tf.matmul(spare, tf.matmul(spare_grad, basis, transpose_a=True))


def _twist(basis: Tensor, grad: Tensor) -> Tensor:
    """Twice the gradient by rotations of the columns among themselves."""
    product = tf.matmul(basis, grad, transpose_a=True)
    return product - _flip(product)


def _shorter_side(matrix: Tensor) -> Any:
    sides = dim_of(matrix, -2), dim_of(matrix, -1)
    return tf.minimum(*sides) if any(map(tf.is_tensor, sides)) else min(sides)


def _has_spare_columns(x: Tensor, rank: Any) -> bool:
    """True also if only the run will tell, since the formulas hold for none."""
    return bool(tf.is_tensor(rank) or x.shape[-1] != rank)


def _cut(x: Tensor, columns: Any) -> tuple[Tensor, Tensor]:
    return x[..., :columns], x[..., columns:]


def _upper(x: Tensor) -> Tensor:
    return tf.linalg.band_part(x, 0, -1)


def _over_transpose(x: Tensor, upper: Tensor) -> Tensor:
    """x · upper⁻ᵀ."""
    return _flip(tf.linalg.triangular_solve(upper, _flip(x), lower=False))


def _gaps(values: Tensor) -> Tensor:
    return tf.expand_dims(values, -2) - tf.expand_dims(values, -1)
