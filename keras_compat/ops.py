"""`keras.ops`, and TensorFlow's fused kernels."""

from typing import Any

import keras

from keras_compat.fused_ops import fused_batch_norm
from keras_compat.namespace import mirror

__all__ = ["fused_batch_norm"]
__all__ += mirror(globals(), keras.ops)


def __getattr__(name: str) -> Any:
    return getattr(keras.ops, name)
