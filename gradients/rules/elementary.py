"""Elementary and special functions, and the backward kernels of those that have one."""

import math

import tensorflow as tf

from gradients.rules.support import Grads, Op, Tensor, if_wanted, rule, unbroadcast


@rule("Abs")
def absolute(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.sign(x)]


@rule("Sign")
def sign(op: Op, grad: Tensor) -> Grads:
    return [tf.zeros_like(grad)]


@rule("Square")
def square(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * (2 * x)]


@rule("Sqrt")
def sqrt(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.SqrtGrad(y=y, dy=grad)]


@rule("SqrtGrad")
def sqrt_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy / 2y."""
    (y, _), (dx,) = op.inputs, op.outputs
    return if_wanted(op, lambda: -grad * dx / y, lambda: tf.raw_ops.SqrtGrad(y=y, dy=grad))


@rule("Rsqrt")
def rsqrt(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.RsqrtGrad(y=y, dy=grad)]


@rule("RsqrtGrad")
def rsqrt_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes −dy · y³ / 2."""
    y, dy = op.inputs
    return if_wanted(
        op, lambda: -1.5 * grad * dy * tf.square(y), lambda: tf.raw_ops.RsqrtGrad(y=y, dy=grad)
    )


@rule("Reciprocal", "Inv")
def reciprocal(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.ReciprocalGrad(y=y, dy=grad)]


@rule("ReciprocalGrad")
def reciprocal_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes −dy · y²."""
    y, dy = op.inputs
    return if_wanted(
        op, lambda: -2 * grad * dy * y, lambda: tf.raw_ops.ReciprocalGrad(y=y, dy=grad)
    )


@rule("Exp")
def exp(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [grad * y]


@rule("Expm1")
def expm1(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.exp(x)]


@rule("Log")
def log(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad / x]


@rule("Log1p")
def log1p(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad / (1 + x)]


@rule("Sin")
def sin(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.cos(x)]


@rule("Cos")
def cos(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [-grad * tf.sin(x)]


@rule("Tan")
def tan(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [grad * (1 + tf.square(y))]


@rule("Asin")
def asin(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.math.rsqrt(1 - tf.square(x))]


@rule("Acos")
def acos(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [-grad * tf.math.rsqrt(1 - tf.square(x))]


@rule("Atan")
def atan(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad / (1 + tf.square(x))]


@rule("Sinh")
def sinh(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.cosh(x)]


@rule("Cosh")
def cosh(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.sinh(x)]


@rule("Asinh")
def asinh(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [grad / tf.cosh(y)]


@rule("Acosh")
def acosh(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [grad / tf.sinh(y)]


@rule("Atanh")
def atanh(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad / (1 - tf.square(x))]


@rule("Erf")
def erf(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * (2 / math.sqrt(math.pi)) * tf.exp(-tf.square(x))]


@rule("Erfc")
def erfc(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * (-2 / math.sqrt(math.pi)) * tf.exp(-tf.square(x))]


@rule("Erfinv")
def erfinv(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [grad * (math.sqrt(math.pi) / 2) * tf.exp(tf.square(y))]


@rule("Ndtri")
def ndtri(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [grad * math.sqrt(2 * math.pi) * tf.exp(tf.square(y) / 2)]


@rule("Lgamma")
def lgamma(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.math.digamma(x)]


@rule("Digamma")
def digamma(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.math.polygamma(tf.constant(1, x.dtype), x)]


@rule("BesselI0")
def bessel_i0(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [grad * tf.math.bessel_i1(x)]


@rule("Igamma")
def incomplete_gamma(op: Op, grad: Tensor) -> Grads:
    """It is the distribution function of a gamma variable, so its slope in x is the density."""
    a, x = op.inputs

    def density() -> Tensor:
        return tf.exp(tf.math.multiply_no_nan(tf.math.log(x), a - 1) - x - tf.math.lgamma(a))

    return if_wanted(
        op,
        lambda: unbroadcast(grad * tf.raw_ops.IgammaGradA(a=a, x=x), a, op.inputs),
        lambda: unbroadcast(grad * density(), x, op.inputs),
    )


@rule("StatelessRandomGammaV3")
def gamma_draws(op: Op, grad: Tensor) -> Grads:
    """As alpha moves, a draw keeps its quantile."""
    (*settings, alpha), (draws,) = op.inputs, op.outputs
    slopes = tf.raw_ops.RandomGammaGrad(alpha=alpha, sample=draws)
    return [*(None for _ in settings), unbroadcast(grad * slopes, alpha, (alpha, draws))]
