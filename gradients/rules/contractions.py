"""Matrix products and einsum."""

from collections.abc import Sequence

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Shape,
    StaticDims,
    Tensor,
    conj,
    if_wanted,
    joined,
    rule,
    shape_of,
    static_dims,
    stretched_axes,
    unbroadcast,
    wanted,
)


@rule("MatMul", handles_complex=True)
def matmul(op: Op, grad: Tensor) -> Grads:
    a, b = map(conj, op.inputs)
    flip_a, flip_b = bool(op.get_attr("transpose_a")), bool(op.get_attr("transpose_b"))
    return if_wanted(
        op,
        lambda: _product(b, grad, flip_b, True) if flip_a else _product(grad, b, False, not flip_b),
        lambda: _product(grad, a, True, flip_a) if flip_b else _product(a, grad, not flip_a, False),
    )


def _product(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
    return tf.raw_ops.MatMul(a=a, b=b, transpose_a=flip_a, transpose_b=flip_b)


@rule("BatchMatMul", "BatchMatMulV2", handles_complex=True)
def batch_matmul(op: Op, grad: Tensor) -> Grads:
    a, b = op.inputs
    flip_a, flip_b = bool(op.get_attr("adj_x")), bool(op.get_attr("adj_y"))
    broadcasts = op.type != "BatchMatMul"

    def by_a() -> Tensor:
        da = _batched(b, grad, flip_b, True) if flip_a else _batched(grad, b, False, not flip_b)
        return unbroadcast(da, a, op.inputs, core_rank=2) if broadcasts else da

    def by_b() -> Tensor:
        if b.shape.rank == 2 and all(b.shape) and not (flip_a or flip_b):
            # One matrix serves the whole batch, as in a Dense layer: sum inside the product.
            rows, grad_rows = tf.reshape(a, [-1, b.shape[0]]), tf.reshape(grad, [-1, b.shape[1]])
            return _product(conj(rows), grad_rows, True, False)
        db = _batched(grad, a, True, flip_a) if flip_b else _batched(a, grad, not flip_a, False)
        return unbroadcast(db, b, op.inputs, core_rank=2) if broadcasts else db

    return if_wanted(op, by_a, by_b)


def _batched(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool) -> Tensor:
    return tf.raw_ops.BatchMatMulV2(x=a, y=b, adj_x=flip_a, adj_y=flip_b)


@rule("Cross")
def cross(op: Op, grad: Tensor) -> Grads:
    a, b = op.inputs
    return if_wanted(op, lambda: tf.linalg.cross(b, grad), lambda: tf.linalg.cross(grad, a))


# Within this file a term's ellipsis is one character, so that a position in it is an axis.
_DOTS = "*"


@rule("Einsum", handles_complex=True)
def einsum(op: Op, grad: Tensor) -> Grads:
    """An operand's gradient is the same einsum, with it and the result changing places."""
    equation = tf.compat.as_str(op.get_attr("equation")).replace(" ", "").replace("...", _DOTS)
    if not all(_DOTS in side for side in equation.split("->")):
        equation = equation.replace(_DOTS, "")  # it can only stand for no axes
    left, result = equation.split("->")
    operands = list(zip(left.split(","), op.inputs, strict=True))
    return [
        _by_operand(*operands[index], (result, grad), operands[:index] + operands[index + 1 :])
        if wanted(op, index)
        else None
        for index in range(len(operands))
    ]


def _by_operand(
    term: str, x: Tensor, result: tuple[str, Tensor], others: Sequence[tuple[str, Tensor]]
) -> Tensor:
    factors = [result, *((other_term, conj(other)) for other_term, other in others)]
    present = "".join(factor_term for factor_term, _ in factors)
    labels = dict.fromkeys(term.replace(_DOTS, ""))
    shared = "".join(label for label in labels if label in present)
    summed_alone = "".join(label for label in labels if label not in present)
    other_batches = tuple(_static_batch(*other) for other in others)
    stretched = stretched_axes(_static_batch(term, x), other_batches) != ()
    if not stretched and not summed_alone:
        return _einsum(factors, term)  # an index that the result repeats writes a diagonal

    shape, dots = shape_of(x), _DOTS if _DOTS in present else ""
    grad = _einsum(factors, dots + shared)
    if stretched:
        target = shape
        if term != dots + shared:
            target = joined(_batch_shape(term, shape), _sizes(shared, term, shape))
        axes, _ = tf.raw_ops.BroadcastGradientArgs(s0=target, s1=tf.shape(grad))
        grad = tf.reshape(tf.reduce_sum(grad, axes), target)
    if summed_alone:
        grad = tf.broadcast_to(grad, joined(_sizes(summed_alone, term, shape), shape_of(grad)))
    return _einsum([(summed_alone + (dots if _DOTS in term else "") + shared, grad)], term)


def _einsum(factors: Sequence[tuple[str, Tensor]], result: str) -> Tensor:
    terms, tensors = zip(*factors, strict=True)
    if terms == (result,) and len(set(result)) == len(result):
        return tensors[0]
    equation = f"{','.join(terms)}->{result}".replace(_DOTS, "...")
    return tf.raw_ops.Einsum(inputs=tensors, equation=equation)


def _batch_shape(term: str, shape: Shape) -> Shape:
    """The part of a shape that the term's ellipsis stands for."""
    if _DOTS not in term:
        return []
    before, after = term.split(_DOTS)
    return shape[len(before) : -len(after) or None]


def _static_batch(term: str, x: Tensor) -> StaticDims:
    if _DOTS not in term:
        return ()
    dims = static_dims(x)
    return None if dims is None else tuple(_batch_shape(term, dims))


def _sizes(labels: str, term: str, shape: Shape) -> Shape:
    places = map(term.index, labels)
    return [shape[place - len(term) if _DOTS in term[:place] else place] for place in places]
