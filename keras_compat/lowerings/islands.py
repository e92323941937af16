"""Small functions that XLA compiles inside a step that it should not compile whole.

Each costs a compilation, so the training loop allows them only in a run that repays it.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

from gradients._tf import Tensor

_are_allowed: ContextVar[bool] = ContextVar("islands_allowed", default=False)

are_allowed = _are_allowed.get


@contextlib.contextmanager
def allowed() -> Iterator[None]:
    token = _are_allowed.set(True)
    try:
        yield
    finally:
        _are_allowed.reset(token)


def obstacle(x: Any) -> str | None:
    if not are_allowed():
        return "this run does not compile parts of the step"
    if not isinstance(x, tf.Tensor) or x.dtype != tf.float32 or not x.shape.is_fully_defined():
        return "the input is not a dense float32 tensor of a fixed shape"
    return None


def compiled(function: Callable[..., Any], *tensors: Tensor, **settings: Any) -> Any:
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
