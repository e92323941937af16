"""`keras.saving`. Loaded models are adopted, and writes are atomic."""

import os
from collections.abc import Sequence
from typing import Any

import keras

from keras_compat._adoption.adopting import adopt, adopting
from keras_compat._files import containers, loading, streams
from keras_compat._files.weights import load_weights as load_weights
from keras_compat._files.writing import save_model as save_model
from keras_compat._files.writing import save_weights as save_weights
from keras_compat._keras import Model
from keras_compat._mirror.namespace import mirror


def load_model(
    filepath: str | os.PathLike[str] | streams.Source,
    custom_objects: dict[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
    *,
    weights: str | os.PathLike[str] | None = None,
    max_bytes: int = containers.MAX_BYTES,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
) -> Model:
    """Open a `.keras` or `.h5` file, a JSON architecture, a SavedModel or a frozen graph, adopted.

    Args:
        filepath: A path or a binary file object. The content tells the format.
        custom_objects: Classes and functions, by the names that they were saved under.
        compile: Whether to restore the loss, the metrics and the optimizer.
        safe_mode: Whether to refuse a file that holds code or names something outside itself.
        weights: The weights file that goes with a JSON architecture.
        max_bytes: The most that the content may take once unpacked: 8 GiB.
        inputs: The nodes of a frozen graph to feed. By default, the placeholders that it needs.
        outputs: The nodes of a frozen graph to return. By default, those that nothing consumes.

    Raises:
        FileNotFoundError: There is nothing at the path.
        OSError: The file may not be read, or the temporary folder is full.
        ValueError: The file is damaged, foreign, unsafe or too large, or lacks a custom object.
    """
    model = loading.open_model(
        filepath, custom_objects, compile, safe_mode, weights, max_bytes, inputs, outputs
    )
    return adopt(model)


deserialize_keras_object = adopting(keras.saving.deserialize_keras_object)

__all__ = mirror(globals(), keras.saving)


def __getattr__(name: str) -> Any:
    return getattr(keras.saving, name)
