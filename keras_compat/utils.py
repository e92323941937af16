"""`keras.utils`. A model that it makes is adopted."""

from typing import Any

import keras

from keras_compat._adoption.adopting import adopting
from keras_compat._mirror.namespace import mirror

deserialize_keras_object = adopting(keras.utils.deserialize_keras_object)

__all__ = mirror(globals(), keras.utils)


def __getattr__(name: str) -> Any:
    return getattr(keras.utils, name)
