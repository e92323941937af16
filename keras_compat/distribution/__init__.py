"""`keras.distribution`, and how an adopted model runs under a `tf.distribute` strategy."""

from typing import Any

import keras

from keras_compat.distribution.methods import MODEL_METHODS as MODEL_METHODS
from keras_compat.namespace import mirror

__all__ = mirror(globals(), keras.distribution)


def __getattr__(name: str) -> Any:
    return getattr(keras.distribution, name)
