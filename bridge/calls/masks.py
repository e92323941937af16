"""Carries masks into and out of a layer that is written in C#, which finds them on its tensors."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from contextvars import ContextVar

import keras
import tensorflow as tf

from bridge.calls.structures import Nest
from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Layer

# The masks that inner layers have given, in the call that is running.
_given: ContextVar[list[Tensor] | None] = ContextVar("given", default=None)


@keras.saving.register_keras_serializable("keras_compat")
class MaskOf(keras.Operation):  # type: ignore[misc]
    """In a functional model, the mask that a tensor will carry when the model runs."""

    def __init__(self, rank: int, name: str | None = None) -> None:
        super().__init__(name=name)
        self.rank = rank

    def call(self, x: Tensor) -> Tensor:
        return _keras.get_keras_mask(x)

    def compute_output_spec(self, x: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(x.shape[: self.rank], "bool")


def of(tensors: Nest) -> list[Tensor | None]:
    return [_keras.get_keras_mask(x) for x in keras.tree.flatten(tensors)]


def ranks(tensors: Nest) -> list[int | None]:
    return [None if mask is None else len(mask.shape) for mask in of(tensors)]


def for_each(tensors: Nest, masks: Nest) -> list[Tensor | None]:
    """One mask that is given for several tensors is the first one's."""
    padded = itertools.chain(keras.tree.flatten(masks), itertools.repeat(None))
    return list(itertools.islice(padded, len(keras.tree.flatten(tensors))))


def attached(tensors: Nest, masks: Nest) -> Nest:
    """A tensor whose mask must change is copied, since its maker may use it again."""

    def masked(x: Tensor, mask: Tensor | None) -> Tensor:
        if mask is None or _keras.get_keras_mask(x) is mask:
            return x
        _keras.set_keras_mask(copy := tf.identity(x), tf.cast(mask, tf.bool))
        return copy

    flat = map(masked, keras.tree.flatten(tensors), for_each(tensors, masks))
    return keras.tree.pack_sequence_as(tensors, list(flat))


def show_symbolically(outputs: Nest, mask_ranks: list[int | None]) -> None:
    """Keras traces a call for its shapes, and forgets the masks that it saw there."""
    for x, rank in zip(keras.tree.flatten(outputs), mask_ranks, strict=False):
        if rank is not None:
            _keras.set_keras_mask(x, MaskOf(rank)(x))


def note(outputs: Nest) -> Nest:
    if (given := _given.get()) is not None:
        given.extend(mask for mask in of(outputs) if mask is not None)
    return outputs


@contextlib.contextmanager
def noting() -> Iterator[list[Tensor]]:
    given: list[Tensor] = []
    token = _given.set(given)
    try:
        yield given
    finally:
        _given.reset(token)


def warn_if_lost(layer: Layer, given: list[Tensor], outputs: list[Tensor]) -> None:
    """For a layer without masked inputs, of which Keras says nothing."""
    if any(mask is not None for mask in of(outputs)):
        return
    for mask, x in itertools.product(given, outputs):
        rank = len(mask.shape)
        if 1 < rank < (x.shape.rank or 0) and x.shape[:rank].is_compatible_with(mask.shape):
            warnings.warn(
                f"A layer inside {type(layer).__name__} makes a mask, which ops do not pass on, so "
                "later layers will count the padding. Override ComputeMask to return the mask, or "
                "null to drop it.",
                stacklevel=2,
            )
            return
