import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import NO_RULE, normal, normal32, sample

GRIDS = {
    "": {},
    "half pixel": {"half_pixel_centers": True},
    "aligned corners": {"align_corners": True},
}
IMAGE, SIZE = (1, 3, 4, 1), (5, 3)
NO_SECOND = "TensorFlow cannot differentiate a resize's backward kernel."
WARP = {"scale": [1.5, 0.8], "translation": [0.3, -0.2], "kernel_type": "lanczos3"}


def resize(op, grid):
    return lambda x: getattr(raw, op)(images=x, size=SIZE, **grid)


def backward_kernel(op, **settings):
    return lambda dy: getattr(raw, op)(grads=dy, original_image=tf.zeros(IMAGE), **settings)


SAMPLES = [
    *(
        sample(
            op,
            resize(op, grid),
            normal32(*IMAGE),
            case=case,
            second_differs=NO_SECOND,
            xla=op == "ResizeBilinear",
        )
        for op in ("ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic")
        for case, grid in GRIDS.items()
    ),
    sample(
        "ResizeNearestNeighbor",
        resize("ResizeNearestNeighbor", {}),
        normal(*IMAGE),
        case="float64",
        second_differs=NO_SECOND,
        xla=False,
    ),
    sample(
        "ResizeBilinear",
        resize("ResizeBilinear", {}),
        normal(*IMAGE),
        case="float64",
        second_differs=NO_SECOND,
    ),
    sample(
        "ResizeBicubic",
        resize("ResizeBicubic", {}),
        normal(*IMAGE, dtype=np.float16),
        case="half",
        differs="TensorFlow gives 16-bit images no gradient.",
        xla=False,
    ),
    sample(
        "ScaleAndTranslate",
        resize("ScaleAndTranslate", WARP),
        normal32(*IMAGE),
        second_differs=NO_SECOND,
        xla=False,
    ),
    sample(
        "ResizeNearestNeighborGrad",
        lambda dy: raw.ResizeNearestNeighborGrad(grads=dy, size=IMAGE[1:3]),
        normal(1, *SIZE, 1),
        differs=NO_SECOND,
        xla=False,
    ),
    sample(
        "ResizeBilinearGrad",
        backward_kernel("ResizeBilinearGrad"),
        normal32(1, *SIZE, 1),
        differs=NO_SECOND,
    ),
    sample(
        "ResizeBicubicGrad",
        backward_kernel("ResizeBicubicGrad"),
        normal32(1, *SIZE, 1),
        differs=NO_SECOND,
        xla=False,
    ),
    sample(
        "ScaleAndTranslateGrad",
        backward_kernel("ScaleAndTranslateGrad", **WARP),
        normal32(1, *SIZE, 1),
        differs=NO_SECOND,
        xla=False,
    ),
    *(
        sample(
            "ResizeArea",
            resize("ResizeArea", GRIDS[case]),
            normal32(*IMAGE),
            case=case,
            differs=NO_RULE,
            xla=False,
            slow=True,
        )
        for case in ("", "aligned corners")
    ),
]
