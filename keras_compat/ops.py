"""`keras.ops`, with TensorFlow's fused kernels, and `grad` on our tape."""

from typing import Any

import keras

from keras_compat._additions.fused_ops import fused_batch_norm
from keras_compat._additions.grad import grad as grad
from keras_compat._mirror.namespace import mirror

__all__ = ["fused_batch_norm"]
__all__ += mirror(globals(), keras.ops)


def __getattr__(name: str) -> Any:
    return getattr(keras.ops, name)
