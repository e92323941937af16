"""The names of a model's inputs and outputs: the same in C#, in an export and in a Predictor."""

from typing import Any

import keras

from keras_compat import _keras


def producers(symbolic_tensors: Any) -> list[str]:
    return [_keras.producer_name(tensor) for tensor in keras.tree.flatten(symbolic_tensors)]


def of_leaves(nest: Any, layer_names: list[str] | None, kind: str) -> list[str]:
    """A name for each leaf: its key in a dict, else its layer's name, else its position."""
    paths = [path for path, _ in keras.tree.flatten_with_path(nest)]
    if layer_names is None or len(layer_names) != len(paths):
        layer_names = [f"{kind}_{index}" for index in range(len(paths))]
    names: list[str] = []
    for path, layer_name in zip(paths, layer_names, strict=True):
        name = base = "_".join(key for key in path if isinstance(key, str)) or layer_name
        repeats = 0
        while name in names:  # one layer can give several outputs
            repeats += 1
            name = f"{base}_{repeats}"
        names.append(name)
    return names
