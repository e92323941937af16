"""The weights of an `.h5` model file: one list of arrays for each layer, in the model's order."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import h5py
import numpy as np

from keras_compat import _keras
from keras_compat._files.containers import text_of
from keras_compat._files.errors import Refusal
from keras_compat._files.keras2 import cudnn
from keras_compat._keras import Layer, Model

_TOP_LEVEL = "top_level_model_weights"


def find(file: h5py.File) -> h5py.Group | None:
    """The group that holds such lists, or None if the file has another layout."""
    group = file.get("model_weights", file)
    return group if {"layer_names", "layer_names0"} & set(group.attrs) else None


def arrays(group: h5py.Group) -> list[Any]:
    return [np.asarray(group[name]) for name in _names(group, "weight_names")]


def holds_weights(group: h5py.Group) -> bool:
    return bool(_weighted(group))


def load(
    group: h5py.Group,
    model: Model,
    layers: Sequence[Layer],
    weights_of: Callable[[Layer], list[Any]],
) -> None:
    layers = [layer for layer in layers if weights_of(layer)]
    names = _weighted(group)
    if len(names) != len(layers):
        raise Refusal(
            f"The weights are for {len(names)} layers, but the model has {len(layers)} with weights"
        )
    for layer, name in zip(layers, names, strict=True):
        variables = weights_of(layer)
        values = cudnn.converted(variables, arrays(group[name]))
        assign(variables, values, f"The layer {layer.name}")
    if own := _keras.own_weights(model):
        assign(own, arrays(group[_TOP_LEVEL]), "The model")
    refresh_copies(model)


def refresh_copies(model: Model) -> None:
    """Normalization computes with a copy of its weights."""
    for layer in _keras.all_layers(model):
        if layer.weights and hasattr(layer, "finalize_state"):
            layer.finalize_state()


def assign(variables: Sequence[Any], values: Sequence[Any], owner: str) -> None:
    check_shapes(variables, values, owner)
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def check_shapes(variables: Sequence[Any], values: Sequence[Any], owner: str) -> None:
    needed, saved = ([tuple(item.shape) for item in items] for items in (variables, values))
    if len(needed) != len(saved):
        raise Refusal(f"{owner} has {len(needed)} weights, but {len(saved)} are saved for it")
    for shape, saved_shape in zip(needed, saved, strict=True):
        if shape != saved_shape:
            raise Refusal(f"{owner} has a weight of shape {shape}, but {saved_shape} is saved")


def _weighted(group: h5py.Group) -> list[str]:
    return [name for name in _names(group, "layer_names") if _names(group[name], "weight_names")]


def _names(group: h5py.Group, attribute: str) -> list[str]:
    # An attribute holds at most 64 kB, so a long list is split over numbered ones.
    numbered = (f"{attribute}{index}" for index in itertools.count())
    keys = [attribute] if attribute in group.attrs else numbered
    present = itertools.takewhile(lambda key: key in group.attrs, keys)
    return [text_of(name) for key in present for name in group.attrs[key]]
