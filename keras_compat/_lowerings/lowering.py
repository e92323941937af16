"""One fused form, and the method that chooses between it and Keras's on each call."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from gradients import _tf, dispatch, registry, traces
from keras_compat._keras import Layer
from keras_compat._support import switch

_is_suspended: ContextVar[bool] = ContextVar("lowerings_suspended", default=False)
_forms: "weakref.WeakKeyDictionary[_tf.Graph, dict[str, str]]" = weakref.WeakKeyDictionary()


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
        is_demanded: Whether the user asked for the fused form, whatever speaks against it.
    """

    form: str
    fused: Callable[..., Any]
    obstacle: Callable[..., str | None]
    removes: frozenset[str]
    kernel: str | None = None
    method: str = "call"
    is_demanded: Callable[[Layer], bool] = lambda layer: False

    def ruled_out(self, layer: Layer) -> str | None:
        if not switch.is_accelerated():
            return "acceleration is off"
        if self.kernel is None and dispatch.listener.get() is not None:
            return "gradients.explain lists the ops that a rule can name"
        traces.depend_on_rules()
        rules = registry.user_rules()
        if self.kernel not in rules and (ruled := self.removes.intersection(rules)):
            return f"{min(ruled)} has a user's rule"
        return replaced_method(layer, but=self.method)


@functools.cache
def choosing(lowering: Lowering, layer_class: type) -> Callable[..., Any]:
    """A method that takes the fused form if it applies, or else Keras's."""

    @functools.wraps(getattr(layer_class, lowering.method))
    def choose(layer: Layer, *args: Any, **kwargs: Any) -> Any:
        if _is_suspended.get():
            reason = "the lowerings are suspended"
        elif lowering.is_demanded(layer):
            reason = ""
        else:
            reason = lowering.ruled_out(layer) or lowering.obstacle(layer, *args, **kwargs) or ""
        if not tf.executing_eagerly():
            form = f"Keras's form, since {reason}" if reason else lowering.form
            _forms.setdefault(_tf.outermost_function(), {})[layer.name] = form
        compute = getattr(layer_class, lowering.method) if reason else lowering.fused
        return compute(layer, *args, **kwargs)

    plain: Callable[..., Any] = tf.autograph.experimental.do_not_convert(choose)
    return plain


def replaced_method(layer: Layer, but: str = "") -> str | None:
    """Keras wraps `build` and `quantize` on each instance. Any other method there is the user's."""
    for name, value in vars(layer).items():
        is_method = callable(value) and callable(getattr(type(layer), name, None))
        if is_method and name not in (but, "build", "quantize"):
            return f"{layer.name} has its own {name}"
    return None


def forms_in(graph: _tf.Graph) -> dict[str, str]:
    """By name, the form that each layer with a lowering took in a trace."""
    return _forms.get(graph, {})


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """What this thread traces or runs meanwhile takes Keras's forms."""
    token = _is_suspended.set(True)
    try:
        yield
    finally:
        _is_suspended.reset(token)
