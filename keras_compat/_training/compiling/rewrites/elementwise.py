"""Ops that XLA computes otherwise at a zero, an infinity or a NaN, written as the kernels do."""

from collections.abc import Callable

import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._training.compiling.replay import Rewrite

Formula = Callable[[Tensor, Tensor], Tensor]

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _keeping_nan(pick: Formula) -> Formula:
    return lambda a, b: tf.where(tf.math.is_nan(a) | tf.math.is_nan(b), a + b, pick(a, b))


def _unless_zero(backward: Callable[..., Tensor]) -> Formula:
    """No gradient arrives, so none leaves, even where the slope is infinite."""
    return lambda y, grad: tf.where(grad == 0, tf.zeros_like(grad), backward(y=y, dy=grad))


_FORMULAS: dict[str, Formula] = {
    "Maximum": _keeping_nan(tf.maximum),
    "Minimum": _keeping_nan(tf.minimum),
    "SqrtGrad": _unless_zero(tf.raw_ops.SqrtGrad),
    "RsqrtGrad": _unless_zero(tf.raw_ops.RsqrtGrad),
    "ReciprocalGrad": _unless_zero(tf.raw_ops.ReciprocalGrad),
    "ReluGrad": lambda grad, x: tf.where(x > 0, grad, grad * 0),
    "Relu6Grad": lambda grad, x: tf.where((x > 0) & (x < 6), grad, grad * 0),
    "EluGrad": lambda grad, y: tf.where(y < 0, grad * (y + 1), grad),
    "SeluGrad": lambda grad, y: tf.where(
        y >= 0, grad * _SELU_SCALE, grad * (y + _SELU_SCALE * _SELU_ALPHA)
    ),
}


def _rewrite(formula: Formula) -> Rewrite:
    return Rewrite(
        lambda op, replay: [formula(*replay.operands(op))],
        lambda op: op.outputs[0].dtype.is_floating,
    )


REWRITES = {name: _rewrite(formula) for name, formula in _FORMULAS.items()}
