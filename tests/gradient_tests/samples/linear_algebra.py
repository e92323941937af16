from functools import partial

import tensorflow as tf

from tests.gradient_tests.samples.sample import (
    invertible,
    normal,
    sample,
    sized,
)

BAND = {"k": (-1, 1), "align": "LEFT_RIGHT"}
PADDING = "TensorFlow gives the padding value no gradient."

SAMPLES = [
    sample("Diag", tf.linalg.tensor_diag, normal(3)),
    sample("DiagPart", tf.linalg.tensor_diag_part, normal(3, 3)),
    sample("MatrixDiagV3", tf.linalg.diag, normal(2, 3)),
    sample(
        "MatrixDiagV3",
        sized(partial(tf.linalg.diag, k=1, num_rows=2, num_cols=4), [2]),
        normal(2),
        case="off centre",
    ),
    sample(
        "MatrixDiagV3",
        sized(lambda x, value: tf.linalg.diag(x, padding_value=value, **BAND), (3, 3), ()),
        normal(3, 3),
        normal(),
        case="band and padding",
        differs=PADDING,
    ),
    sample("MatrixDiagPartV3", tf.linalg.diag_part, normal(2, 2, 3)),
    sample(
        "MatrixDiagPartV3",
        lambda x, value: tf.linalg.diag_part(x, padding_value=value, **BAND),
        normal(3, 4),
        normal(),
        case="band and padding",
        differs=PADDING,
    ),
    sample("MatrixSetDiagV3", tf.linalg.set_diag, normal(2, 2, 3), normal(2, 2)),
    sample(
        "MatrixSetDiagV3",
        sized(partial(tf.linalg.set_diag, **BAND), (3, 4), (3, 3)),
        normal(3, 4),
        normal(3, 3),
        case="band",
    ),
    sample("MatrixBandPart", lambda x: tf.linalg.band_part(x, 1, 0), normal(2, 3, 3)),
    sample("MatrixInverse", tf.linalg.inv, invertible(2, 3, 3)),
    sample("MatrixInverse", partial(tf.linalg.inv, adjoint=True), invertible(3, 3), case="adjoint"),
    sample("MatrixDeterminant", tf.linalg.det, invertible(2, 3, 3)),
    sample("LogMatrixDeterminant", lambda x: tf.linalg.slogdet(-x), invertible(2, 3, 3)),
    sample("MatrixSolve", tf.linalg.solve, invertible(2, 2, 2), normal(2, 2, 3)),
    sample(
        "MatrixSolve",
        partial(tf.linalg.solve, adjoint=True),
        invertible(3, 3),
        normal(3, 2),
        case="adjoint",
    ),
    sample(
        "MatrixTriangularSolve",
        tf.linalg.triangular_solve,
        invertible(2, 1, 2, 2),
        normal(2, 2, 3),
        case="broadcast",
    ),
    sample(
        "MatrixTriangularSolve",
        partial(tf.linalg.triangular_solve, lower=False, adjoint=True),
        invertible(3, 3),
        normal(3, 2),
        case="upper adjoint",
    ),
]
