"""Adam's update of a weight as one op and one pass over memory, where Keras makes a dozen."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._lowerings.lowering import replaced_method
from keras_compat._support import switch

_LEAST_ELEMENTS = 2**16


@contextlib.contextmanager
def fused(model: Model) -> Iterator[None]:
    """Lasts for one trace, so that the optimizer is otherwise Keras's own in every way."""
    optimizer = getattr(model, "optimizer", None)
    if (
        tf.executing_eagerly()
        or _keras.is_distributed(model)
        or not _suits(optimizer)
        or sum(math.prod(it.shape) for it in model.trainable_weights) < _LEAST_ELEMENTS
    ):
        yield
        return
    vars(optimizer)["update_step"] = functools.partial(_update, optimizer)
    try:
        yield
    finally:
        del vars(optimizer)["update_step"]


def _suits(optimizer: Any) -> bool:
    return (
        switch.is_accelerated()
        and type(optimizer) in (keras.optimizers.Adam, keras.optimizers.AdamW)
        and not (optimizer.amsgrad or replaced_method(optimizer))
        and all(map(_suits_the_kernel, (optimizer.beta_1, optimizer.beta_2)))
    )


def _suits_the_kernel(beta: object) -> bool:
    """The kernel takes 1 − beta in single precision, and Keras in double."""
    if not (isinstance(beta, float) and beta >= 0.5):
        return False
    return math.isclose(1 - float(np.float32(beta)), 1 - beta, rel_tol=2e-5)


def _update(optimizer: Any, gradient: Any, variable: Any, learning_rate: Any) -> None:
    if not variable.dtype == gradient.dtype == tf.float32:
        type(optimizer).update_step(optimizer, gradient, variable, learning_rate)
        return
    moments, betas = _keras.adam_moments(optimizer, variable), (optimizer.beta_1, optimizer.beta_2)
    if isinstance(gradient, tf.IndexedSlices):
        # Keras squares each slice of a repeated row apart, which no dense gradient can express.
        # So the slices go in first, enlarged by the decay that the kernel will apply.
        rows, values = gradient.indices, gradient.values
        for moment, beta, added in zip(moments, betas, (values, tf.square(values)), strict=True):
            moment.scatter_add(tf.IndexedSlices(added * ((1 - beta) / beta), rows))
        gradient = tf.zeros(variable.shape)
    step = tf.cast(tf.convert_to_tensor(optimizer.iterations), tf.float32) + 1
    tf.raw_ops.ResourceApplyAdam(
        var=variable.handle,
        m=moments[0].handle,
        v=moments[1].handle,
        beta1_power=tf.pow(betas[0], step),
        beta2_power=tf.pow(betas[1], step),
        lr=tf.cast(tf.convert_to_tensor(learning_rate), tf.float32),
        beta1=betas[0],
        beta2=betas[1],
        epsilon=optimizer.epsilon,
        grad=gradient,
    )
