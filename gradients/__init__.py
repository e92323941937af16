"""A gradient registry for TensorFlow: one place to read, check and replace an op's rule."""

import gradients.rules  # noqa: F401 - fills the table
from gradients.checking import check
from gradients.explaining import Explanation, Step, explain
from gradients.registry import MissingRuleError, lookup, override, register, registered_ops
from gradients.tape import GradientTape

__all__ = [
    "Explanation",
    "GradientTape",
    "MissingRuleError",
    "Step",
    "check",
    "explain",
    "lookup",
    "override",
    "register",
    "registered_ops",
]
