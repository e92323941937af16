"""Replaces the methods and variables of layers for a while, as one thread sees them."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import tensorflow as tf

from gradients import _tf
from gradients._tf import Tensor
from keras_compat._keras import Layer, Model

Method = Callable[..., Any]
StandIn = tuple[Layer, str, Method]  # with the name of the method that it replaces

_one_at_a_time = threading.RLock()  # two models can share a layer


@contextlib.contextmanager
def methods(stand_ins: Iterable[StandIn]) -> Iterator[None]:
    """Each stand-in takes the method that it replaces, then that method's arguments."""
    with _one_at_a_time, contextlib.ExitStack() as undoing:
        # Keras has said this when the model was made.
        undoing.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask attached")
        for layer, name, stand_in in stand_ins:
            own = vars(layer)
            if name in own:
                undoing.callback(own.__setitem__, name, own[name])
            else:
                undoing.callback(own.pop, name)
            own[name] = _on_this_thread(stand_in, getattr(layer, name))
        yield


def _on_this_thread(stand_in: Method, method: Method) -> Method:
    thread = threading.get_ident()

    @functools.wraps(method)
    def choose(*args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() == thread:
            return stand_in(method, *args, **kwargs)
        return method(*args, **kwargs)

    plain: Method = tf.autograph.experimental.do_not_convert(choose)
    return plain


def values_of(model: Model) -> list[Tensor]:
    """Of the model's variables, as they are now. They share the variables' memory."""
    return [tf.convert_to_tensor(variable.value) for variable in model.variables]


@contextlib.contextmanager
def variables(model: Model, values: list[Tensor]) -> Iterator[keras.StatelessScope]:
    """Meanwhile the model computes from these values, and changes nothing."""
    with tf.device("/cpu:0"), _Scope(list(zip(model.variables, values, strict=True))) as scope:
        yield scope


class _Scope(keras.StatelessScope):  # type: ignore[misc]
    """A user's own tf.function keeps its trace for good, so it gets the real variables."""

    def __init__(self, mapping: list[tuple[keras.Variable, Tensor]]) -> None:
        super().__init__(mapping)
        self._graph = _tf.current_graph()

    def get_current_value(self, variable: keras.Variable) -> Tensor | None:
        return super().get_current_value(variable) if is_inside(self._graph) else None

    def add_update(self, update: tuple[keras.Variable, Tensor]) -> None:
        if is_inside(self._graph):
            super().add_update(update)
        else:
            update[0].value.assign(update[1])


def is_inside(graph: tf.Graph) -> bool:
    """Whether ops now go to this graph, or to a loop or branch in it."""
    current = _tf.current_graph()
    while getattr(current, "is_control_flow_graph", False):
        current = current.outer_graph
    return current is graph
