"""What the data readers need to serve C#."""

from typing import Any

import keras

from bridge.ndarray import Array
from keras_compat.data import Table, load_digits, read_idx, read_idx_folder
from keras_compat.data import read_image as _read_image

__all__ = ["load_digits", "read_idx", "read_idx_folder"]


def columns(nested: list[str | int | list[str | int]]) -> list[str | int]:
    return list(keras.tree.flatten(nested))


def decode_image(encoded: Array, **options: Any) -> Array:
    return _read_image(encoded.tobytes(), **options)


def table_class_names(table: Table) -> list[str]:
    return table.class_names or []
