"""Gives a Keras model or layer our lowerings and training, in place.

Methods are set on the instance and its class stays Keras's own, so `isinstance`, cloning and
saving see nothing unusual, and other instances are untouched.
"""

from collections.abc import Callable
from types import MethodType
from typing import Any, TypeVar

import keras

from keras_compat import _keras, distribution, lowerings
from keras_compat._keras import Model
from keras_compat.files import writing
from keras_compat.training import methods as training
from keras_compat.training.step import step_through_registry

AnyLayer = TypeVar("AnyLayer")


def adopt(model: AnyLayer) -> AnyLayer:
    """Lower a model's layers and train it through the gradient registry. Returns the model.

    Layers that it shares with another model change for that model too.
    """
    if not isinstance(model, keras.Layer):
        raise TypeError(f"Expected a Keras model or layer. Received: {model!r}")
    for layer in _keras.all_layers(model):
        lowerings.lower(layer)
        if isinstance(layer, keras.Model) and "make_train_function" not in vars(layer):
            _take_over(layer)
    return model


def _take_over(model: Model) -> None:
    model.train_function = model.test_function = model.predict_function = None
    _keras.watch_jit_compile(model)
    methods: dict[str, Callable[..., Any]] = {
        "train_step": step_through_registry,
        "make_train_function": _adopting_first(training.make_train_function),
        "make_test_function": _adopting_first(training.make_test_function),
        "make_predict_function": _adopting_first(training.make_predict_function),
        "__reduce_ex__": _reduce,
        **training.loop_methods(model),
        **writing.MODEL_METHODS,
        **(distribution.MODEL_METHODS if _keras.is_distributed(model) else {}),
    }
    for name, method in methods.items():
        # A method that the user put on this very instance stays theirs.
        model.__dict__.setdefault(name, MethodType(method, model))


def _adopting_first(make_function: Callable[..., Any]) -> Callable[..., Any]:
    """Layers may have been added since the model was adopted."""

    def make(model: Model, force: bool = False) -> Any:
        return make_function(adopt(model), force)

    return make


def _reduce(model: Model, protocol: int) -> tuple[Any, ...]:
    """A copy or a pickle of an adopted model is adopted too."""
    return _restore, model.__reduce__()


def _restore(load: Callable[..., Model], arguments: tuple[Any, ...]) -> Model:
    return adopt(load(*arguments))
