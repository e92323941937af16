from functools import partial

import numpy as np
import tensorflow as tf

from tests.gradient_tests.samples.sample import (
    ints,
    normal,
    sample,
)

REDUCTIONS = {
    "Sum": tf.reduce_sum,
    "Mean": tf.reduce_mean,
    "Max": tf.reduce_max,
    "Prod": tf.reduce_prod,
}
AXES = {
    "all axes": {},
    "leading axis": {"axis": 0},
    "negative axes": {"axis": [-1, 0]},
    "kept axis": {"axis": 1, "keepdims": True},
}
TIES = [[1.0, 3.0, 3.0], [-2.0, -2.0, 0.5]]
ZEROS = [[2.0, 0.0, 3.0, 0.5], [1.5, 0.0, 0.0, 2.0], [1.0, 2.0, 3.0, -1.0]]
TWO_ZEROS = "TensorFlow loses the second derivative by two zeros of one line."
SCANS = {
    "": {"axis": 1},
    "exclusive": {"axis": -1, "exclusive": True},
    "reversed": {"axis": -1, "reverse": True},
    "exclusive reversed": {"axis": 1, "exclusive": True, "reverse": True},
}

SAMPLES = [
    *(
        sample(op, partial(f, **axes), normal(2, 3, 2), case=case)
        for op, f in REDUCTIONS.items()
        for case, axes in AXES.items()
    ),
    *(
        sample(op, f, normal(2, 3, 2), ints([-1, 0]), case="axes given at run time")
        for op, f in REDUCTIONS.items()
    ),
    *(sample(op, partial(REDUCTIONS[op], axis=1), normal(0, 3), case="empty") for op in REDUCTIONS),
    sample("Sum", partial(tf.reduce_sum, axis=[]), normal(2, 3), case="no axes"),
    sample("Sum", partial(tf.reduce_sum, axis=1), normal(2, 0), case="empty axis"),
    sample("Mean", tf.reduce_mean, normal(), case="scalar"),
    sample("Mean", partial(tf.reduce_mean, axis=1), normal(2, 3, dtype=np.float16), case="half"),
    sample("Min", partial(tf.reduce_min, axis=-2), normal(2, 3, 2)),
    *(
        sample(op, partial(f, axis=1), TIES, case="ties", second_kink="Any step breaks the tie.")
        for op, f in (("Max", tf.reduce_max), ("Min", tf.reduce_min))
    ),
    sample("Prod", partial(tf.reduce_prod, axis=1), ZEROS, case="zeros"),
    sample("EuclideanNorm", partial(tf.math.reduce_euclidean_norm, axis=-1), normal(2, 3)),
    sample("L2Loss", tf.nn.l2_loss, normal(2, 3)),
    *(
        sample("Cumsum", partial(tf.cumsum, **scan), normal(2, 3), case=case)
        for case, scan in SCANS.items()
    ),
    sample("Cumprod", tf.math.cumprod, normal(3, 2)),
    *(
        sample(
            "Cumprod",
            partial(tf.math.cumprod, **scan),
            ZEROS,
            case=f"zeros {case}",
            second_differs=TWO_ZEROS,
        )
        for case, scan in SCANS.items()
    ),
]
