"""One row of the table, and the method that chooses between it and Keras's form on each call."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from gradients import registry, traces
from keras_compat import switch
from keras_compat._keras import Layer

_NOTE = "_lowering_note"
_is_suspended: ContextVar[bool] = ContextVar("lowerings_suspended", default=False)


@dataclass(frozen=True)
class Lowering:
    """`fused` and `obstacle` take the layer, then the arguments of the method that they replace.

    Attributes:
        form: A few words for `explain`.
        fused: Computes what Keras's method does.
        obstacle: Why the fused form does not apply to this call, or None if it does.
        removes: The differentiable ops of Keras's form. A user's rule for one keeps that form.
        kernel: An op of the fused form. A user's rule for it keeps the fused form after all.
        method: The name of the method to replace.
    """

    form: str
    fused: Callable[..., Any]
    obstacle: Callable[..., str | None]
    removes: frozenset[str]
    kernel: str | None = None
    method: str = "call"

    def in_place_of(self, original: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)
        def choose(layer: Layer, *args: Any, **kwargs: Any) -> Any:
            if _is_suspended.get():
                return original(layer, *args, **kwargs)
            reason = self._general_obstacle() or self.obstacle(layer, *args, **kwargs)
            # A layer that trains fused and infers in Keras's form is noted for its training.
            if reason != NOT_TRAINING or _NOTE not in vars(layer):
                layer.__dict__[_NOTE] = f"Keras's form, since {reason}" if reason else self.form
            return (original if reason else self.fused)(layer, *args, **kwargs)

        plain: Callable[..., Any] = tf.autograph.experimental.do_not_convert(choose)
        return plain

    def _general_obstacle(self) -> str | None:
        if not switch.is_accelerated():
            return "acceleration is off"
        traces.depend_on_rules()
        rules = registry.user_rules()
        if self.kernel not in rules and (ruled := self.removes.intersection(rules)):
            return f"{min(ruled)} has a user's rule"
        return None


NOT_TRAINING = "it is not training"


def note_on(layer: Layer) -> str | None:
    """The form that the layer's latest call took, if it has a lowering and was called."""
    note: str | None = vars(layer).get(_NOTE)
    return note


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """What this thread traces or runs meanwhile takes Keras's forms."""
    token = _is_suspended.set(True)
    try:
        yield
    finally:
        _is_suspended.reset(token)
