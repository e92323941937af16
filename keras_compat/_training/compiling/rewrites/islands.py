"""Small functions that XLA compiles inside a step that it should not compile whole."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import tensorflow as tf

from gradients._tf import Tensor

_MOST_KEPT = 256


def compiled(function: Callable[..., Any], *tensors: Any, **settings: Any) -> Any:
    """Layers of equal shapes share one trace, and so one compilation. Pass no closure."""
    specs = tuple((tuple(x.shape), x.dtype) for x in tf.nest.flatten(tensors))
    return _for_shapes(function, specs, **settings)(*tensors)


@functools.lru_cache(_MOST_KEPT)
def _for_shapes(function: Callable[..., Any], specs: Hashable, **settings: Any) -> Any:
    return tf.function(functools.partial(function, **settings), jit_compile=True, autograph=False)


def can_take(*tensors: Tensor) -> bool:
    return all(x.shape.is_fully_defined() and x.shape.num_elements() for x in tensors)


@functools.cache
def check_compiler() -> None:
    """An island that failed in the middle of a step would leave it half done, so ask first."""
    with tf.init_scope():
        compiled(tf.negative, tf.constant(1.0))
