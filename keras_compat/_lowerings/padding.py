"""The projections of a text model in training, on the tokens alone.

A batch of texts is mostly padding, and nothing that a text model gives depends on what its body
computes there. So those places get zeros.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat._lowerings.lowering import Lowering


@dataclass
class _Tokens:
    places: Tensor = None  # (1, tokens, 2), so that the tokens make one long text
    shape: Tensor = None  # the mask's: a padded result that only lent its shape would be computed
    packed: dict[Any, Tensor] = field(default_factory=dict)  # by the padded tensor


_tokens: ContextVar[_Tokens | None] = ContextVar("tokens", default=None)


@contextlib.contextmanager
def skipped(training: Any) -> Iterator[None]:
    """For one call of a text model. Outside training, texts are sorted by length instead."""
    token = _tokens.set(_Tokens() if training is True and not tf.executing_eagerly() else None)
    try:
        yield
    finally:
        _tokens.reset(token)


def announce(mask: Tensor) -> None:
    if tokens := _tokens.get():
        tokens.places, tokens.shape = tf.where(mask)[None], tf.shape(mask, tf.int64)


def _on_tokens(layer: Layer, inputs: Tensor, training: Any = None) -> Tensor:
    tokens = cast(_Tokens, _tokens.get())
    if inputs.ref() not in tokens.packed:
        tokens.packed[inputs.ref()] = tf.gather_nd(inputs, tokens.places)
    y = type(layer).call(layer, tokens.packed[inputs.ref()], training)
    padded = tf.scatter_nd(tokens.places, y, tf.concat([tokens.shape, y.shape[2:]], 0))
    padded.set_shape([*inputs.shape[:2], *y.shape[2:]])
    tokens.packed[padded.ref()] = y
    return padded


def _obstacle(layer: Layer, inputs: Tensor, training: Any = None) -> str | None:
    tokens = _tokens.get()
    if tokens is None or tokens.places is None or inputs.shape.rank < 3:
        return "it is not training on padded texts"
    return "its activity is regularized" if layer.activity_regularizer else None


SKIPPED = Lowering("no padding", _on_tokens, _obstacle, frozenset({"GatherNd", "ScatterNd"}))
