"""Builds and compiles the model of a Keras 3 config."""

import inspect
import warnings

import keras

from keras_compat import _keras
from keras_compat._files import configs, migrating
from keras_compat._files.configs import Config, CustomObjects
from keras_compat._files.keras3 import migrations, sharing
from keras_compat._keras import Model
from keras_compat._support import masking


def build(config: Config, custom_objects: CustomObjects, version: str = "") -> Model:
    _use_derived_classes(config, custom_objects)  # first, since a migration replaces build configs
    migrations.apply(config, migrating.release_of(version))
    readers = sharing.readers(config) | _masking_readers(config)
    with _keras.ObjectSharingScope():
        return keras.saving.deserialize_keras_object(config, {**readers, **custom_objects})


def _masking_readers(config: Config) -> CustomObjects:
    readers = {}
    for entry in configs.entries(config):
        is_built_in = entry.get("module") == "keras.layers" and not entry.get("registered_name")
        if is_built_in and (reader := masking.reader(entry["class_name"])):
            entry["registered_name"] = f"masking>{entry['class_name']}"
            readers[entry["registered_name"]] = reader
    return readers


def _use_derived_classes(config: Config, custom_objects: CustomObjects) -> None:
    """A functional model with steps of its own is saved as a plain one, which any Keras opens."""
    for entry in configs.entries(config):
        match entry.get("build_config") or entry.get("config"):
            case {"dotnet": {"derived": str(name)} as record} if name in custom_objects:
                entry["registered_name"], entry["config"]["dotnet"] = name, record
            case {"dotnet": {"derived": str(name)}}:
                warnings.warn(
                    f"The custom object '{name}' is missing, so the model is loaded without that "
                    "class's own steps and loss. Supply it under that name as a custom object.",
                    stacklevel=2,
                )


def compile_model(model: Model, config: Config, custom_objects: CustomObjects) -> None:
    migrations.apply(config)
    with keras.saving.custom_object_scope(custom_objects):
        model.compile_from_config(config)


def lacks_optimizer(compile_config: Config | None) -> bool:
    """Keras leaves it out of whatever it saves after an `.h5` file, and then loads RMSprop."""
    return bool(compile_config and "loss" in compile_config and "optimizer" not in compile_config)


def use_supplied_lambdas(config: Config, custom_objects: CustomObjects) -> None:
    """A function supplied under a Lambda layer's name takes the place of the saved one."""
    for entry in configs.entries(config):
        match entry:
            case {"class_name": "Lambda", "config": {"name": name, "function": {"config": saved}}}:
                is_found = isinstance(saved, str) and saved in custom_objects
                if inspect.isfunction(custom_objects.get(name)) and not is_found:
                    function = {"module": "builtins", "class_name": "function", "config": name}
                    entry["config"]["function"] = {**function, "registered_name": "function"}
