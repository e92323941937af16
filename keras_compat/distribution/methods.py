"""The methods of a model that has a strategy."""

from collections.abc import Callable
from typing import Any

from keras_compat._keras import Model


def fit(model: Model, *args: Any, **kwargs: Any) -> Any:
    return type(model).fit(model, *args, **kwargs)


def evaluate(model: Model, *args: Any, **kwargs: Any) -> Any:
    return type(model).evaluate(model, *args, **kwargs)


def predict(model: Model, *args: Any, **kwargs: Any) -> Any:
    return type(model).predict(model, *args, **kwargs)


MODEL_METHODS: dict[str, Callable[..., Any]] = {
    "fit": fit,
    "evaluate": evaluate,
    "predict": predict,
}
