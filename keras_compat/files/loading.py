"""Opening model files."""

import os
from pathlib import Path
from typing import Any

import keras

from keras_compat._keras import Model
from keras_compat.adoption import adopt


def load_model(
    filepath: str | os.PathLike[str],
    custom_objects: dict[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
) -> Model:
    if not Path(filepath).exists():
        raise FileNotFoundError(f"There is no model at {filepath}.")
    return adopt(keras.saving.load_model(filepath, custom_objects, compile, safe_mode))
