"""tiny-cuda-nn's losses and activations, by the names that its configs use."""

from collections.abc import Callable
from typing import Any

from keras import ops

Formula = Callable[[Any, Any], Any]

_LUMINANCE = (0.299, 0.587, 0.114)


def _relative(error: Any, size: Any) -> Any:
    """The divisor counts as a constant. Else a network could lower the loss by growing it."""
    return error / (ops.stop_gradient(size) + 0.01)


def _luminance(rgb: Any) -> Any:
    return ops.sum(rgb * _LUMINANCE, axis=-1, keepdims=True)


# Each takes the targets and the predictions, and gives a value for each element.
LOSSES: dict[str, Formula] = {
    "RelativeL2": lambda t, p: _relative(ops.square(p - t), ops.square(p)),
    "RelativeL2Luminance": lambda t, p: _relative(ops.square(p - t), ops.square(_luminance(p))),
    "L2": lambda t, p: ops.square(p - t),
    "RelativeL1": lambda t, p: _relative(ops.abs(p - t), ops.abs(p)),
    "L1": lambda t, p: ops.abs(p - t),
    "MAPE": lambda t, p: _relative(ops.abs(p - t), ops.abs(t)),
    "SMAPE": lambda t, p: _relative(ops.abs(p - t), (ops.abs(p) + ops.abs(t)) / 2),
    "CrossEntropy": lambda t, p: -t * ops.log(p),
    "Variance": lambda t, p: ops.square(t) / p - ops.square(t),
}

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "None": lambda x: x,
    "ReLU": ops.relu,
    "LeakyReLU": lambda x: ops.leaky_relu(x, negative_slope=0.01),
    "Exponential": ops.exp,
    "Sine": ops.sin,
    "Sigmoid": ops.sigmoid,
    "Squareplus": ops.squareplus,
    "Softplus": ops.softplus,
    "Tanh": ops.tanh,
}
