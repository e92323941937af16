"""Builds the model in an `.h5` file that Keras 3 wrote.

Keras's own reader takes an operator for the layer of the same name and drops an `axis` of several
numbers. Naming each class's module sends the config through the reader of `.keras` files instead.
"""

from collections.abc import Iterator
from typing import Any

import keras

from keras_compat._keras import Model
from keras_compat.files import configs
from keras_compat.files.configs import Config
from keras_compat.files.errors import missing_object
from keras_compat.files.keras2.values import decode

_MODELS = ("Sequential", "Functional", "Model")


def build(config: Config, custom_objects: dict[str, Any]) -> Model:
    config = decode(config, only_tuples=True)
    members = [config]
    for entry in configs.entries(config):
        if isinstance(entry.get("config"), dict) and entry["class_name"] in _MODELS:
            members += entry["config"]["layers"]
    for member in members:
        if "module" not in member:
            member["registered_name"] = member["class_name"]
            member["module"] = _module(member, custom_objects)
        if shape := member["config"].get("build_input_shape"):
            member["build_config"] = {"input_shape": shape}
    return keras.saving.deserialize_keras_object(config, custom_objects)


def _module(entry: Config, custom_objects: dict[str, Any]) -> str | None:
    name = entry["class_name"]
    if configs.find_custom(name, custom_objects) is not None:
        return None
    # Every layer's config has `trainable`, except an input's. An operator's has not.
    is_layer = name in (*_MODELS, "InputLayer") or "trainable" in entry["config"]
    if is_layer and hasattr(keras.layers, name):
        return "keras.layers"
    for candidate in _subclasses(keras.Operation):
        is_built_in = candidate.__module__.startswith("keras.") and candidate.__name__ == name
        if is_built_in and issubclass(candidate, keras.Layer) == is_layer:
            return candidate.__module__
    raise missing_object(name)


def _subclasses(base: Any) -> Iterator[type]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
