"""Dropout from random bits, so that a seed drops the same units with XLA as without.

TensorFlow's kernel makes a uniform float from the low 23 bits of each draw, and XLA from the high
ones. The bits themselves agree.
"""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Layer
from keras_compat.lowerings.lowering import NOT_TRAINING, Lowering

_FRACTIONS = 2**23
_PHILOX = 1
_FORM = "random bits that XLA draws alike"


def _drop(x: Tensor, rate: float, noise_shape: Any, seed_generator: Any) -> Tensor:
    shape = tf.shape(x)
    if noise_shape is not None:
        sizes = enumerate(noise_shape)
        shape = tf.stack([shape[axis] if size is None else size for axis, size in sizes])
    key, counter = tf.raw_ops.StatelessRandomGetKeyCounter(seed=_keras.next_seed(seed_generator))
    bits = tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=[tf.reduce_prod(shape)], key=key, counter=counter, alg=_PHILOX, dtype=tf.int32
    )
    fraction = tf.bitwise.bitwise_and(tf.reshape(bits, shape), _FRACTIONS - 1)
    kept = fraction >= math.ceil(float(np.float32(rate)) * _FRACTIONS)
    return tf.ensure_shape(tf.where(kept, x * (1 / (1 - rate)), 0.0), x.shape)


def _obstacle(x: Any, rate: Any) -> str | None:
    if tf.executing_eagerly():
        return "it runs eagerly"
    if not isinstance(x, tf.Tensor) or x.dtype != tf.float32:
        return "the input is not a dense float32 tensor"
    return None if isinstance(rate, float) and 0 < rate < 1 else "its rate is not between 0 and 1"


def _layer(layer: Layer, inputs: Tensor, training: Any = False) -> Tensor:
    return _drop(inputs, layer.rate, layer.noise_shape, layer.seed_generator)


def _layer_obstacle(layer: Layer, inputs: Tensor, training: Any = False) -> str | None:
    if training is not True:
        return NOT_TRAINING
    obstacle = _obstacle(inputs, layer.rate)
    if not obstacle and layer.noise_shape and len(layer.noise_shape) != inputs.shape.rank:
        return "noise_shape has another rank than the input"
    return obstacle


def _cell_masks(cell: Layer, step_input: Tensor, dropout_rate: float) -> Any:
    def mask() -> Tensor:
        return _drop(tf.ones_like(step_input), dropout_rate, None, cell.seed_generator)

    count = getattr(cell, "dropout_mask_count", None)
    return mask() if count is None else [mask() for _ in range(count)]


def _cell_obstacle(cell: Layer, step_input: Tensor, dropout_rate: float) -> str | None:
    return _obstacle(step_input, dropout_rate)


LAYER = Lowering(_FORM, _layer, _layer_obstacle, frozenset({"Mul", "SelectV2"}))
CELL = Lowering(_FORM, _cell_masks, _cell_obstacle, frozenset(), method=_keras.CELL_DROPOUT_METHOD)
