"""Losses, metrics, callbacks and the like, made from C# delegates."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import keras

from bridge import _private
from bridge.calls import strays, tensors
from bridge.calls.runtime import host
from bridge.calls.runtime.exclusion import exclusive
from gradients._tf import Tensor
from keras_compat._keras import Layer

Delegate = Callable[..., Tensor]
Hook = Callable[[int, dict[str, Any]], dict[str, float]]  # returns what it has set in the logs
Loss: TypeAlias = keras.Loss | Delegate | str
Schedule: TypeAlias = keras.optimizers.schedules.LearningRateSchedule

# Saved files name this as the module of a part that is written in C#. No such module exists,
# so loading can find the part only among the custom objects.
SAVED_MODULE = "keras_compat.dotnet"


def named_function(function: Delegate, name: str) -> Delegate:
    # Under one of Keras's own names it would be loaded as Keras's. The bare name still supplies it.
    is_taken = hasattr(keras.activations, name) or hasattr(keras.losses, name)
    return saved_as(f"dotnet>{name}" if is_taken else _valid(name), function)


def saved_as(name: str, function: Delegate) -> Delegate:
    def named(*arguments: Tensor) -> Tensor:
        return function(*arguments)

    named.__name__ = named.__qualname__ = name
    named.__module__ = SAVED_MODULE
    vars(named)["delegate"] = function
    return named


def initializer_from(function: Delegate, name: str) -> keras.Initializer:
    def call(self: keras.Initializer, shape: tuple[int, ...], dtype: str | None = None) -> Tensor:
        values = keras.ops.cast(function(tuple(shape)), dtype or keras.config.floatx())
        return keras.ops.broadcast_to(values, shape)

    return _instance(keras.Initializer, name, function, __call__=call)


def regularizer_from(function: Delegate, name: str) -> keras.Regularizer:
    return _instance(keras.Regularizer, name, function, __call__=staticmethod(function))


def constraint_from(function: Delegate, name: str) -> keras.constraints.Constraint:
    return _instance(keras.constraints.Constraint, name, function, __call__=staticmethod(function))


def schedule_from(function: Delegate, name: str) -> Schedule:
    def call(self: Schedule, step: Tensor) -> Tensor:
        return keras.ops.cast(function(keras.ops.cast(step, "float32")), "float32")

    return _instance(Schedule, name, function, __call__=call)


def metric_from(function: Delegate, name: str) -> keras.Metric:
    def initialize(self: keras.Metric) -> None:
        keras.metrics.MeanMetricWrapper.__init__(self, function, name=name)

    return _instance(keras.metrics.MeanMetricWrapper, name, function, __init__=initialize)


def delegate_of(part: object) -> Delegate | None:
    """The C# delegate that a part was made from, or that it is."""
    module = getattr(part, "__module__", None)
    if module == host.__name__ and inspect.isfunction(part):
        return part
    return getattr(part, "delegate", None) if module == SAVED_MODULE else None


def custom_object(name: str, part: Layer | Delegate) -> Delegate:
    """What Keras looks up by name when it loads: a function, or a class."""
    part = part.function if isinstance(part, keras.layers.Lambda) else part
    if not delegate_of(part):
        raise ValueError(
            f"The custom object {name!r} was not made by a From method. "
            "For a class of your own, give a factory: config => new MyLayer(...)."
        )
    if not inspect.isfunction(part):
        return type(part)
    # A bare delegate has the compiler's name, under which nobody would supply it the next time.
    return saved_as(name, part) if part is delegate_of(part) else part


def callback_from(hooks: dict[str, Hook]) -> keras.callbacks.Callback:
    callback = keras.callbacks.Callback()
    for name, hook in hooks.items():
        setattr(callback, re.sub(r"(?<!^)([A-Z])", r"_\1", name).lower(), _hook(name, hook))
    return callback


def metric_named(name: str) -> keras.Metric:
    metric = keras.metrics.get(name)
    if isinstance(metric, keras.Metric):
        return metric
    return keras.metrics.MeanMetricWrapper(metric, name=name)


def update_metric(metric: keras.Metric, *values: Tensor, **options: Tensor) -> None:
    with exclusive(strays.note(metric)):
        metric.update_state(*map(tensors.as_tensor, values), **options)


def apply_loss(
    loss: Loss,
    y_true: Tensor,
    y_pred: Tensor,
    sample_weight: Tensor | None = None,
) -> Tensor:
    loss = keras.losses.get(loss)
    if not isinstance(loss, keras.Loss):
        loss = _private.LossFunctionWrapper(loss)
    return loss(y_true, y_pred, sample_weight)


def apply_gradients(
    optimizer: keras.Optimizer, grads: list[Tensor | None], variables: list[keras.Variable]
) -> None:
    if len(grads) != len(variables):
        raise ValueError(f"Received {len(grads)} gradients for {len(variables)} variables.")
    with exclusive(strays.note(optimizer)):
        optimizer.apply(grads, variables)


def _hook(name: str, hook: Hook) -> Callable[..., None]:
    def run(number: int, logs: dict[str, Any] | None = None) -> None:
        logs = {} if logs is None else logs
        logs.update(hook(number, logs))

    return run if "Batch" in name or "Epoch" in name else lambda logs=None: run(0, logs)


def _instance(base: type, name: str, function: Delegate, **methods: object) -> Any:
    """The class carries the delegate, so an instance needs no config to be made again."""
    body = {"__module__": SAVED_MODULE, "get_config": lambda self: {}, **methods}
    body["delegate"] = staticmethod(function)
    body["from_config"] = classmethod(lambda cls, config: cls())
    return type(_valid(name), (base,), body)()


def _valid(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise ValueError(f"A name takes letters, digits, '_', '.' and '-'. Received: {name!r}")
    return name
