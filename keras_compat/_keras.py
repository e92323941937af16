"""Every private name of Keras that this package uses. A test fails when one moves."""

import os
from typing import Any, TypeAlias

os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras as keras
from keras.src.losses.loss import unscale_loss_for_distribution as unscale_loss_for_distribution

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"keras-compat runs Keras on TensorFlow, but its backend is {keras.backend.backend()}. "
        "Set KERAS_BACKEND=tensorflow before Keras is first imported."
    )

Layer: TypeAlias = Any
Model: TypeAlias = Any


def all_layers(layer: Layer) -> list[Layer]:
    """The layer and everything nested in it."""
    return list(layer._flatten_layers())


def call_in_training(model: Model, x: Any) -> Any:
    return model(x, training=True) if model._call_has_training_arg else model(x)


def training_loss(model: Model, x: Any, y: Any, y_pred: Any, sample_weight: Any) -> Any:
    return model._compute_loss(x=x, y=y, y_pred=y_pred, sample_weight=sample_weight, training=True)


def loss_tracker(model: Model) -> Any:
    return model._loss_tracker


def is_distributed(model: Model) -> bool:
    return model._distribute_strategy is not None
