"""The gradient registry and its tape, for C#."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

import gradients
from gradients import registry
from gradients._tf import Op, Tensor
from gradients.registry import Rule

lookup = gradients.lookup
registered_ops = gradients.registered_ops
check = gradients.check

RuleDelegate = Callable[[Op, tuple[Tensor, ...]], list[Tensor]]

# One delegate gives one rule, so that a model is not traced again for each override.
_rules: "weakref.WeakValueDictionary[int, Rule]" = weakref.WeakValueDictionary()


def make_tape(persistent: bool, watch_accessed_variables: bool) -> gradients.GradientTape:
    # Entering it settles whether it belongs to eager code or to the graph being traced.
    with gradients.GradientTape(persistent, watch_accessed_variables) as tape:
        return tape


def watch(tape: gradients.GradientTape, tensors: list[Tensor]) -> None:
    sources = [_source(tensor) for tensor in tensors]
    for source in sources:
        if not (source.dtype.is_floating or source.dtype.is_complex):
            raise TypeError(f"Only floats have gradients. Received {source.dtype.name}: cast it.")
    tape.watch(sources)


def gradient(
    tape: gradients.GradientTape, target: Tensor, sources: list[Tensor], seed: Tensor
) -> list[Tensor]:
    target = _source(target)
    if seed is not None:
        seed = tf.broadcast_to(tf.cast(seed, target.dtype), tf.shape(target))
    return list(tape.gradient(target, [_source(source) for source in sources], seed))


def jacobian(tape: gradients.GradientTape, target: Tensor, source: Tensor) -> Tensor:
    return tape.jacobian(_source(target), _source(source))


def register(op_type: str, delegate: RuleDelegate, replace: bool) -> None:
    gradients.register(op_type, replace=replace)(_rule(delegate))


def override(delegates: dict[str, RuleDelegate]) -> Callable[[], Any]:
    scope = registry.Scope({op_type: _rule(delegate) for op_type, delegate in delegates.items()})
    return functools.partial(registry.activate, scope)


def apply_rule(rule: Rule, op: Op, grads: list[Tensor]) -> Any:
    return rule(op, *grads)


def attribute(op: Op, name: str) -> Any:
    try:
        return op.get_attr(name)
    except (KeyError, ValueError, LookupError, tf.errors.OpError):
        raise ValueError(f"The op {op.type} has no attribute {name!r}.") from None


def explain(function: Callable[..., Tensor], *inputs: Tensor) -> tuple[list[tuple[str, ...]], str]:
    steps = gradients.explain(function, *inputs)
    return [(step.op, step.name, step.source, step.rule) for step in steps], str(steps)


def _rule(delegate: RuleDelegate) -> Rule:
    def rule(op: Op, *grads: Tensor) -> list[Tensor]:
        return delegate(op, grads)

    rule.__name__ = delegate.__name__
    return _rules.setdefault(id(delegate), rule)


def _source(value: Tensor) -> Tensor:
    if isinstance(value, keras.Variable):
        return value.value
    if keras.backend.is_keras_tensor(value):
        raise TypeError("A tape cannot record a symbolic Input. Apply the model to real data.")
    return value if isinstance(value, tf.Tensor) else tf.convert_to_tensor(value)
