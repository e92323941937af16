"""GroupNormalization with the channels kept together.

Keras reduces and broadcasts over axes on both sides of the groups' axis, which a CPU does slowly.
Here the large tensor meets only statistics for each channel, and the groups are formed on those.
"""

import math

import keras
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat._lowerings import normalization
from keras_compat._lowerings.lowering import Lowering


def _by_channel(layer: Layer, inputs: Tensor) -> Tensor:
    x = keras.ops.convert_to_tensor(inputs)
    batch, *positions, channels = normalization.sizes_of(x)
    dtype = tf.float64 if x.dtype == tf.float64 else tf.float32
    in_groups = [batch, layer.groups, channels // layer.groups]

    def group_means(values: Tensor) -> Tensor:
        means = tf.reduce_mean(tf.reshape(tf.reduce_mean(values, 1), in_groups), 2, keepdims=True)
        return tf.reshape(tf.broadcast_to(means, in_groups), [batch, 1, channels])

    rows = tf.reshape(tf.cast(x, dtype), [batch, math.prod(positions), channels])
    centered = rows - group_means(rows)
    factor = tf.math.rsqrt(group_means(tf.square(centered)) + layer.epsilon)
    if layer.scale:
        factor *= tf.cast(layer.gamma, dtype)
    y = centered * factor
    if layer.center:
        y = tf.nn.bias_add(y, tf.cast(layer.beta, dtype))
    return normalization.rounded(layer, normalization.shaped_like(x, y), x)


def _obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if layer.axis != -1:
        return "axis is not -1"
    x = keras.ops.convert_to_tensor(inputs)
    is_plain = isinstance(x, tf.Tensor) and x.shape.rank is not None and x.dtype.is_floating
    return None if is_plain else "the input is not a dense float tensor of known rank"


BY_CHANNEL = Lowering(
    "statistics for each channel first",
    _by_channel,
    _obstacle,
    normalization.MOMENTS | {"SquaredDifference"},
)
