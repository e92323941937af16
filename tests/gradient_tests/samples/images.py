from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import NO_RULE, between, normal, normal32, sample

slow = partial(sample, slow=True)


def patches(strides, rates, padding):
    return lambda x: tf.image.extract_patches(
        x, [1, 2, 3, 1], [1, *strides, 1], [1, *rates, 1], padding
    )


def warp(fill_mode, interpolation, transforms):
    def f(images, transforms, fill):
        return raw.ImageProjectiveTransformV3(
            images=images,
            transforms=transforms,
            output_shape=[3, 3],
            fill_value=fill,
            interpolation=interpolation,
            fill_mode=fill_mode,
        )

    return slow(
        "ImageProjectiveTransformV3",
        f,
        between(0, 1, 2, 3, 4, 1, dtype=np.float32),
        np.float32(transforms),
        normal32(),
        case=f"{fill_mode} {interpolation}".lower(),
        differs="TensorFlow warps the gradient back, which is not the adjoint.",
        xla=False,
    )


# They reach past every edge, and land on no whole or half pixel, where the slope jumps.
TRANSFORMS = [
    [2.1, 0.02, -0.83, 0.03, 2.05, -0.76, 0.002, -0.003],
    [-1.04, 3.03, -2.28, 1.02, -0.04, 0.24, -0.003, 0.001],
]
HUES = (np.arange(6) + np.linspace(0.2, 0.8, 6)) / 6
HSV = np.stack([HUES, np.linspace(0.3, 0.9, 6), np.linspace(0.9, 0.4, 6)], 1)
RGB = [
    [0.9, 0.5, 0.1],
    [0.4, 0.8, 0.3],
    [0.1, 0.7, 0.2],
    [0.2, 0.5, 0.6],
    [0.6, 0.3, 0.9],
    [0.8, 0.1, 0.4],
]

SAMPLES = [
    slow("ExtractImagePatches", patches((1, 1), (1, 1), "VALID"), normal(2, 3, 4, 2)),
    slow("ExtractImagePatches", patches((2, 1), (1, 2), "SAME"), normal(1, 3, 4, 2), case="padded"),
    *(warp(mode, "BILINEAR", TRANSFORMS) for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")),
    warp("CONSTANT", "NEAREST", TRANSFORMS[:1]),
    slow("RGBToHSV", lambda x: raw.RGBToHSV(images=x), RGB),
    slow("HSVToRGB", lambda x: raw.HSVToRGB(images=x), HSV, differs=NO_RULE),
]
