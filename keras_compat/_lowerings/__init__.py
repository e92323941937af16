"""The table from a Keras layer class to its fused form."""

from types import MethodType

from keras import layers

from keras_compat._keras import Layer
from keras_compat._lowerings import (
    batch_normalization,
    group_normalization,
    normalization,
    padding,
    recurrent,
)
from keras_compat._lowerings.lowering import Lowering, choosing
from keras_compat._lowerings.lowering import forms_in as forms_in
from keras_compat._lowerings.lowering import suspended as suspended

LOWERINGS: dict[type, Lowering] = {
    layers.BatchNormalization: batch_normalization.FUSED,
    layers.GroupNormalization: group_normalization.BY_CHANNEL,
    layers.LayerNormalization: normalization.LAYER,
    layers.LSTM: recurrent.LSTM,
    layers.GRU: recurrent.GRU,
}
FOR_TEXTS: dict[type, Lowering] = dict.fromkeys([layers.Dense, layers.EinsumDense], padding.SKIPPED)


def lower(layer: Layer, table: dict[type, Lowering] = LOWERINGS) -> None:
    """Give the layer its lowering, unless a subclass changed how it computes."""
    for layer_class, lowering in table.items():
        if isinstance(layer, layer_class) and computes_as(type(layer), layer_class):
            method = choosing(lowering, layer_class)
            vars(layer).setdefault(lowering.method, MethodType(method, layer))


def computes_as(subclass: type, layer_class: type) -> bool:
    overridden = {
        name
        for between in subclass.__mro__[: subclass.__mro__.index(layer_class)]
        for name, value in vars(between).items()
        if hasattr(layer_class, name) and (callable(value) or isinstance(value, property))
    }
    return overridden <= {"__init__", "build", "from_config", "get_config"}
