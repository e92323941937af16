"""Generic calls and conversions, and C# delegates as Python functions."""

import contextlib
import gc
import json
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import keras_compat
from bridge.calls.datasets import Plan
from bridge.calls.runtime import kernels
from bridge.generator.manifest import layer_type

get = getattr
assign = setattr
from_json = json.loads
weak_reference = weakref.ref
collect = gc.collect
to_list = list
to_int = int
address_of = id

# A class of any other module may share a name with one of ours, and be something else.
_BOUND = ("keras.", "keras_compat._additions.")

# Python objects that are not weights still cost this much, mostly in traced graphs.
_MODEL_BYTES = 4 << 20
_LAYER_BYTES = 64 << 10

_wrappers: "weakref.WeakValueDictionary[int, Callable[..., Any]]" = weakref.WeakValueDictionary()


class DotnetError(Exception):
    """Stands for a C# exception, which the number in its message identifies."""


class DotnetArgumentError(DotnetError, ValueError):
    """Code that tries inputs on a layer takes this for a refusal, as from a layer of Keras's."""


def wrap(entry: Callable[[list[Any]], None], key: int, name: str) -> Callable[..., Any]:
    """A real function, since Keras and autograph inspect what they are given."""

    def function(*arguments: Any, **named: Any) -> Any:
        exchange = [*arguments, *named.values()]
        entry(exchange)
        error, result = exchange.pop()
        if error is not None:
            raise (DotnetArgumentError if error.startswith("Argument") else DotnetError)(error)
        return result

    function.__name__ = function.__qualname__ = name
    return _wrappers.setdefault(key, tf.autograph.experimental.do_not_convert(function))


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


def call_method(target: Any, method: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(target, method)(*args, **kwargs)


def call_within(
    contexts: Sequence[Any], function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """A context is a tape, or a function that makes a context manager."""
    with contextlib.ExitStack() as stack:
        for context in contexts:
            stack.enter_context(context() if callable(context) else context)
        return function(*args, **kwargs)


def identity(value: Any) -> Any:
    return value


def describe(value: Any) -> tuple[int, list[str], int]:
    """The number of its C# peer or 0, the names of its Keras classes, and about its size."""
    names = [cls.__name__ for cls in type(value).__mro__ if cls.__module__.startswith(_BOUND)]
    size = 0
    if isinstance(value, keras.Model):
        kernels.note_new_model()
    if isinstance(value, keras.Layer):
        names = list(map(layer_type, names))
        size = _MODEL_BYTES if isinstance(value, keras.Model) else _LAYER_BYTES
        size += sum(4 * math.prod(weight.shape) for weight in value.weights)
    elif isinstance(value, keras.Variable):
        size = 4 * math.prod(value.shape)
    elif isinstance(value, Plan):
        size = value.held_bytes
    elif isinstance(value, keras_compat.data.Table):
        size = value.nbytes
    return getattr(value, "__dict__", {}).get("_peer_number", 0), names, size


def to_float(value: Any) -> float:
    return float(np.asarray(value).item())


def to_json(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        return keras.saving.serialize_keras_object(item)

    # JSON has no infinities, so they become strings.
    return json.dumps(json.loads(json.dumps(value, default=plain), parse_constant=str))
