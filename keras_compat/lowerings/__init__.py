"""The table from a Keras layer class to its fused form."""

import functools
from collections.abc import Callable
from types import MethodType
from typing import Any

from keras import layers

from keras_compat._keras import Layer
from keras_compat.lowerings import (
    batch_normalization,
    convolution,
    dropout,
    group_normalization,
    normalization,
    pooling,
    recurrent,
)
from keras_compat.lowerings.lowering import Lowering, choosing
from keras_compat.lowerings.lowering import noting as noting
from keras_compat.lowerings.lowering import suspended as suspended

# The first form that applies to a call is taken. Those of one class replace the same method.
LOWERINGS: dict[type, tuple[Lowering, ...]] = {
    layers.BatchNormalization: (batch_normalization.COMPILED, batch_normalization.FUSED),
    layers.GroupNormalization: (group_normalization.BY_CHANNEL,),
    layers.LayerNormalization: (normalization.LAYER,),
    layers.LSTM: (recurrent.LSTM,),
    layers.GRU: (recurrent.GRU,),
    layers.Conv2D: (convolution.BY_PATCHES, convolution.WITH_FORWARD_KERNELS),
    layers.MaxPooling2D: (pooling.AFTER_NORMALIZATION, pooling.ALONE),
    layers.Dropout: (dropout.LAYER,),
    layers.LSTMCell: (dropout.CELL,),
    layers.GRUCell: (dropout.CELL,),
}


def lower(layer: Layer) -> None:
    """Give the layer its lowerings, unless a subclass or the user changed how it computes."""
    for layer_class, forms in LOWERINGS.items():
        if isinstance(layer, layer_class) and _computes_as(type(layer), layer_class):
            layer.__dict__.setdefault(forms[0].method, MethodType(_method(layer_class), layer))


@functools.cache
def _method(layer_class: type) -> Callable[..., Any]:
    forms = LOWERINGS[layer_class]
    return choosing(forms, getattr(layer_class, forms[0].method))


def _computes_as(subclass: type, layer_class: type) -> bool:
    overridden = {
        name
        for between in subclass.__mro__[: subclass.__mro__.index(layer_class)]
        for name, value in vars(between).items()
        if hasattr(layer_class, name) and (callable(value) or isinstance(value, property))
    }
    return overridden <= {"__init__", "build", "from_config", "get_config"}
