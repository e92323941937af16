"""`keras.saving`. Loaded models are adopted, and writes are atomic."""

import io
import os
from typing import Any

import keras

from keras_compat._keras import Model
from keras_compat.adoption import adopt
from keras_compat.files import containers, loading
from keras_compat.files.weights import load_weights as load_weights
from keras_compat.files.writing import save_model as save_model
from keras_compat.files.writing import save_weights as save_weights
from keras_compat.namespace import mirror


def load_model(
    filepath: str | os.PathLike[str] | io.IOBase,
    custom_objects: dict[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
    *,
    weights: str | os.PathLike[str] | None = None,
    max_bytes: int = containers.MAX_BYTES,
) -> Model:
    """Open a `.keras` or `.h5` file, a JSON architecture or a SavedModel folder, adopted.

    Args:
        filepath: A path or a binary file object. The content tells the format.
        custom_objects: Classes and functions, by the names that they were saved under.
        compile: Whether to restore the loss, the metrics and the optimizer.
        safe_mode: Whether to refuse a file that holds code or names something outside itself.
        weights: The weights file that goes with a JSON architecture.
        max_bytes: The most that the content may take once unpacked: 8 GiB.

    Raises:
        FileNotFoundError: There is nothing at the path.
        ValueError: The file is damaged, foreign, unsafe or too large, or lacks a custom object.
    """
    model = loading.open_model(filepath, custom_objects, compile, safe_mode, weights, max_bytes)
    return adopt(model)


__all__ = mirror(globals(), keras.saving)


def __getattr__(name: str) -> Any:
    return getattr(keras.saving, name)
