"""Small functions that XLA compiles inside a step that it should not compile whole.

Each costs a compilation, so the training loop allows them only in a run that repays it.
"""

import contextlib
import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from gradients import _tf, traced
from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat.lowerings.lowering import holding

_are_allowed: ContextVar[bool] = ContextVar("islands_allowed", default=False)
_is_for_weights: ContextVar[bool] = ContextVar("for_weights_alone", default=False)

are_allowed = _are_allowed.get


def allowed() -> contextlib.AbstractContextManager[bool]:
    return holding(_are_allowed, True)


def obstacle(layer: Layer, x: Any) -> str | None:
    if not are_allowed():
        return "this run does not compile parts of the step"
    if not tf.is_symbolic_tensor(x) or not x.shape.is_fully_defined():
        return "the input is not a dense tensor of a fixed shape"
    is_single = x.dtype == tf.float32 and layer.dtype_policy.name == "float32"
    return None if is_single else "it does not compute in float32"


def for_weights_alone() -> contextlib.AbstractContextManager[bool]:
    """Declares that the one tape now recording will be asked only for the weights' gradients."""
    return holding(_is_for_weights, True)


def may_skip(x: Tensor) -> bool:
    """Whether no tape can ask for a gradient by `x`, which a form that bypasses it would lose."""
    is_watched = traced.count_recording(x.graph) != 1 or _tf.should_record([x])
    return _is_for_weights.get() and x.graph is _tf.current_graph() and not is_watched


def compiled(function: Callable[..., Any], *tensors: Any, **settings: Any) -> Any:
    bound = functools.partial(function, **settings)
    return tf.function(bound, jit_compile=True, autograph=False)(*tensors)


@functools.cache
def can_compile() -> bool:
    """An island that failed in the middle of a step would leave it half done, so ask first."""
    try:
        with tf.init_scope():
            compiled(tf.negative, tf.constant(1.0))
    except tf.errors.OpError:
        return False
    return True
