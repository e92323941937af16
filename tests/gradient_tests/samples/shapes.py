from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import (
    NO_RULE,
    complex_normal,
    ints,
    normal,
    normal32,
    sample,
)


def as_type(dtype):
    return lambda x: raw.Cast(x=x, DstT=dtype)


SAMPLES = [
    sample("Identity", lambda x: raw.Identity(input=x), normal(2, 3)),
    sample("IdentityN", lambda x, y: tf.identity_n([x, y]), normal(2, 3), normal(2)),
    sample("EnsureShape", lambda x: tf.ensure_shape(x, [None, 3]), normal(2, 3)),
    sample(
        "PlaceholderWithDefault",
        lambda x: raw.PlaceholderWithDefault(input=x, shape=None),
        normal(2, 3),
    ),
    sample("ReadVariableOp", lambda v: v.read_value(), normal(2, 3), variable=True),
    sample("CheckNumerics", partial(tf.debugging.check_numerics, message="x"), normal(2, 3)),
    sample("Cast", as_type(tf.float64), normal32(2, 3), case="wider"),
    sample("Cast", as_type(tf.float16), normal32(2, 3), case="to half"),
    sample("Cast", as_type(tf.complex128), normal(2, 3), case="to complex", complex_too=False),
    sample("Cast", as_type(tf.float64), complex_normal(2, 3), case="from complex"),
    sample("Reshape", lambda x: tf.reshape(x, [3, -1]), normal(2, 3, 2)),
    sample("Reshape", tf.reshape, normal(2, 0), ints([0, 5]), case="empty"),
    sample("Reshape", lambda x: tf.reshape(x, [1, 1]), normal(), case="scalar"),
    sample("ExpandDims", lambda x: tf.expand_dims(x, -2), normal(2, 3)),
    sample("Squeeze", lambda x: tf.squeeze(x, [-1, 1]), normal(2, 1, 3, 1)),
    sample("Transpose", lambda x: tf.transpose(x, [1, 2, 0]), normal(2, 3, 2)),
    sample(
        "Transpose", tf.transpose, normal(2, 3, 2), ints([2, 0, 1]), case="order given at run time"
    ),
    sample(
        "Transpose",
        lambda x: tf.transpose(x, [-1, 0, -2]),
        normal(2, 3, 2),
        case="negative axes",
        differs="TensorFlow's rule raises on a negative axis.",
    ),
    sample(
        "ConjugateTranspose",
        lambda x: tf.transpose(x, [1, 2, 0], conjugate=True),
        complex_normal(2, 3, 2),
    ),
    sample("BroadcastTo", lambda x: tf.broadcast_to(x, [2, 3, 2]), normal(3, 1)),
    sample(
        "BroadcastTo", tf.broadcast_to, normal(1, 3), ints([2, 3]), case="shape given at run time"
    ),
    sample("BroadcastTo", lambda x: tf.broadcast_to(x, [0, 3]), normal(1, 3), case="empty"),
    sample("Fill", lambda x: tf.fill([2, 3], x), normal()),
    sample("Tile", lambda x: tf.tile(x, [2, 1, 3]), normal(2, 2, 2)),
    sample(
        "Tile", tf.tile, normal(2, 3), np.array([3, 2], np.int64), case="copies given at run time"
    ),
    sample("Tile", lambda x: tf.tile(x, [0, 2]), normal(2, 3), case="no copies"),
    sample("ReverseV2", lambda x: tf.reverse(x, [0, -1]), normal(2, 2, 3)),
    sample(
        "ReverseSequence",
        partial(tf.reverse_sequence, seq_axis=0, batch_axis=1),
        normal(3, 2),
        ints([2, 3]),
    ),
    sample("Roll", lambda x: tf.roll(x, [1, -2], [0, -1]), normal(3, 4)),
    sample("SpaceToBatchND", lambda x: tf.space_to_batch(x, [2], [[1, 0]]), normal(2, 3, 2)),
    sample("BatchToSpaceND", lambda x: tf.batch_to_space(x, [2], [[0, 1]]), normal(4, 2, 2)),
    sample("SpaceToDepth", lambda x: tf.nn.space_to_depth(x, 2), normal(1, 2, 4, 2)),
    sample("DepthToSpace", lambda x: tf.nn.depth_to_space(x, 2), normal(1, 1, 2, 8)),
    sample(
        "Bitcast",
        lambda x: tf.bitcast(x, tf.complex128),
        normal(3, 2),
        differs=NO_RULE,
        xla=False,
        complex_too=False,
        slow=True,
    ),
]
