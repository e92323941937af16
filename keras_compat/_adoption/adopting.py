"""Gives a Keras model or layer our lowerings and methods, in place.

Methods are set on the instance and its class stays Keras's own, so `isinstance`, cloning and
saving see nothing unusual, and other instances are untouched.
"""

import functools
from collections.abc import Callable
from enum import Enum, auto
from types import MethodType
from typing import Any, TypeVar

import keras

from keras_compat import _keras, _lowerings
from keras_compat._adoption import channels_first
from keras_compat._distribution import entry_points as distributed
from keras_compat._files import pickling, weights, writing
from keras_compat._files.export import exporting
from keras_compat._keras import Model
from keras_compat._support import jit_choice, marker, masking
from keras_compat._training import entry_points as training
from keras_compat._training.step import default_step, step_through_registry
from keras_compat.data.encoding import feeding

AnyLayer = TypeVar("AnyLayer")
Method = Callable[..., Any]


def adopt(model: AnyLayer) -> AnyLayer:
    """Lower a model's layers and train it through the gradient registry. Returns the model.

    Layers that it shares with another model change for that model too.
    """
    if not isinstance(model, keras.Layer):
        raise TypeError(f"Expected a Keras model or layer. Received: {model!r}")
    for layer in _keras.all_layers(model):
        _lowerings.lower(layer)
        channels_first.spare_compiling(layer)
        masking.pass_on(layer)
        if isinstance(layer, keras.Model) and not marker.is_adopted(layer):
            _give_methods(layer)
    return model


@functools.cache
def adopting(make: Callable[..., Any]) -> Callable[..., Any]:
    """One of Keras's functions, whose result is adopted if it is a model or a layer."""

    @functools.wraps(make)
    def made(*args: Any, **kwargs: Any) -> Any:
        result = make(*args, **kwargs)
        return adopt(result) if isinstance(result, keras.Layer) else result

    return made


def _with_new_layers(make_function: Method, name: str) -> Method:
    """Layers may have been added since the model was adopted."""

    def make(model: Model, force: bool = False) -> Any:
        return make_function(adopt(model) if getattr(model, name) is None else model, force)

    return make


@functools.wraps(exporting.export)
def _export(model: Model, *args: Any, sample: Any = None, **kwargs: Any) -> float | None:
    """The sample may be a table, of which the files know nothing."""
    return exporting.export(model, *args, sample=feeding.inputs(model, sample), **kwargs)


def _reduce(model: Model, protocol: int) -> tuple[Any, ...]:
    """A copy or a pickle of an adopted model is adopted too."""
    return _restore, pickling.reduce(model)


def _restore(load: Callable[..., Model], arguments: tuple[Any, ...]) -> Model:
    """Pickles name this function."""
    return adopt(load(*arguments))


class _Role(Enum):
    REPLACES = auto()  # Keras's method. A subclass's own wins, and finds ours through `super()`.
    WRAPS = auto()  # whichever method the class has
    WRAPS_IF_DISTRIBUTED = auto()


# Every method that adoption sets. A later row of the same name wins.
_METHODS: list[tuple[_Role, str, Method]] = [
    (_Role.REPLACES, "compile", training.compile),
    (_Role.REPLACES, "fit", training.fit),
    (_Role.REPLACES, "evaluate", training.evaluate),
    (_Role.REPLACES, "predict", training.predict),
    (_Role.REPLACES, "train_step", default_step),
    (_Role.REPLACES, "save", writing.save_model),
    (_Role.REPLACES, "save_weights", writing.save_weights),
    (_Role.REPLACES, "load_weights", weights.load_weights),
    (_Role.REPLACES, "export", _export),
    (_Role.WRAPS, "train_step", step_through_registry),
    *(
        (_Role.WRAPS, f"make_{name}", _with_new_layers(make, name))
        for name, make in [
            ("train_function", training.make_train_function),
            ("test_function", training.make_test_function),
            ("predict_function", training.make_predict_function),
        ]
    ),
    (_Role.WRAPS, "__reduce_ex__", _reduce),
    (_Role.WRAPS, _keras.RESOLVES_AUTO_JIT, jit_choice.resolve_auto),
    (_Role.WRAPS, _keras.SEES_ASSIGNMENTS, jit_choice.note_assignment),
    (_Role.WRAPS_IF_DISTRIBUTED, "compile", distributed.compile),
    (_Role.WRAPS_IF_DISTRIBUTED, "fit", distributed.fit),
    (_Role.WRAPS_IF_DISTRIBUTED, "evaluate", distributed.evaluate),
    (_Role.WRAPS_IF_DISTRIBUTED, "predict", distributed.predict),
    (_Role.WRAPS_IF_DISTRIBUTED, "train_on_batch", distributed.train_on_batch),
    (_Role.WRAPS_IF_DISTRIBUTED, "test_on_batch", distributed.test_on_batch),
    (_Role.WRAPS_IF_DISTRIBUTED, "predict_on_batch", distributed.predict_on_batch),
    (_Role.WRAPS_IF_DISTRIBUTED, _keras.PREPARES_ITERATOR, distributed.prepare),
]


def _give_methods(model: Model) -> None:
    def is_for_it(role: _Role, name: str) -> bool:
        if role is _Role.REPLACES:
            return not _keras.overrides(model, name)
        return role is _Role.WRAPS or _keras.is_distributed(model)

    methods = {name: method for role, name, method in _METHODS if is_for_it(role, name)}
    users = frozenset(methods.keys() & vars(model).keys())
    marker.mark(model, marker.Adoption(users))
    model.train_function = model.test_function = model.predict_function = None
    vars(model).update({name: MethodType(methods[name], model) for name in methods.keys() - users})


def _through_super(method: Method) -> Method:
    @functools.wraps(method)
    def inherited(model: Model, *args: Any, **kwargs: Any) -> Any:
        return method(model if marker.is_adopted(model) else adopt(model), *args, **kwargs)

    return inherited


# Sits under a subclass of our `Model`, so that `super().fit` and the like are ours. It lacks
# `compile`, since Keras does not compile a loaded model whose class has its own.
Adopted = type(
    "Adopted",
    (),
    {
        name: _through_super(it)
        for role, name, it in _METHODS
        if role is _Role.REPLACES and name != "compile"
    },
)
