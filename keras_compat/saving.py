"""`keras.saving`. Loaded models are adopted, and writes are atomic."""

from typing import Any

import keras

from keras_compat.files.loading import load_model as load_model
from keras_compat.files.weights import load_weights as load_weights
from keras_compat.files.writing import save_model as save_model
from keras_compat.files.writing import save_weights as save_weights
from keras_compat.namespace import mirror

__all__ = mirror(globals(), keras.saving)


def __getattr__(name: str) -> Any:
    return getattr(keras.saving, name)
