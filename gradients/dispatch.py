"""One step of the backward pass: choose an op's rule, run it, and check what it returns."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from gradients import registry
from gradients._tf import Op, Tensor
from gradients.registry import Entry, Scope

# `explain` listens here. The listener returns the entry to run in place of the chosen one.
listener: ContextVar[Callable[[Op, Entry], Entry] | None] = ContextVar("listener", default=None)


def differentiate(op: Op, grads: Sequence[Any], recorded_in: tuple[Scope, ...]) -> list[Any]:
    entry = registry.resolve(op.type, recorded_in)
    if not entry.handles_complex and any(t.dtype.is_complex for t in (*op.inputs, *op.outputs)):
        entry = registry.tensorflow_entry(op.type)
    return run(entry, op, grads)


def run(entry: Entry, op: Op, grads: Sequence[Any]) -> list[Any]:
    if listen := listener.get():
        entry = listen(op, entry)
    returned = entry.rule(op, *grads)
    results = list(returned) if isinstance(returned, list | tuple) else [returned]
    if len(results) != len(op.inputs):
        raise ValueError(
            f"{_describe(entry, op)} returned {len(results)} result(s), but the op has "
            f"{len(op.inputs)} input(s). Return one for each of op.inputs, in order, "
            "with None for an input that has no gradient."
        )
    if entry.source == "user":
        return [_checked(entry, op, index, result) for index, result in enumerate(results)]
    return results


def _checked(entry: Entry, op: Op, index: int, result: Any) -> Any:
    given: Tensor = op.inputs[index]
    if result is None or given.dtype in (tf.resource, tf.variant):
        return result
    if isinstance(result, tf.IndexedSlices):
        shape = tf.TensorShape([None]).concatenate(result.values.shape[1:])
    else:
        try:
            result = tf.convert_to_tensor(result, dtype_hint=given.dtype)
        except (TypeError, ValueError):
            raise TypeError(
                f"{_describe(entry, op)} returned {result!r} for input {index}. "
                "Expected a tensor or None."
            ) from None
        shape = result.shape
    if not (given.dtype.is_floating or given.dtype.is_complex):
        return None
    if result.dtype != given.dtype:
        raise TypeError(
            f"{_describe(entry, op)} returned dtype {result.dtype.name} for input {index}, "
            f"which is {given.dtype.name}. Cast the gradient to its input's dtype."
        )
    if not shape.is_compatible_with(given.shape):
        raise ValueError(
            f"{_describe(entry, op)} returned shape {shape} for input {index}, which has shape "
            f"{given.shape}. If the op broadcast that input, sum the gradient over those axes."
        )
    return result


def _describe(entry: Entry, op: Op) -> str:
    return f"The gradient rule {registry.rule_name(entry.rule)} for {op.type}"
