"""What a saved config may name, and finding the classes and functions that it does name."""

from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

import keras

from keras_compat._files import foreign
from keras_compat._files.errors import missing_object, unsafe

Config = dict[str, Any]
CustomObjects = dict[str, Any]  # classes and functions, by the names that they were saved under

# Keras lists some functions that a file may not name. It misses others that download, write or
# change settings, so this is a list of what a file may name.
_MODELING_MODULES = frozenset(
    {"activations", "constraints", "dtype_policies", "initializers", "layers", "losses", "metrics"}
    | {"models", "ops", "optimizers", "quantizers", "random", "regularizers"}
)


def entries(config: Any) -> Iterator[Config]:
    """Every serialized object in a config, outermost first."""
    if isinstance(config, dict):
        if isinstance(config.get("class_name"), str):
            yield config
        config = list(config.values())
    if isinstance(config, list | tuple):
        for item in config:
            yield from entries(item)


def check_is_model(config: Config) -> None:
    if "class_name" not in config or not isinstance(config.get("config"), dict | list):
        raise foreign.json_object(config)


def check_is_safe(config: Any) -> None:
    for entry in entries(config):
        kind, arguments = entry["class_name"], entry.get("config")
        if kind == "__lambda__":
            raise unsafe("A Lambda holds Python bytecode, which could run any code")
        if kind in ("TFSMLayer", "TorchModuleWrapper"):
            raise unsafe(f"A {kind} would load a program")
        if isinstance(arguments, dict) and isinstance(arguments.get("vocabulary"), str):
            raise unsafe(f"A {kind} would read the outside file {arguments['vocabulary']}")
        name = f"{entry.get('module')}.{arguments if kind == 'function' else kind}"
        if name.startswith("keras.") and not _is_modeling(name):
            raise unsafe(f"The config names {name}, which is no part of a model")


def _is_modeling(name: str) -> bool:
    parts = name.split(".")[1:]
    found = keras
    for part in parts:
        found = getattr(found, part, None)
    # Keras resolves a name that is not public only if it is a layer or the like.
    if found is None or parts[0] == "src" or parts[-1] == "preprocess_input":
        return True
    if isinstance(found, type):
        is_basic = len(parts) == 1 or parts[0] == "mixed_precision"
        return is_basic or parts[0] in _MODELING_MODULES or issubclass(found, keras.Layer)
    reads_or_writes = any(verb in parts[-1] for verb in ("load", "save", "serialize", "_json"))
    return parts[0] in _MODELING_MODULES and not reads_or_writes


def with_saved_names(custom_objects: CustomObjects, config: Any) -> dict[str, Any]:
    """Lets "Name" stand for what was registered, and so saved, as "package>Name"."""
    names = dict(custom_objects)
    for entry in entries(config):
        for saved in (entry["class_name"], entry.get("registered_name"), entry.get("config")):
            if isinstance(saved, str) and (short := saved.rpartition(">")[2]) in custom_objects:
                names.setdefault(saved, custom_objects[short])
    return names


def find_custom(name: str, custom_objects: CustomObjects) -> Any:
    """What the caller supplied or registered under a saved name, or None."""
    for candidate in (name, name.rpartition(">")[2]):
        if candidate in custom_objects:
            return custom_objects[candidate]
        if (registered := keras.saving.get_registered_object(candidate)) is not None:
            return registered
    return None


def find_class(entry: Config, custom_objects: CustomObjects, modules: Iterable[ModuleType]) -> Any:
    """The class of an entry that, as in `.h5` files, need not say which module it is from."""
    name = entry.get("registered_name") or entry["class_name"]
    if (custom := find_custom(name, custom_objects)) is not None:
        return custom
    # Keras 2 registered some of its own classes, in the package "Custom" or "Keras".
    package, _, short = name.rpartition(">")
    if package in ("", "Custom", "Keras"):
        for module in modules:
            if isinstance(found := getattr(module, short, None), type):
                return found
    raise missing_object(name)
