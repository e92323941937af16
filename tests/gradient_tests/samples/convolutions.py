from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import (
    normal,
    normal32,
    sample,
    sized,
)


def window(strides=(1, 1), padding="VALID", dilations=(1, 1), layout="NHWC"):
    def around(middle, edge):
        return [edge, edge, *middle] if layout.startswith("NC") else [edge, *middle, edge]

    settings = {
        "strides": around(strides, 1),
        "dilations": around(dilations, 1),
        "data_format": layout,
    }
    if isinstance(padding, str):
        return {**settings, "padding": padding}
    return {
        **settings,
        "padding": "EXPLICIT",
        "explicit_paddings": np.ravel(around(padding, (0, 0))).tolist(),
    }


def forward(op, settings):
    return lambda x, kernel: getattr(raw, op)(input=x, filter=kernel, **settings)


def by_input(op, shape, settings):
    return lambda kernel, dy: getattr(raw, op)(
        input_sizes=shape, filter=kernel, out_backprop=dy, **settings
    )


def by_filter(op, shape, settings):
    return lambda x, dy: getattr(raw, op)(input=x, filter_sizes=shape, out_backprop=dy, **settings)


def dilated_by_reshaping(x, kernel):
    """Without oneDNN, TensorFlow cannot differentiate a dilated Conv2D on the CPU."""
    return tf.nn.convolution(x, kernel, dilations=(2, 1))


def bias_add(layout):
    return lambda x, bias: raw.BiasAdd(value=x, bias=bias, data_format=layout)


IMAGE, KERNEL = (1, 4, 3, 2), (2, 2, 2, 2)
VOLUME, CUBE = (1, 3, 2, 3, 1), (2, 2, 2, 1, 2)
STRIDED = window((2, 2), "SAME")
EXPLICIT = window(padding=((1, 0), (0, 2)))
DILATED = window(dilations=(2, 1))
STRIDED_3D = window((2, 1, 2), "SAME", (1, 1, 1), "NDHWC")
DEPTHWISE = "DepthwiseConv2dNative"

SAMPLES = [
    sample("Conv2D", forward("Conv2D", window()), normal(2, 3, 3, 2), normal(*KERNEL)),
    sample("Conv2D", forward("Conv2D", STRIDED), normal(*IMAGE), normal(*KERNEL), case="strided"),
    sample(
        "Conv2D", forward("Conv2D", STRIDED), normal32(*IMAGE), normal32(*KERNEL), case="float32"
    ),
    sample(
        "Conv2D",
        forward("Conv2D", EXPLICIT),
        normal(*IMAGE),
        normal(*KERNEL),
        case="explicit padding",
    ),
    sample(
        "Conv2D",
        forward("Conv2D", DILATED),
        normal(*IMAGE),
        normal(*KERNEL),
        case="dilated",
        stock_f=dilated_by_reshaping,
    ),
    sample(
        "Conv2D",
        forward("Conv2D", DILATED),
        normal32(*IMAGE),
        normal32(*KERNEL),
        case="dilated float32",
        stock_f=dilated_by_reshaping,
    ),
    sample(
        "Conv2D SpaceToBatchND BatchToSpaceND",
        sized(
            partial(tf.nn.convolution, dilations=2, padding="SAME"), (None, None, None, 2), KERNEL
        ),
        normal(*IMAGE),
        normal(*KERNEL),
        case="dilated as Keras does it",
    ),
    sample(
        "Conv2D",
        forward("Conv2D", window()),
        normal(0, 3, 3, 2),
        normal(*KERNEL),
        case="empty batch",
    ),
    sample(
        "Conv2DBackpropInput",
        by_input("Conv2DBackpropInput", IMAGE, STRIDED),
        normal(*KERNEL),
        normal(1, 2, 2, 2),
    ),
    sample(
        "Conv2DBackpropInput",
        by_input("Conv2DBackpropInput", IMAGE, EXPLICIT),
        normal(*KERNEL),
        normal(1, 4, 4, 2),
        case="explicit padding",
    ),
    sample(
        "Conv2DBackpropFilter",
        by_filter("Conv2DBackpropFilter", KERNEL, STRIDED),
        normal(*IMAGE),
        normal(1, 2, 2, 2),
    ),
    sample("Conv3D", forward("Conv3D", STRIDED_3D), normal(*VOLUME), normal(*CUBE)),
    sample(
        "Conv3DBackpropInputV2",
        by_input("Conv3DBackpropInputV2", VOLUME, STRIDED_3D),
        normal(*CUBE),
        normal(1, 2, 2, 2, 2),
    ),
    sample(
        "Conv3DBackpropFilterV2",
        by_filter("Conv3DBackpropFilterV2", CUBE, STRIDED_3D),
        normal(*VOLUME),
        normal(1, 2, 2, 2, 2),
    ),
    sample(DEPTHWISE, forward(DEPTHWISE, STRIDED), normal(*IMAGE), normal(*KERNEL)),
    sample(
        DEPTHWISE,
        forward(DEPTHWISE, EXPLICIT),
        normal(*IMAGE),
        normal(*KERNEL),
        case="explicit padding",
    ),
    sample(
        f"{DEPTHWISE}BackpropInput",
        by_input(f"{DEPTHWISE}BackpropInput", IMAGE, STRIDED),
        normal(*KERNEL),
        normal(1, 2, 2, 4),
    ),
    sample(
        f"{DEPTHWISE}BackpropFilter",
        by_filter(f"{DEPTHWISE}BackpropFilter", KERNEL, STRIDED),
        normal(*IMAGE),
        normal(1, 2, 2, 4),
    ),
    sample(
        "Dilation2D",
        forward("Dilation2D", {"strides": [1] * 4, "rates": [1, 2, 1, 1], "padding": "SAME"}),
        normal(*IMAGE),
        normal(2, 2, 2),
        twice=False,
        xla=False,
    ),
    sample("BiasAdd", bias_add("NHWC"), normal(2, 3), normal(3)),
    sample("BiasAdd", bias_add("NHWC"), normal(0, 2, 3), normal(3), case="empty"),
    sample("BiasAdd", bias_add("NCHW"), normal(2, 3, 2, 1), normal(3), case="NCHW"),
    sample("BiasAddGrad", lambda dy: raw.BiasAddGrad(out_backprop=dy), normal(2, 2, 3)),
    sample(
        "BiasAddGrad",
        lambda dy: raw.BiasAddGrad(out_backprop=dy, data_format="NCHW"),
        normal(2, 3, 2, 1),
        case="NCHW",
    ),
]
