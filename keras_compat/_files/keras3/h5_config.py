"""Completes the config of an `.h5` file that Keras 3 wrote.

Keras's own reader takes an operator for the layer of the same name and drops an `axis` of several
numbers. Naming each class's module sends the config through the reader of `.keras` files instead.
"""

import inspect
from collections.abc import Iterator
from typing import Any

import keras

from keras_compat._files import configs
from keras_compat._files.configs import Config, CustomObjects
from keras_compat._files.errors import missing_object
from keras_compat._files.keras2.values import decode

_MODELS = ("Sequential", "Functional", "Model")


def with_modules(config: Config, custom_objects: CustomObjects) -> Config:
    config = decode(config, only_tuples=True)
    members = [config]
    for entry in configs.entries(config):
        own = entry.get("config")
        if isinstance(own, dict) and (entry["class_name"] in _MODELS or "input_layers" in own):
            members += own["layers"]
    for member in members:
        if "module" not in member:
            member["module"] = _module(member, custom_objects)
            is_public = member["module"] == "keras.layers"
            member["registered_name"] = None if is_public else member["class_name"]
    return dict(config)


def _module(entry: Config, custom_objects: CustomObjects) -> str | None:
    name = entry["class_name"]
    custom = configs.find_custom(name, custom_objects)
    # A function under the name of one of Keras's layers is for a Lambda of that name.
    if custom is not None and not (inspect.isfunction(custom) and hasattr(keras.layers, name)):
        return None
    # An operator's config lacks `trainable`. So does that of a few layers, whose names none has.
    operators = [kind for kind in _subclasses(keras.Operation) if not issubclass(kind, keras.Layer)]
    is_layer = "trainable" in entry["config"] or name not in (kind.__name__ for kind in operators)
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
