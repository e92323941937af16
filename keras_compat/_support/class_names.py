"""The names of a model's classes, which any model may have as `class_names`."""

from collections.abc import Iterable

import numpy as np

from keras_compat._keras import Layer


def checked(names: Iterable[object]) -> list[str]:
    if isinstance(names, str | bytes):
        raise TypeError(f"class_names takes a name for each class. Received: {names!r}")
    return [str(name) for name in names]


def of(model: Layer) -> list[str] | None:
    """None too if a subclass uses the attribute for something else."""
    names = getattr(model, "class_names", None)
    return checked(names) if isinstance(names, list | tuple | np.ndarray) else None


def give(model: Layer, names: Iterable[object] | None, activation: str | None = None) -> None:
    """Past Keras's tracking, which is for layers and weights."""
    vars(model)["class_names"] = None if names is None else checked(names)
    if activation is not None:
        vars(model)["class_activation"] = activation


def copy(original: Layer, other: Layer) -> None:
    if (names := of(original)) is not None:
        give(other, names, getattr(original, "class_activation", None))
