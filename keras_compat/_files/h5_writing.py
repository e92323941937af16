"""Writes a model as an `.h5` file, or refuses one that the format cannot hold."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import notes, stores, vocabularies
from keras_compat._keras import Layer, Model


def write(model: Model, path: Path, include_optimizer: bool) -> None:
    if obstacle := _obstacle(model):
        raise ValueError(f"An .h5 file cannot hold {obstacle}. Save it as .keras.")
    layers = stores.places({"": model})
    optimizer = getattr(model, "optimizer", None)
    with (
        vocabularies.for_stock_keras(layers, has_assets=False),
        _distinct_paths([*model.weights, *(optimizer.variables if optimizer else [])]),
        stores.writing(path) as store,
    ):
        notes.write(layers, store)
        _keras.save_model_to_hdf5(model, store.h5_file, include_optimizer=include_optimizer)
        if not _is_graph(model) or ">" in keras.saving.get_registered_name(type(model)):
            _record_subclass(model, store.h5_file.attrs)


def _record_subclass(model: Model, attributes: Any) -> None:
    """Without this it would not be found, or be loaded unbuilt, with no place for its weights."""
    config = json.loads(attributes["model_config"])
    config["class_name"] = keras.saving.get_registered_name(type(model))
    config["build_config"] = keras.saving.serialize_keras_object(model.get_build_config())
    attributes["model_config"] = json.dumps(config)


def _is_graph(layer: Layer) -> bool:
    return isinstance(layer, keras.Function | keras.Sequential)


def _obstacle(model: Model) -> str | None:
    seen: set[Layer] = set()
    for layer in _listed(model):
        if layer in seen and layer.variables:
            return f"the layer {layer.name} as one layer, since it is listed in two places"
        if layer.name in (".", "top_level_model_weights"):
            return f"a layer named {layer.name!r}"
        seen.add(layer)
    for weight in model.weights:
        if weight.dtype == "bfloat16":
            return f"the bfloat16 weight {weight.path}"
    return None


def _listed(parent: Layer) -> Iterator[Layer]:
    """Each layer, as often as the parent's config describes it."""
    wrapped = [parent.layer] if isinstance(parent, keras.layers.Wrapper) else []
    for layer in parent.layers if _is_graph(parent) else wrapped:
        yield layer
        yield from _listed(layer)


@contextlib.contextmanager
def _distinct_paths(variables: list[Any]) -> Iterator[None]:
    """Keras names each dataset by its variable's path, which two of them may have in common."""
    taken: set[str] = set()
    with contextlib.ExitStack() as stack:
        for index, variable in enumerate(variables):
            if variable.path in taken:
                stack.callback(_keras.set_path, variable, variable.path)
                _keras.set_path(variable, f"{variable.path}#{index}")
            taken.add(variable.path)
        yield
