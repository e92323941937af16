import numpy as np
import tensorflow as tf
from keras import ops
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import NO_RULE, ints, normal, sample


def concat(axis):
    return lambda *parts: tf.concat(parts, axis)


def assign_slice(x, value):
    return raw.TensorStridedSliceUpdate(
        input=x, begin=[0, 3], end=[2, 0], strides=[1, -2], value=value
    )


PADDINGS = [[1, 0], [2, 1]]

SAMPLES = [
    sample("ConcatV2", concat(0), normal(1, 3), normal(2, 3), normal(1, 3)),
    sample("ConcatV2", concat(-1), normal(2, 1), normal(2, 3), case="negative axis"),
    sample("ConcatV2", concat(1), normal(2, 0), normal(2, 3), case="empty part"),
    sample(
        "ConcatV2",
        lambda x: tf.concat([np.ones((2, 1)), x], -1),
        normal(2, 3),
        case="constant part",
        complex_too=False,
    ),
    sample(
        "ConcatV2",
        lambda x, y, axis: tf.concat([x, y], axis),
        normal(2, 1),
        normal(2, 3),
        ints(-1),
        case="axis given at run time",
    ),
    sample("Split", lambda x: tf.split(x, 2, -1), normal(2, 4)),
    sample("Split", lambda x: tf.split(x, 3)[1], normal(3, 2), case="unused outputs"),
    sample("SplitV", lambda x: tf.split(x, [1, -1, 0], -1), normal(2, 4)),
    sample("Pack", lambda x, y: tf.stack([x, y, x], -2), normal(2, 3), normal(2, 3)),
    sample("Unpack", lambda x: tf.unstack(x, 3, -1)[1:], normal(2, 3)),
    sample("Slice", lambda x: tf.slice(x, [1, 1], [-1, 2]), normal(3, 4)),
    sample(
        "Slice",
        tf.slice,
        normal(3, 4),
        np.array([0, 2]),
        np.array([2, -1]),
        case="place given at run time",
    ),
    sample("Slice", lambda x: tf.slice(x, [1, 1], [0, 2]), normal(3, 4), case="empty"),
    sample("StridedSlice", lambda x: x[1:, ::2], normal(3, 4)),
    sample("StridedSlice", lambda x: x[::-1, -1:0:-2], normal(3, 4), case="negative strides"),
    sample("StridedSlice", lambda x: x[None, ..., -1], normal(2, 3, 2), case="masks"),
    sample("StridedSlice", lambda x, i: x[i], normal(3, 2), np.int64(1), case="int64 index"),
    sample("StridedSlice", lambda x: x[2:1], normal(3, 2), case="empty"),
    sample(
        "StridedSliceGrad",
        lambda dy: raw.StridedSliceGrad(
            shape=[3, 4], begin=[1, 3], end=[3, 0], strides=[1, -2], dy=dy
        ),
        normal(2, 2),
    ),
    sample("TensorStridedSliceUpdate", assign_slice, normal(3, 4), normal(2, 2), xla=False),
    sample(
        "TensorStridedSliceUpdate",
        assign_slice,
        normal(3, 4),
        normal(2),
        case="broadcast value",
        xla=False,
    ),
    sample("Pad", lambda x: tf.pad(x, PADDINGS), normal(2, 3)),
    sample("Pad", tf.pad, normal(2, 3), np.array(PADDINGS), case="paddings given at run time"),
    sample("Pad", lambda x: tf.pad(x, PADDINGS), normal(0, 3), case="empty"),
    sample("PadV2", lambda x: tf.pad(x, PADDINGS, constant_values=2), normal(2, 3)),
    sample(
        "PadV2",
        lambda x, value: tf.pad(x, PADDINGS, constant_values=value),
        normal(2, 3),
        normal(),
        case="learned value",
        differs="TensorFlow gives the padding value no gradient.",
    ),
    sample("MirrorPad", lambda x: tf.pad(x, PADDINGS, "REFLECT"), normal(2, 3)),
    sample("MirrorPad", lambda x: tf.pad(x, PADDINGS, "SYMMETRIC"), normal(2, 3), case="symmetric"),
    sample(
        "MirrorPadGrad",
        lambda x: raw.MirrorPadGrad(input=x, paddings=PADDINGS, mode="REFLECT"),
        normal(3, 6),
    ),
    *(
        sample(
            "XlaDynamicUpdateSlice",
            ops.slice_update,
            normal(3, 4),
            ints(start),
            normal(2, 2),
            case=case,
            differs=NO_RULE,
            slow=True,
        )
        for case, start in {"": [1, 1], "sticking out": [-1, 3]}.items()
    ),
]
