"""Reports whose rule differentiates each op."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from gradients import _tf, dispatch, registry
from gradients._tf import Op, Tensor
from gradients.registry import Entry, Source
from gradients.tape import GradientTape


@dataclass(frozen=True)
class Step:
    """One op on the backward path."""

    op: str
    name: str
    source: Source
    rule: str


class Explanation(tuple[Step, ...]):
    """The steps from the outputs back to the inputs. It prints as a table, a row to an op type."""

    def __str__(self) -> str:
        counts = Counter((step.op, step.source, step.rule) for step in self)
        rows = [("op", "source", "rule", "count"), *((*key, str(n)) for key, n in counts.items())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    __repr__ = __str__


def explain(f: Callable[..., Any], *inputs: Any) -> Explanation:
    """Trace `f` and list its backward path to the inputs and to the variables that it reads.

    `f` may be a model, which is traced in training mode and needs no inputs once it is built
    from an `Input`. Nothing is run, so no weight changes.
    """
    is_model = hasattr(f, "trainable_variables") and hasattr(f, "compute_output_shape")
    if is_model and not inputs:
        arguments = [_input_specs(f)]
    else:
        arguments = [_as_tensors(value) for value in inputs]
        if is_model and len(arguments) > 1:
            arguments = [arguments]
    steps: list[Step] = []

    def listen(op: Op, entry: Entry) -> Entry:
        custom = _tf.has_custom_gradient(op)
        rule = "custom_gradient" if custom else registry.rule_name(entry.rule)
        source = "user" if custom and not _tf.op_wrapped_by(op) else entry.source
        steps.append(Step(op.type, op.name, source, rule))
        return Entry(_zeros, "none") if entry.rule is registry.missing else entry

    def backward(*values: Any) -> None:
        steps.clear()  # a function that makes variables is traced twice
        floats = [t for t in tf.nest.flatten(values) if _tf.is_differentiable(t)]
        with GradientTape() as tape:
            tape.watch(floats)
            outputs = f(*values, training=True) if is_model else f(*values)
        tape.gradient(outputs, [*floats, *tape.watched_variables()])

    token = dispatch.listener.set(listen)
    try:
        tf.function(backward).get_concrete_function(*arguments)
    finally:
        dispatch.listener.reset(token)
    return Explanation(steps)


def _zeros(op: Op, *grads: Any) -> list[Tensor | None]:
    """Stands in for a missing rule, so that the ops behind it are listed too."""
    return [_tf.zeros_like(t) if _tf.is_differentiable(t) else None for t in op.inputs]


def _as_tensors(value: Any) -> Any:
    is_structure = any(hasattr(leaf, "shape") for leaf in tf.nest.flatten(value))
    if is_structure or isinstance(value, dict):
        return tf.nest.map_structure(tf.convert_to_tensor, value)
    return tf.convert_to_tensor(value)


def _input_specs(model: Any) -> Any:
    inputs = getattr(model, "inputs", None)
    if not inputs:
        raise ValueError(
            f"{model.name} does not know its input shapes. Pass a batch: explain(model, x)."
        )
    specs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in inputs]
    return tf.nest.pack_sequence_as(model.input, specs) if len(specs) > 1 else specs[0]
