"""The methods that an adopted model trains with: each picks our way or Keras's, and notes why."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import checkpoints
from keras_compat._keras import Model
from keras_compat._support import switch
from keras_compat._support.marker import adoption_of
from keras_compat._training import loop, obstacles, step
from keras_compat._training.feeding import texts
from keras_compat._training.step_function import StepFunction, StepRunner
from keras_compat.data.encoding import feeding

_SIGNATURES = {
    name: inspect.signature(getattr(keras.Model, name))
    for name in ("compile", "fit", "evaluate", "predict")
}
_FUNCTIONS = {"fit": "train_function", "evaluate": "test_function", "predict": "predict_function"}


# Tools such as scikit-learn's wrappers read the parameters, so these show Keras's.
@functools.wraps(keras.Model.compile)
def compile(model: Model, *args: Any, **kwargs: Any) -> None:
    given = _SIGNATURES["compile"].bind(model, *args, **kwargs)
    _check_stride(given.arguments.get("steps_per_execution", 1))
    keras.Model.compile(model, *args, **kwargs)


@functools.wraps(keras.Model.fit)
def fit(model: Model, *args: Any, **kwargs: Any) -> Any:
    return _run("fit", loop.fit, model, args, kwargs)


@functools.wraps(keras.Model.evaluate)
def evaluate(model: Model, *args: Any, **kwargs: Any) -> Any:
    return _run("evaluate", loop.evaluate, model, args, kwargs)


@functools.wraps(keras.Model.predict)
def predict(model: Model, *args: Any, **kwargs: Any) -> Any:
    return _run("predict", _predict, model, args, kwargs)


def make_train_function(model: Model, force: bool = False) -> Any:
    return _make(model, "train", step.hand_rules_to_replicas(model) or force)


def make_test_function(model: Model, force: bool = False) -> Any:
    return _make(model, "test", force)


def make_predict_function(model: Model, force: bool = False) -> Any:
    _prepare(model)
    return type(model).make_predict_function(model, force)


def runner_of(model: Model, method: str) -> StepRunner | None:
    """What runs the steps of `fit`, `evaluate` or `predict`, if it is ours."""
    is_predict = method == "predict"
    found = adoption_of(model).predicting if is_predict else getattr(model, _FUNCTIONS[method])
    return found if isinstance(found, StepRunner) else None


def predicts_piece_by_piece(model: Model, x: Any, steps: int | None) -> bool:
    """Whether `predict` would run in our loop, which never holds a copy of all of `x`."""
    return not obstacles.to_loop("predict", model, {"x": x, "steps": steps})


def _make(model: Model, phase: str, force: bool) -> Any:
    _prepare(model)
    maker, name = f"make_{phase}_function", f"{phase}_function"
    if obstacles.in_model(model) or _keras.is_distributed(model) or _keras.overrides(model, maker):
        return getattr(type(model), maker)(model, force)
    if force or getattr(model, name) is None:
        setattr(model, name, StepFunction(model, getattr(model, f"{phase}_step")))
    return getattr(model, name)


def _prepare(model: Model) -> None:
    _check_stride(model.steps_per_execution)
    adoption = adoption_of(model)
    if adoption.is_accelerated != switch.is_accelerated():
        adoption.is_accelerated = switch.is_accelerated()
        model.train_function = model.test_function = model.predict_function = None


def _check_stride(steps_per_execution: Any) -> None:
    if not obstacles.is_count(steps_per_execution):
        raise ValueError(
            f"steps_per_execution must be a whole number, 1 or more. "
            f"Received: {steps_per_execution!r}"
        )


def _predict(model: Model, **arguments: Any) -> Any:
    model.make_predict_function()
    runner = runner_of(model, "predict")
    if runner is None or runner.function is not model.predict_function:
        runner = adoption_of(model).predicting = StepRunner.for_predicting(model)
    return loop.predict(model, runner, **arguments)


def _arguments(method: str, model: Model, args: tuple[Any, ...], kwargs: Any) -> dict[str, Any]:
    bound = _SIGNATURES[method].bind(model, *args, **kwargs)
    bound.apply_defaults()
    arguments = dict(list(bound.arguments.items())[1:])
    feeding.unpack(model, method, arguments)
    arguments["x"] = texts.as_tensors(model, arguments["x"])
    if "y" in arguments:
        arguments["y"] = texts.as_labels(arguments["y"])
    if isinstance(held_out := arguments.get("validation_data"), tuple | list) and held_out:
        x, y, weights = held_out[0], held_out[1:2], held_out[2:]
        arguments["validation_data"] = (
            texts.as_tensors(model, x),
            *map(texts.as_labels, y),
            *weights,
        )
    if method == "fit" and arguments["callbacks"]:
        arguments["callbacks"] = checkpoints.arranged(arguments["callbacks"])
    return arguments


def _run(
    method: str, ours: Callable[..., Any], model: Model, args: tuple[Any, ...], kwargs: Any
) -> Any:
    arguments = _arguments(method, model, args, kwargs)
    obstacle = adoption_of(model).obstacles[method] = obstacles.to_loop(method, model, arguments)
    try:
        if obstacle:
            others = arguments.pop("kwargs", {})
            return getattr(keras.Model, method)(model, **arguments, **others)
        for unused in (*obstacles.STEP_COUNTS, "kwargs"):
            arguments.pop(unused, None)
        return _keras.filter_traceback(ours)(model, **arguments)
    except TypeError as error:
        if "'NoneType' object is not callable" in str(error) and not getattr(
            model, _FUNCTIONS[method]
        ):
            raise RuntimeError(
                f"{model.name} was compiled again during its own {method}, which dropped the step "
                f"that was running. Stop the {method} first, compile, and start another."
            ) from error
        raise
