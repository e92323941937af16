"""Uniform floats as TensorFlow's kernel makes them, so that a seed drops the same units under XLA.

The kernel takes the low 23 bits of each draw, and XLA the high ones. The bits themselves agree.
"""

import tensorflow as tf

from gradients._tf import Op, Tensor, optimization_barrier
from keras_compat._training.compiling.replay import Replay, Rewrite

_FRACTIONS = 2**23
_PHILOX, _ANY_ALGORITHM = 1, 3


def _from_bits(op: Op, replay: Replay) -> list[Tensor]:
    shape, key, counter, _ = replay.operands(op)
    # Without the barriers, XLA may scramble the seed and run the generator anew for each value.
    key, counter = optimization_barrier(key, counter)
    bits = tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=[tf.reduce_prod(shape)], key=key, counter=counter, alg=_PHILOX, dtype=tf.int32
    )
    (bits,) = optimization_barrier(bits)
    fraction = tf.bitwise.bitwise_and(tf.reshape(bits, shape), _FRACTIONS - 1)
    return [tf.cast(fraction, tf.float32) * (1 / _FRACTIONS)]


def _applies(op: Op) -> bool:
    is_philox = tf.get_static_value(op.inputs[3]) in (_PHILOX, _ANY_ALGORITHM)
    return is_philox and op.outputs[0].dtype == tf.float32


FROM_BITS = Rewrite(_from_bits, _applies)
