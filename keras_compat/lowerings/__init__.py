"""The table from a Keras layer class to its fused form."""

from collections.abc import Callable
from types import MethodType
from typing import Any

import keras

from keras_compat._keras import Layer
from keras_compat.lowerings import layer_normalization

LOWERINGS: dict[type, Callable[..., Any]] = {
    keras.layers.LayerNormalization: layer_normalization.call,
}


def lower(layer: Layer) -> None:
    """Replace the layer's `call`, unless a subclass or the user has already done so."""
    for layer_class, call in LOWERINGS.items():
        if type(layer).call is layer_class.call:  # type: ignore[attr-defined]
            layer.__dict__.setdefault("call", MethodType(call, layer))
