from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import (
    normal,
    normal32,
    sample,
)

V3 = "FusedBatchNormV3"
NONE = np.zeros(0, np.float32)
MEAN, VARIANCE = np.float32([0.3, -0.2]), np.float32([0.8, 1.4])
SHAPES = {
    "NHWC": (2, 3, 1, 2),
    "NCHW": (2, 2, 3, 1),
    "NDHWC": (2, 1, 3, 1, 2),
    "NCDHW": (2, 2, 1, 3, 1),
}
THIRD = "TensorFlow's third derivative of the normalization fails finite differences."
STATISTICS = "TensorFlow drops the gradients of the statistics that go in and come out."


def normalize(op, x, scale, offset, mean, variance, **settings):
    return getattr(raw, op)(
        x=x, scale=scale, offset=offset, mean=mean, variance=variance, epsilon=1e-2, **settings
    )


def batch_norm(op, layout, training, dtype=np.float32):
    def f(x, scale, offset):
        given = (NONE, NONE) if training else (MEAN, VARIANCE)
        return normalize(op, x, scale, offset, *given, data_format=layout, is_training=training)[0]

    case = f"{layout} {'training' if training else 'inference'} {np.dtype(dtype).name}"
    return sample(op, f, normal(*SHAPES[layout], dtype=dtype), normal32(2), normal32(2), case=case)


def with_statistics(case, **settings):
    return sample(
        V3,
        lambda *inputs: normalize(V3, *inputs, **settings)[:3],
        normal32(2, 2, 1, 2),
        normal32(2),
        normal32(2),
        MEAN,
        VARIANCE,
        case=case,
        differs=STATISTICS,
    )


def layer_norm(x):
    rows = tf.shape(x)[:1]
    folded = tf.reshape(x, [1, rows[0], tf.shape(x)[1], 1])
    return normalize(V3, folded, tf.ones(rows), tf.zeros(rows), NONE, NONE, data_format="NCHW")[0]


def backward_kernel(forward, training):
    op = forward.replace("Norm", "NormGrad")

    def f(dy, x, scale):
        given = (NONE, NONE) if training else (MEAN, VARIANCE)
        saved = normalize(forward, x, scale, scale, *given, is_training=training)[3:]
        saved = saved if training else (*given, *saved[2:])
        spaces = {f"reserve_space_{n}": space for n, space in enumerate(saved, 1)}
        return getattr(raw, op)(
            y_backprop=dy, x=x, scale=scale, epsilon=1e-2, is_training=training, **spaces
        )[:3]

    shape = SHAPES["NHWC"]
    return sample(
        op,
        f,
        normal32(*shape),
        normal32(*shape),
        normal32(2),
        case="training" if training else "inference",
        second_differs=THIRD if training else "",
    )


VERSIONS = ("FusedBatchNorm", "FusedBatchNormV2", V3)

SAMPLES = [
    *(batch_norm(V3, layout, training) for layout in SHAPES for training in (True, False)),
    *(batch_norm(op, "NHWC", training) for op in VERSIONS[:2] for training in (True, False)),
    *(
        batch_norm(V3, layout, training, dtype)
        for dtype in (np.float16, tf.bfloat16.as_numpy_dtype)
        for layout, training in (("NHWC", True), ("NHWC", False), ("NCHW", False))
    ),
    with_statistics("batch statistics"),
    with_statistics("moving statistics", exponential_avg_factor=0.25, data_format="NCHW"),
    with_statistics("given statistics", is_training=False),
    with_statistics("given statistics NCHW", is_training=False, data_format="NCHW"),
    sample(V3, layer_norm, normal32(3, 4), case="as layer norm"),
    sample(V3, layer_norm, normal32(3, 1), case="as layer norm of one column"),
    sample(V3, layer_norm, normal32(0, 4), case="as layer norm of no rows"),
    *(backward_kernel(op, training=True) for op in VERSIONS),
    backward_kernel(V3, training=False),
    sample(
        "LRN",
        partial(tf.nn.local_response_normalization, depth_radius=1, alpha=0.5),
        normal32(1, 2, 1, 4),
        twice=False,
    ),
]
