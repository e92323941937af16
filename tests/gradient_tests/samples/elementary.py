import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import between, normal, positive, sample


def unary(op):
    return lambda x: getattr(raw, op)(x=x)


def backward_kernel(op):
    return lambda y, dy: getattr(raw, op)(y=y, dy=dy)


ANYWHERE = "Abs Sign Square Exp Expm1 Sin Cos Atan Sinh Cosh Asinh Erf Erfc BesselI0"
ABOVE_ZERO = "Sqrt Rsqrt Reciprocal Inv Log Log1p Lgamma Digamma"
WITHIN_ONE = "Tan Asin Acos Atanh Erfinv"

SAMPLES = [
    *(sample(op, unary(op), normal(2, 3)) for op in ANYWHERE.split()),
    *(sample(op, unary(op), positive(2, 3)) for op in ABOVE_ZERO.split()),
    *(sample(op, unary(op), between(-0.8, 0.8, 2, 3)) for op in WITHIN_ONE.split()),
    *(
        sample(op, backward_kernel(op), positive(3), normal(3))
        for op in ("SqrtGrad", "RsqrtGrad", "ReciprocalGrad")
    ),
    sample("Acosh", tf.acosh, between(1.2, 3, 2, 3)),
    sample("Ndtri", tf.math.ndtri, between(0.1, 0.9, 2, 3)),
    sample("Abs", tf.abs, [0.0, -1.0], case="at zero", second_kink="The slope jumps at zero."),
    sample("Exp", tf.exp, normal(0, 3), case="empty"),
    sample("Igamma", tf.math.igamma, positive(2, 1), positive(3), twice=False, slow=True),
]
