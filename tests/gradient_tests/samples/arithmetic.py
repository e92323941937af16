import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import NO_RULE, normal, positive, sample


def binary(op):
    return lambda x, y: getattr(raw, op)(x=x, y=y)


BROADCASTS = {
    "equal shapes": ((2, 3), (2, 3)),
    "row": ((2, 3), (3,)),
    "scalar": ((), (2, 3)),
    "batch of one": ((1, 3), (2, 3)),
    "column": ((2, 3), (2, 1)),
    "empty": ((0, 3), (1, 3)),
}
BINARY = """Add AddV2 Sub Mul MulNoNan RealDiv Div DivNoNan FloorMod Pow SquaredDifference Atan2
    Maximum Minimum"""
TIE = "At a tie the slope differs on the two sides."

SAMPLES = [
    *(sample(op, binary(op), positive(2, 1, 3), positive(2, 1)) for op in BINARY.split()),
    *(
        sample("Mul", tf.multiply, normal(*x), normal(*y), case=case)
        for case, (x, y) in BROADCASTS.items()
    ),
    *(
        sample(op, binary(op), normal(3, 2), normal(3, 2), case="equal shapes")
        for op in ("AddV2", "Sub")
    ),
    sample("Mul", lambda x: x * x, normal(2, 3), case="by itself"),
    sample("RealDiv", tf.realdiv, normal(2, 3), positive(), case="by a scalar"),
    sample("Neg", tf.negative, normal(2, 3)),
    sample("AddN", lambda x, y: tf.add_n([x, y, x]), normal(2, 3), normal(2, 3)),
    sample(
        "DivNoNan",
        lambda x, y: tf.math.divide_no_nan(x, y * [1, 0]),
        normal(2),
        positive(2),
        case="by zero",
    ),
    sample("FloorMod", tf.math.floormod, [-2.3, 2.3, -0.4], [0.7, -0.7, -1.5], case="negative"),
    sample("Pow", lambda x: x**2, [0.0, -1.5, 2.0], case="square at zero"),
    sample("Pow", lambda x: x ** np.array([3.0, 2.0]), [-1.5, 0.0], case="negative base"),
    sample("Pow", lambda y: tf.pow(np.array([0.0, 2.0]), y), [2.5, 1.5], case="zero base"),
    sample(
        "Pow",
        lambda x: x ** np.arange(3.0),
        [0.0],
        case="zero to the zero",
        differs="TensorFlow gives NaN for the slope of the constant x⁰ at zero.",
    ),
    sample("Maximum", tf.maximum, [1.0, 2.0, 3.0], [1.0, 2.0, 4.0], case="tie", kink=TIE),
    sample("Minimum", tf.minimum, [1.0, 2.0, 3.0], [1.0, 2.0, 4.0], case="tie", kink=TIE),
    sample("Maximum", lambda x: tf.maximum(x, x), normal(3), case="with itself"),
    sample("SelectV2", tf.where, [[True], [False]], normal(3), normal(2, 1, 1)),
    sample("SelectV2", tf.where, [True, False, True], normal(), normal(3), case="scalar"),
    sample("Select", tf.compat.v1.where, [True, False, True], normal(3), normal(3)),
    sample("Select", tf.compat.v1.where, [True, False], normal(2, 3), normal(2, 3), case="rows"),
    sample(
        "ClipByValue",
        lambda x, low, high: raw.ClipByValue(t=x, clip_value_min=low, clip_value_max=high),
        [-2.0, 0.1, 0.3, 2.0, 3.0],
        -1.0,
        1.0,
    ),
    sample("NextAfter", tf.math.nextafter, normal(2, 1), normal(3), slow=True),
    sample("TruncateMod", tf.truncatemod, [[5.3], [-4.1]], [1.5, -2.5], differs=NO_RULE, slow=True),
]
