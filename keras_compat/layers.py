"""`keras.layers`. Those with a fused form come lowered."""

from typing import Any

import keras

from keras_compat.encodings import OneBlob as OneBlob
from keras_compat.facades import facade
from keras_compat.namespace import mirror

LayerNormalization = facade(keras.layers.LayerNormalization, __name__)

__all__ = [*mirror(globals(), keras.layers), "OneBlob"]


def __getattr__(name: str) -> Any:
    return getattr(keras.layers, name)
