"""Tells whether a classifier gives logits or probabilities, which its numbers alone cannot."""

from typing import Any

import keras

from keras_compat import _keras
from keras_compat._keras import Layer, Model

_LEAVING_VALUES = (
    keras.layers.Dropout,
    keras.layers.Flatten,
    keras.layers.Identity,
    keras.layers.Reshape,
    keras.layers.Average,
    keras.layers.GlobalAveragePooling1D,
    keras.layers.GlobalAveragePooling2D,
)
_SQUASHING = (keras.activations.softmax, keras.activations.sigmoid, keras.activations.hard_sigmoid)


def activation(model: Model) -> str | None:
    """What makes probabilities of the output: "softmax", "sigmoid" or "none". None if unknown.

    The softmax of a single unit is its sigmoid.
    """
    stated: str | None = getattr(model, "class_activation", None)
    if stated is not None:
        return stated
    last = _last_layer(model)
    function = getattr(last, "activation", None)
    if isinstance(last, keras.layers.Softmax) or function in _SQUASHING:
        return "none"
    if function is keras.activations.log_softmax:
        return "softmax"
    loss = _loss(model)
    name = str(getattr(loss, "name", loss))
    from_logits = isinstance(loss, keras.losses.Loss) and loss.get_config().get("from_logits")
    if from_logits:
        return "sigmoid" if "binary" in name.lower() + type(loss).__name__.lower() else "softmax"
    return "softmax" if function is keras.activations.linear else None


def _last_layer(layer: Layer) -> Layer | None:
    """The layer that gives the only output its values. A subclass stands for itself."""
    ends = _keras.symbolic_ends(layer) if isinstance(layer, keras.Model) else None
    if ends is None:
        return layer
    outputs = keras.tree.flatten(ends[1])
    return _origin(outputs[0]) if len(outputs) == 1 else None


def _origin(tensor: Any) -> Layer | None:
    layer, inputs = _keras.producer(tensor)
    only_casts = (
        isinstance(layer, keras.layers.Activation) and layer.activation is keras.activations.linear
    )
    if only_casts or isinstance(layer, _LEAVING_VALUES):
        return _origin(inputs[0])
    return _last_layer(layer)


def _loss(model: Model) -> object:
    losses = keras.tree.flatten(getattr(model, "loss", None))
    return losses[0] if len(losses) == 1 else None
