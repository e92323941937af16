"""The C# delegates in a model. A config holds only their names, so each needs its own."""

import inspect
from collections.abc import Iterator

import keras

from bridge.calls import peers
from bridge.calls.parts import Delegate, delegate_of, saved_as
from keras_compat import _keras
from keras_compat._keras import Layer, Model


def check_for_saving(model: Model) -> None:
    # Which initializer a loaded weight started from makes no difference.
    parts = [part for part in _in_layers(model) if not isinstance(part, keras.Initializer)]
    _refuse_shared_names([*parts, *keras.tree.flatten(_keras.compile_arguments(model))], model)


def for_cloning(model: Model) -> dict[str, Delegate]:
    """The model's own delegates, as the custom objects that make it again."""
    parts = _in_layers(model)
    _refuse_shared_names(parts, model)
    return {_custom_object(part).__name__: _custom_object(part) for part in parts}


def _in_layers(model: Model) -> list[object]:
    layers = list(_described(model))
    _name_lambdas_apart([layer for layer in layers if isinstance(layer, keras.layers.Lambda)])
    return [value for layer in layers for value in vars(layer).values() if delegate_of(value)]


def _described(layer: Layer) -> Iterator[Layer]:
    """The layers that a config describes. A C# class makes its own parts."""
    if not peers.is_subclass(layer):
        yield layer
        for inner in _keras.direct_layers(layer):
            yield from _described(inner)


def _name_lambdas_apart(lambdas: list[keras.layers.Lambda]) -> None:
    """The compiler's names repeat between classes. Where they do, the layer's name serves."""
    shared = _shared_names([layer.function for layer in lambdas])
    for layer in lambdas:
        if (delegate := delegate_of(layer.function)) and layer.function.__name__ in shared:
            layer.function = saved_as(layer.name, delegate)


def _refuse_shared_names(parts: list[object], model: Model) -> None:
    if shared := _shared_names(parts):
        raise ValueError(
            f"Two delegates in {model.name} are named '{min(shared)}', so one would stand for "
            "both. Give each a name of its own, or make one part and use it in both places."
        )


def _shared_names(parts: list[object]) -> set[str]:
    named = [(_custom_object(it).__name__, made) for it in parts if (made := delegate_of(it))]
    last = dict(named)
    return {name for name, delegate in named if last[name] is not delegate}


def _custom_object(part: object) -> Delegate:
    return part if inspect.isfunction(part) else type(part)
