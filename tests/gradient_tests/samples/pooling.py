import numpy as np
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import distinct32, normal, normal32, sample

SAME = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}
VALID = {**SAME, "padding": "VALID"}
EXPLICIT = {**SAME, "padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 0, 1, 0, 0]}
SAME_3D = {"ksize": [1, 2, 2, 2, 1], "strides": [1, 2, 1, 2, 1], "padding": "SAME"}
IMAGE, POOLED = (1, 3, 3, 2), (1, 2, 3, 2)
VOLUME, POOLED_3D = (1, 3, 2, 3, 1), (1, 2, 2, 2, 1)


def pool(op, window):
    argument = "value" if op == "AvgPool" else "input"
    return lambda x: getattr(raw, op)(**{argument: x}, **window)


def max_kernel(op, forward, window):
    return lambda x, grad: getattr(raw, op)(
        orig_input=x, orig_output=pool(forward, window)(x), grad=grad, **window
    )


SAMPLES = [
    sample("AvgPool", pool("AvgPool", SAME), normal(*IMAGE)),
    sample("AvgPool", pool("AvgPool", VALID), normal32(2, 3, 3, 1), case="valid"),
    sample("AvgPool3D", pool("AvgPool3D", SAME_3D), normal32(*VOLUME)),
    sample(
        "AvgPoolGrad",
        lambda dy: raw.AvgPoolGrad(orig_input_shape=IMAGE, grad=dy, **SAME),
        normal(*POOLED),
    ),
    sample(
        "AvgPool3DGrad",
        lambda dy: raw.AvgPool3DGrad(orig_input_shape=VOLUME, grad=dy, **SAME_3D),
        normal32(*POOLED_3D),
    ),
    sample("MaxPool", pool("MaxPool", SAME), normal(*IMAGE)),
    sample("MaxPool", pool("MaxPool", VALID), distinct32(2, 3, 3, 1), case="valid"),
    sample(
        "MaxPool",
        pool("MaxPool", EXPLICIT),
        normal(*IMAGE),
        case="explicit padding",
        xla=False,
        twice=False,
    ),
    sample(
        "MaxPool",
        pool("MaxPool", SAME),
        np.ones(IMAGE),
        case="ties",
        kink="One of the tied elements takes it all.",
    ),
    sample("MaxPool", pool("MaxPool", SAME), normal(0, 3, 3, 2), case="empty batch"),
    sample("MaxPoolV2", pool("MaxPoolV2", SAME), normal(*IMAGE)),
    sample("MaxPool3D", pool("MaxPool3D", SAME_3D), distinct32(*VOLUME)),
    sample(
        "MaxPoolGrad",
        max_kernel("MaxPoolGrad", "MaxPool", SAME),
        distinct32(*IMAGE),
        normal32(*POOLED),
    ),
    sample(
        "MaxPoolGradV2",
        max_kernel("MaxPoolGradV2", "MaxPoolV2", SAME),
        distinct32(*IMAGE),
        normal32(*POOLED),
        second_differs="TensorFlow has no rule for MaxPoolGradGradV2.",
    ),
    sample(
        "MaxPoolGradGrad",
        max_kernel("MaxPoolGradGrad", "MaxPool", SAME),
        distinct32(*IMAGE),
        normal32(*IMAGE),
    ),
    sample(
        "MaxPoolGradGradV2",
        max_kernel("MaxPoolGradGradV2", "MaxPoolV2", SAME),
        distinct32(*IMAGE),
        normal32(*IMAGE),
        differs="TensorFlow has no rule.",
    ),
    sample(
        "MaxPool3DGrad",
        max_kernel("MaxPool3DGrad", "MaxPool3D", SAME_3D),
        distinct32(*VOLUME),
        normal32(*POOLED_3D),
    ),
    sample(
        "MaxPool3DGradGrad",
        max_kernel("MaxPool3DGradGrad", "MaxPool3D", SAME_3D),
        distinct32(*VOLUME),
        normal32(*VOLUME),
    ),
]
