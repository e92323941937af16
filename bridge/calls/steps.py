"""The steps and the loss that a model overrides in C#, and those of its base class."""

import functools
from typing import Any

import keras
import tensorflow as tf

from bridge.calls import layer_peers, strays, structures
from bridge.calls.entries import Batch, entries_of, returned
from bridge.calls.structures import Nest
from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._training.step import default_step

# A layer that only a step calls, such as a teacher, need not be saved with the model.
_MUST_BE_HELD = (keras.Optimizer, keras.Metric)


def use_own(model: Model) -> None:
    """On the instance, since a functional model's class is Keras's."""
    entries = entries_of(model)
    for name in entries.keys() & {"train_step", "test_step", "predict_step"}:
        vars(model)[name] = functools.partial(_step, model, name)
    if "compute_loss" in entries:
        vars(model)["compute_loss"] = functools.partial(_own_loss, model)


def may_lack_targets(model: Model) -> bool:
    return bool(entries_of(model).keys() & {"train_step", "test_step", "compute_loss"})


def _step(model: Model, name: str, data: Nest) -> Any:
    layer_peers.gather_if_unbuilt(model)
    x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    step: Any = entries_of(model).get(name)
    with strays.noting(model, name, _MUST_BE_HELD):
        result = step(Batch(x, y, sample_weight, name == "train_step"))
    return structures.unwrapped(returned(result, model, name.title().replace("_", "")))


def _own_loss(
    model: Model,
    x: Nest = None,
    y: Nest = None,
    y_pred: Nest = None,
    sample_weight: Nest = None,
    training: bool = True,
) -> Tensor:
    with strays.noting(model, "compute_loss", _MUST_BE_HELD):
        loss = entries_of(model)["compute_loss"]((Batch(x, y, sample_weight, training), y_pred))
    return returned(loss, model, "ComputeLoss")


def train(model: Model, batch: Batch) -> Any:
    return default_step(model, (batch.x, batch.y, batch.sample_weight))


def test(model: Model, batch: Batch) -> Any:
    return keras.Model.test_step(model, (batch.x, batch.y, batch.sample_weight))


def predict(model: Model, batch: Batch) -> Nest:
    return keras.Model.predict_step(model, (batch.x,))


def compute_loss(model: Model, batch: Batch, predictions: list[Tensor]) -> Tensor:
    y_pred = structures.as_targets(model, predictions)
    return keras.Model.compute_loss(model, batch.x, batch.y, y_pred, batch.sample_weight)


def compute_metrics(model: Model, batch: Batch, loss: Tensor, predictions: list[Tensor]) -> Any:
    rows = tf.shape(keras.tree.flatten(batch.x)[0])[0]
    _keras.loss_tracker(model).update_state(loss, sample_weight=rows)
    y_pred = structures.as_targets(model, predictions or None)
    return model.compute_metrics(batch.x, batch.y, y_pred, batch.sample_weight)
