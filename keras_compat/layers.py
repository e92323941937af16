"""`keras.layers`. Those with a fused form come lowered, and recurrent ones pass masks on."""

from typing import Any

import keras

from keras_compat._additions.fused_layer_normalization import layer_normalization
from keras_compat._additions.one_blob import OneBlob as OneBlob
from keras_compat._adoption.adopting import adopting
from keras_compat._mirror.facades import facade
from keras_compat._mirror.namespace import mirror

BatchNormalization = facade(keras.layers.BatchNormalization, __name__)
Bidirectional = facade(keras.layers.Bidirectional, __name__)
ConvLSTM1D = facade(keras.layers.ConvLSTM1D, __name__)
ConvLSTM2D = facade(keras.layers.ConvLSTM2D, __name__)
ConvLSTM3D = facade(keras.layers.ConvLSTM3D, __name__)
GRU = facade(keras.layers.GRU, __name__)
GroupNormalization = facade(keras.layers.GroupNormalization, __name__)
LSTM = facade(keras.layers.LSTM, __name__)
LayerNormalization = facade(keras.layers.LayerNormalization, __name__, layer_normalization)
RNN = facade(keras.layers.RNN, __name__)
SimpleRNN = facade(keras.layers.SimpleRNN, __name__)
TimeDistributed = facade(keras.layers.TimeDistributed, __name__)

deserialize = adopting(keras.layers.deserialize)

__all__ = [*mirror(globals(), keras.layers), "OneBlob"]


def __getattr__(name: str) -> Any:
    return getattr(keras.layers, name)
