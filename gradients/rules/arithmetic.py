"""Elementwise ops of several operands, which broadcast."""

from typing import Any

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    conj,
    if_wanted,
    masked,
    rule,
    unbroadcast,
)


@rule("Add", "AddV2", handles_complex=True, handles_sparse=True)
def add(op: Op, grad: Any) -> Grads:
    x, y = op.inputs
    return if_wanted(
        op,
        lambda: unbroadcast(grad, x, op.inputs),
        lambda: unbroadcast(grad, y, op.inputs),
    )


@rule("AddN", handles_complex=True, handles_sparse=True)
def add_n(op: Op, grad: Any) -> Grads:
    return [grad] * len(op.inputs)


@rule("Sub", handles_complex=True, handles_sparse=True)
def subtract(op: Op, grad: Any) -> Grads:
    x, y = op.inputs
    return if_wanted(
        op,
        lambda: unbroadcast(grad, x, op.inputs),
        lambda: -unbroadcast(grad, y, op.inputs),
    )


@rule("Neg", handles_complex=True, handles_sparse=True)
def negative(op: Op, grad: Any) -> Grads:
    return [-grad]


@rule("Mul", handles_complex=True)
def multiply(op: Op, grad: Tensor) -> Grads:
    x, y = op.inputs
    return if_wanted(
        op,
        lambda: unbroadcast(tf.raw_ops.Mul(x=grad, y=conj(y)), x, op.inputs),
        lambda: unbroadcast(tf.raw_ops.Mul(x=grad, y=conj(x)), y, op.inputs),
    )


@rule("MulNoNan")
def multiply_no_nan(op: Op, grad: Tensor) -> Grads:
    x, y = op.inputs
    return if_wanted(
        op,
        lambda: unbroadcast(tf.raw_ops.MulNoNan(x=grad, y=y), x, op.inputs),
        lambda: unbroadcast(tf.raw_ops.MulNoNan(x=x, y=grad), y, op.inputs),
    )


@rule("RealDiv", "Div", handles_complex=True)
def divide(op: Op, grad: Tensor) -> Grads:
    (x, y), (quotient,) = op.inputs, op.outputs
    divisor = conj(y)
    return if_wanted(
        op,
        lambda: unbroadcast(tf.raw_ops.RealDiv(x=grad, y=divisor), x, op.inputs),
        lambda: tf.raw_ops.RealDiv(x=unbroadcast(grad * conj(quotient), y, op.inputs), y=-divisor),
    )


@rule("DivNoNan")
def divide_no_nan(op: Op, grad: Tensor) -> Grads:
    (x, y), (quotient,) = op.inputs, op.outputs
    return if_wanted(
        op,
        lambda: unbroadcast(tf.raw_ops.DivNoNan(x=grad, y=y), x, op.inputs),
        lambda: tf.raw_ops.DivNoNan(x=unbroadcast(grad * quotient, y, op.inputs), y=-y),
    )


@rule("FloorMod")
def floor_mod(op: Op, grad: Tensor) -> Grads:
    x, y = op.inputs
    return if_wanted(
        op,
        lambda: unbroadcast(grad, x, op.inputs),
        lambda: -unbroadcast(grad * (x // y), y, op.inputs),
    )


@rule("TruncateMod")
def truncated_mod(op: Op, grad: Tensor) -> Grads:
    (x, y), (remainder,) = op.inputs, op.outputs
    return if_wanted(
        op,
        lambda: unbroadcast(grad, x, op.inputs),
        lambda: -unbroadcast(grad * tf.round((x - remainder) / y), y, op.inputs),
    )


@rule("Pow")
def power(op: Op, grad: Tensor) -> Grads:
    (x, y), (result,) = op.inputs, op.outputs

    def by_base() -> Tensor:
        base, exponents = x, tf.get_static_value(y)
        if exponents is None or not exponents.all():
            # x⁰ is constant, but at x = 0 the formula would give 0 · ∞.
            base = tf.where(tf.equal(x, 0) & tf.equal(y, 0), tf.constant(1, x.dtype), x)
        return unbroadcast(grad * y * base ** (y - 1), x, op.inputs)

    def by_exponent() -> Tensor:
        # 0ʸ is flat in y, and a negative base has no real power nearby: both get log 1.
        log_x = tf.math.log(tf.where(x > 0, x, tf.constant(1, x.dtype)))
        return unbroadcast(grad * result * log_x, y, op.inputs)

    return if_wanted(op, by_base, by_exponent)


@rule("SquaredDifference")
def squared_difference(op: Op, grad: Tensor) -> Grads:
    x, y = op.inputs
    slope = 2 * grad * (x - y)
    return if_wanted(
        op,
        lambda: unbroadcast(slope, x, op.inputs),
        lambda: -unbroadcast(slope, y, op.inputs),
    )


@rule("Atan2")
def atan2(op: Op, grad: Tensor) -> Grads:
    y, x = op.inputs
    scaled = grad / (tf.square(x) + tf.square(y))
    return if_wanted(
        op,
        lambda: unbroadcast(scaled * x, y, op.inputs),
        lambda: -unbroadcast(scaled * y, x, op.inputs),
    )


@rule("NextAfter")
def next_after(op: Op, grad: Tensor) -> Grads:
    """The result is `x` but for its last bit, and `target` only chooses the direction."""
    x, target = op.inputs
    return if_wanted(op, lambda: unbroadcast(grad, x, op.inputs), lambda: tf.zeros_like(target))


@rule("Maximum")
def maximum(op: Op, grad: Tensor) -> Grads:
    """A tie goes to the first operand."""
    x, y = op.inputs
    return _to_chosen(op, grad, tf.raw_ops.GreaterEqual(x=x, y=y))


@rule("Minimum")
def minimum(op: Op, grad: Tensor) -> Grads:
    """A tie goes to the first operand."""
    x, y = op.inputs
    return _to_chosen(op, grad, tf.raw_ops.LessEqual(x=x, y=y))


def _to_chosen(op: Op, grad: Tensor, chose_first: Tensor) -> Grads:
    x, y = op.inputs
    return if_wanted(
        op,
        lambda: unbroadcast(masked(chose_first, grad), x, op.inputs),
        lambda: unbroadcast(_unless(chose_first, grad), y, op.inputs),
    )


@rule("SelectV2", handles_complex=True)
def where(op: Op, grad: Tensor) -> Grads:
    condition, x, y = op.inputs
    return if_wanted(
        op,
        None,
        lambda: unbroadcast(masked(condition, grad), x, op.inputs),
        lambda: unbroadcast(_unless(condition, grad), y, op.inputs),
    )


@rule("Select", handles_complex=True)
def select(op: Op, grad: Tensor) -> Grads:
    """The branches have one shape, and a vector of conditions picks whole rows."""
    (condition, _, _), zeros = op.inputs, tf.zeros_like(grad)
    return if_wanted(
        op,
        None,
        lambda: tf.raw_ops.Select(condition=condition, x=grad, y=zeros),
        lambda: tf.raw_ops.Select(condition=condition, x=zeros, y=grad),
    )


@rule("ClipByValue")
def clip(op: Op, grad: Tensor) -> Grads:
    x, low, high = op.inputs
    below, above = x < low, x > high
    return if_wanted(
        op,
        lambda: _unless(below | above, grad),
        lambda: unbroadcast(masked(below, grad), low, op.inputs),
        lambda: unbroadcast(masked(above, grad), high, op.inputs),
    )


def _unless(condition: Tensor, x: Tensor) -> Tensor:
    return tf.raw_ops.SelectV2(condition=condition, t=tf.constant(0, x.dtype), e=x)
