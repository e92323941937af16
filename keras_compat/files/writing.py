"""Saving models."""

import os
from collections.abc import Callable
from typing import Any

import keras

from keras_compat._keras import Model
from keras_compat.files.atomic import replacing


def save_model(model: Model, filepath: str | os.PathLike[str], **options: Any) -> None:
    with replacing(filepath) as scratch:
        keras.saving.save_model(model, scratch, **options)


# What an adopted model has in place of Keras's methods.
MODEL_METHODS: dict[str, Callable[..., Any]] = {"save": save_model}
