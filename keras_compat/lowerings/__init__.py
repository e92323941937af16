"""The table from a Keras layer class to its fused form."""

import functools
from collections.abc import Callable
from types import MethodType
from typing import Any

from keras import layers

from keras_compat._keras import Layer
from keras_compat.lowerings import dropout, normalization, recurrent
from keras_compat.lowerings.lowering import Lowering
from keras_compat.lowerings.lowering import note_on as note_on
from keras_compat.lowerings.lowering import suspended as suspended

LOWERINGS: dict[type, Lowering] = {
    layers.BatchNormalization: normalization.BATCH,
    layers.GroupNormalization: normalization.GROUP,
    layers.LayerNormalization: normalization.LAYER,
    layers.LSTM: recurrent.LSTM,
    layers.GRU: recurrent.GRU,
    layers.Dropout: dropout.LAYER,
    layers.LSTMCell: dropout.CELL,
    layers.GRUCell: dropout.CELL,
}


def lower(layer: Layer) -> None:
    """Give the layer its lowering, unless a subclass or the user changed how it computes."""
    for layer_class, lowering in LOWERINGS.items():
        if isinstance(layer, layer_class) and _computes_as(type(layer), layer_class):
            vars(layer).setdefault(lowering.method, MethodType(_method(layer_class), layer))


@functools.cache
def _method(layer_class: type) -> Callable[..., Any]:
    lowering = LOWERINGS[layer_class]
    return lowering.in_place_of(getattr(layer_class, lowering.method))


def _computes_as(subclass: type, layer_class: type) -> bool:
    overridden = {
        name
        for between in subclass.__mro__[: subclass.__mro__.index(layer_class)]
        for name, value in vars(between).items()
        if hasattr(layer_class, name) and (callable(value) or isinstance(value, property))
    }
    return overridden <= {"__init__", "build", "from_config", "get_config"}
