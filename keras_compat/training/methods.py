"""The methods that an adopted model trains with: each picks our way or Keras's, and says why."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras, switch
from keras_compat._keras import Model
from keras_compat.training import arrays, loop, step
from keras_compat.training.runner import Runner

_SIGNATURES = {
    name: inspect.signature(getattr(keras.Model, name)) for name in ("fit", "evaluate", "predict")
}
_STEP_COUNTS = ("steps", "steps_per_epoch", "validation_steps")


@dataclass
class Record:
    """What we keep on a model. It is no list or dict, which Keras would try to save."""

    accelerated: bool = field(default_factory=switch.is_accelerated)
    # For each method that has run, why Keras's loop ran it, or None if ours did.
    obstacles: dict[str, str | None] = field(default_factory=dict)
    # Keras's `predict_function`, and our runner that was made along with it.
    predicting: tuple[Any, Runner] | None = None


def record_of(model: Model) -> Record:
    record: Record = model.__dict__.setdefault("_loop_record", Record())
    return record


def runner_of(model: Model, method: str) -> Runner | None:
    predicting = record_of(model).predicting
    function = {
        "fit": model.train_function,
        "evaluate": model.test_function,
        "predict": predicting and predicting[1],
    }[method]
    return function if isinstance(function, Runner) else None


def make_train_function(model: Model, force: bool = False) -> Any:
    force = step.hand_rules_to_replicas(model) or force
    return _make(model, "train", force)


def make_test_function(model: Model, force: bool = False) -> Any:
    return _make(model, "test", force)


def make_predict_function(model: Model, force: bool = False) -> Any:
    _follow_switch(model)
    return type(model).make_predict_function(model, force)


def _make(model: Model, phase: str, force: bool) -> Any:
    _follow_switch(model)
    maker = f"make_{phase}_function"
    if _obstacle_in_model(model) or _keras.is_distributed(model) or _overrides(model, maker):
        return getattr(type(model), maker)(model, force)
    if force or getattr(model, f"{phase}_function") is None:
        setattr(model, f"{phase}_function", Runner(model, getattr(model, f"{phase}_step")))
    return getattr(model, f"{phase}_function")


def _follow_switch(model: Model) -> None:
    record = record_of(model)
    if record.accelerated != switch.is_accelerated():
        record.accelerated = switch.is_accelerated()
        model.train_function = model.test_function = model.predict_function = None


def _overrides(model: Model, method: str) -> bool:
    return getattr(type(model), method) is not getattr(keras.Model, method)


def _predict(model: Model, **arguments: Any) -> Any:
    model.make_predict_function()
    record = record_of(model)
    if record.predicting is None or record.predicting[0] is not model.predict_function:
        runner = Runner(model, model.predict_step, collects=True)
        record.predicting = (model.predict_function, runner)
    return loop.predict(model, record.predicting[1], **arguments)


_OURS: dict[str, Callable[..., Any]] = {
    "fit": loop.fit,
    "evaluate": loop.evaluate,
    "predict": _predict,
}


def _run(method: str, model: Model, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    bound = _SIGNATURES[method].bind(model, *args, **kwargs)
    bound.apply_defaults()
    arguments = dict(list(bound.arguments.items())[1:])
    obstacle = _obstacle_in_model(model) or _obstacle_in_call(method, model, arguments)
    record_of(model).obstacles[method] = obstacle
    if obstacle:
        return getattr(keras.Model, method)(model, *args, **kwargs)
    for unused in (*_STEP_COUNTS, "kwargs"):
        arguments.pop(unused, None)
    return _keras.filter_traceback(_OURS[method])(model, **arguments)


def predicts_piece_by_piece(model: Model, x: Any, steps: int | None) -> bool:
    """Whether `predict` would run in our loop, which never holds a copy of all of `x`."""
    arguments = {"x": x, "steps": steps}
    return not (_obstacle_in_model(model) or _obstacle_in_call("predict", model, arguments))


def _obstacle_in_model(model: Model) -> str | None:
    if not switch.is_accelerated():
        return "acceleration is off"
    if model.run_eagerly or tf.config.functions_run_eagerly():
        return "the model runs eagerly"
    if tf.distribute.has_strategy() and not _keras.is_distributed(model):
        return "it runs in the scope of a strategy that the model was not made under"
    return None


def _obstacle_in_call(method: str, model: Model, arguments: dict[str, Any]) -> str | None:
    if method != "predict" and not model.compiled:
        return "the model is not compiled"
    if method == "predict" and _keras.is_distributed(model):
        return "the model is distributed"
    takes_streams = method != "predict" and model.steps_per_execution == 1

    def is_ours(x: Any = None, *others: Any) -> bool:
        if isinstance(x, tf.data.Dataset):
            return takes_streams and all(other is None for other in others)
        return x is not None and arrays.are_dense(x, *others)

    held_out = arguments.get("validation_data")
    if not is_ours(*(arguments.get(name) for name in ("x", "y", "sample_weight"))):
        return "ours does not take this kind of data"
    if held_out is not None and not is_ours(
        *(held_out if isinstance(held_out, tuple | list) else [held_out])
    ):
        return "ours does not take this kind of validation data"
    if counts := [name for name in _STEP_COUNTS if arguments.get(name) is not None]:
        return f"{counts[0]} is given"
    sizes = [arguments.get(name) for name in ("batch_size", "validation_batch_size")]
    if (
        arguments.get("kwargs")
        or arguments.get("shuffle") == "batch"
        or not all(
            size is None or (isinstance(size, int | np.integer) and size > 0) for size in sizes
        )
        or keras.config.max_epochs()
        or keras.config.max_steps_per_epoch()
    ):
        return "an argument or setting is one that only Keras's loop takes"
    if method == "predict" and (
        model.steps_per_execution > 1 or _overrides(model, "make_predict_function")
    ):
        return "the model has its own steps_per_execution or predict function"
    return None


class Training:
    """Sits under a user's subclass, so that `super().train_step` and `super().fit` are ours."""

    def train_step(self, data: Any) -> Any:
        return step.default_step(self, data)

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        return _run("fit", self, args, kwargs)

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        return _run("evaluate", self, args, kwargs)

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        return _run("predict", self, args, kwargs)


for _name, _signature in _SIGNATURES.items():
    # Tools such as scikit-learn's wrappers read the parameters.
    getattr(Training, _name).__signature__ = _signature
    getattr(Training, _name).__doc__ = getattr(keras.Model, _name).__doc__


def loop_methods(model: Model) -> dict[str, Callable[..., Any]]:
    """Ours, for those of `fit`, `evaluate` and `predict` that the model's class leaves alone."""
    return {name: getattr(Training, name) for name in _OURS if not _overrides(model, name)}
