"""Losses, metrics, callbacks and the like, made from C# delegates."""

import re
from collections.abc import Callable
from typing import Any

import keras

from bridge import _private
from bridge.calls import tensors
from bridge.calls.exclusion import exclusive
from gradients._tf import Tensor

# Saved files name this as the module of a part that is written in C#. No such module exists,
# so loading can find the part only among the custom objects.
SAVED_MODULE = "keras_compat.dotnet"


def named_function(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    def named(*arguments: Any) -> Any:
        return function(*arguments)

    named.__name__ = named.__qualname__ = _valid(name)
    named.__module__ = SAVED_MODULE
    return named


def initializer_from(function: Callable[..., Any], name: str) -> Any:
    def call(self: Any, shape: Any, dtype: Any = None) -> Tensor:
        values = keras.ops.cast(function(tuple(shape)), dtype or keras.config.floatx())
        return keras.ops.broadcast_to(values, shape)

    return _instance(keras.Initializer, name, __call__=call)


def regularizer_from(function: Callable[..., Any], name: str) -> Any:
    return _instance(keras.Regularizer, name, __call__=staticmethod(function))


def constraint_from(function: Callable[..., Any], name: str) -> Any:
    return _instance(keras.constraints.Constraint, name, __call__=staticmethod(function))


def schedule_from(function: Callable[..., Any], name: str) -> Any:
    def call(self: Any, step: Any) -> Tensor:
        return keras.ops.cast(function(keras.ops.cast(step, "float32")), "float32")

    return _instance(keras.optimizers.schedules.LearningRateSchedule, name, __call__=call)


def metric_from(function: Callable[..., Any], name: str) -> Any:
    def initialize(self: Any) -> None:
        keras.metrics.MeanMetricWrapper.__init__(self, function, name=name)

    return _instance(keras.metrics.MeanMetricWrapper, name, __init__=initialize)


def custom_object(name: str, part: Any) -> Any:
    """What Keras looks up by name when it loads: a function, or a class."""
    if getattr(part, "__module__", None) != SAVED_MODULE or hasattr(part, "_peer_number"):
        raise ValueError(
            f"The custom object {name!r} was not made by a From method. "
            "For a class of your own, give a factory: config => new MyLayer(...)."
        )
    return part if hasattr(part, "__name__") else type(part)


def callback_from(hooks: dict[str, Callable[..., None]]) -> Any:
    callback = keras.callbacks.Callback()
    for name, hook in hooks.items():
        setattr(callback, re.sub(r"(?<!^)([A-Z])", r"_\1", name).lower(), _hook(name, hook))
    return callback


def metric_named(name: str) -> Any:
    metric = keras.metrics.get(name)
    if isinstance(metric, keras.Metric):
        return metric
    return keras.metrics.MeanMetricWrapper(metric, name=name)


def update_metric(metric: Any, *values: Any, **options: Any) -> None:
    with exclusive(metric):
        metric.update_state(*map(tensors.as_tensor, values), **options)


def apply_loss(loss: Any, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
    loss = keras.losses.get(loss)
    if not isinstance(loss, keras.Loss):
        loss = _private.LossFunctionWrapper(loss)
    return loss(y_true, y_pred, sample_weight)


def apply_gradients(optimizer: Any, grads: list[Any], variables: list[Any]) -> None:
    if len(grads) != len(variables):
        raise ValueError(f"Received {len(grads)} gradients for {len(variables)} variables.")
    with exclusive(optimizer):
        optimizer.apply(grads, variables)


def _hook(name: str, hook: Callable[..., None]) -> Callable[..., None]:
    if "Batch" in name or "Epoch" in name:
        return lambda number, logs=None: hook(number, logs or {})
    return lambda logs=None: hook(logs or {})


def _instance(base: type, name: str, **methods: Any) -> Any:
    """The class carries the delegate, so an instance needs no config to be made again."""
    body = {"__module__": SAVED_MODULE, "get_config": lambda self: {}, **methods}
    body["from_config"] = classmethod(lambda cls, config: cls())
    return type(_valid(name), (base,), body)()


def _valid(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise ValueError(f"A name takes letters, digits, '_', '.' and '-'. Received: {name!r}")
    return name
