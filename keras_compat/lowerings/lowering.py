"""One fused form, and the method that chooses among a layer's forms on each call."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from gradients import dispatch, registry, traces
from keras_compat import switch
from keras_compat._keras import Layer

NOT_TRAINING = "it is not training"

_is_suspended: ContextVar[bool] = ContextVar("lowerings_suspended", default=False)
_notes: ContextVar[dict[str, str] | None] = ContextVar("lowering_notes", default=None)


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

    def ruled_out(self) -> str | None:
        if not switch.is_accelerated():
            return "acceleration is off"
        if self.kernel is None and dispatch.listener.get() is not None:
            return "gradients.explain lists the ops that a rule can name"
        traces.depend_on_rules()
        rules = registry.user_rules()
        if self.kernel not in rules and (ruled := self.removes.intersection(rules)):
            return f"{min(ruled)} has a user's rule"
        return None


def choosing(forms: Sequence[Lowering], original: Callable[..., Any]) -> Callable[..., Any]:
    """A method that takes the first form that applies, or else Keras's."""

    @functools.wraps(original)
    def choose(layer: Layer, *args: Any, **kwargs: Any) -> Any:
        compute, note = original, ""
        for lowering in () if _is_suspended.get() else forms:
            reason = lowering.ruled_out() or lowering.obstacle(layer, *args, **kwargs)
            if reason is None:
                compute, note = lowering.fused, lowering.form
                break
            note = f"Keras's form, since {reason}"
        if (notes := _notes.get()) is not None:
            notes[layer.name] = note
        return compute(layer, *args, **kwargs)

    plain: Callable[..., Any] = tf.autograph.experimental.do_not_convert(choose)
    return plain


@contextlib.contextmanager
def holding(variable: ContextVar[Any], value: Any) -> Iterator[Any]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def noting() -> contextlib.AbstractContextManager[dict[str, str]]:
    """Collects, by name, the form that each layer with a lowering takes meanwhile."""
    return holding(_notes, {})


def suspended() -> contextlib.AbstractContextManager[bool]:
    """What this thread traces or runs meanwhile takes Keras's forms."""
    return holding(_is_suspended, True)
