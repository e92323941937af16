"""What every family of rules shares."""

from collections.abc import Callable
from typing import Any, TypeAlias

from gradients import registry
from gradients._tf import Op as Op
from gradients._tf import Tensor as Tensor
from gradients.registry import AnyRule, Entry

Grads: TypeAlias = list[Any]


def rule(*op_types: str, handles_complex: bool = False) -> Callable[[AnyRule], AnyRule]:
    """Add a built-in rule. Unless it handles complex values, those go to TensorFlow's rule."""

    def add(function: AnyRule) -> AnyRule:
        for op_type in op_types:
            registry.add_built_in(op_type, Entry(function, "ours", handles_complex))
        return function

    return add


def no_gradient(*op_types: str) -> None:
    for op_type in op_types:
        registry.add_built_in(op_type, Entry(registry.not_differentiable, "none"))


def wanted(op: Op, index: int) -> bool:
    """False if nobody will read this input's gradient, as for the data that enters a model."""
    return index not in (getattr(op, "skip_input_indices", None) or ())
