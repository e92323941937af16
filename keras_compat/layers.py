"""`keras.layers`. Those with a fused form come lowered."""

from typing import Any

import keras

from keras_compat.encodings import OneBlob as OneBlob
from keras_compat.facades import facade
from keras_compat.namespace import mirror

BatchNormalization = facade(keras.layers.BatchNormalization, __name__)
GRU = facade(keras.layers.GRU, __name__)
GroupNormalization = facade(keras.layers.GroupNormalization, __name__)
LSTM = facade(keras.layers.LSTM, __name__)
LayerNormalization = facade(keras.layers.LayerNormalization, __name__)

__all__ = [*mirror(globals(), keras.layers), "OneBlob"]


def __getattr__(name: str) -> Any:
    return getattr(keras.layers, name)
