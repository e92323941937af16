"""Finds the parts that a model's C# classes use and that the model does not hold.

A closure or a static field hides a part from `held`. Keras's side notices trainable weights, but
not a frozen layer, a metric, a seed generator or an optimizer, so C# code notes which it uses.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

import keras

from bridge.calls import held
from bridge.calls.held import Part
from bridge.calls.runtime.errors import MAKE_PARTS_ONCE
from keras_compat import _keras
from keras_compat._keras import Layer, Model


@dataclass
class _Run:
    """Not a plain dict, in which Keras would find the parts and save them."""

    kinds: tuple[type, ...]
    parts: dict[int, Part] = field(default_factory=dict)
    built: list[Layer] = field(default_factory=list)  # those that made their weights in it


_running: ContextVar[_Run | None] = ContextVar("running", default=None)


def note(part: Part) -> Part:
    if (run := _running.get()) and isinstance(part, run.kinds):
        run.parts[id(part)] = part
    return part


@contextlib.contextmanager
def calling(layer: Layer) -> Iterator[None]:
    is_new = not note(layer).built
    yield
    if is_new and (run := _running.get()) and layer.weights:
        run.built.append(layer)


@contextlib.contextmanager
def noting(layer: Layer, occasion: str, kinds: tuple[type, ...] = (object,)) -> Iterator[None]:
    """The layer remembers the parts of these kinds that it used last on this occasion."""
    token = _running.set(run := _Run(kinds))
    try:
        yield
    finally:
        _running.reset(token)
    earlier = vars(layer).get(f"_used_in_{occasion}")
    vars(layer)[f"_used_in_{occasion}"] = run
    # Once may be a tied layer's first use. Again, and the code makes a new one each time.
    if earlier and _built_outside(layer, earlier) and (made := _built_outside(layer, run)):
        raise ValueError(
            f"{type(layer).__name__} makes a new {type(made[0]).__name__} each time that it runs. "
            + MAKE_PARTS_ONCE
        )


def _built_outside(owner: Layer, run: _Run) -> list[Layer]:
    members = held.members(owner) if run.built else set()
    return [layer for layer in run.built if id(layer) not in members]


def describe(model: Model) -> str | None:
    """What a file of the model would lack, if anything."""
    members = held.members(model)
    for layer in _keras.all_layers(model):
        runs = [value for value in vars(layer).values() if isinstance(value, _Run)]
        for part in (part for run in runs for part in run.parts.values()):
            if not _is_saved(part, layer, members):
                return (
                    f"{layer.name} uses the {type(part).__name__} '{part.name}', which is no part "
                    f"of {model.name} and so is not saved with it. Keep it in a field of "
                    f"{type(layer).__name__} by the end of Build, not in a closure or a static."
                )
    return None


def _is_saved(part: Part, user: Layer, members: set[int]) -> bool:
    if isinstance(part, keras.Optimizer):
        return part in (getattr(user, "optimizer", None), *held.optimizers(user))
    pieces = part.weights if isinstance(part, keras.Layer) else [part]
    return all(held.identity(piece) in members for piece in pieces)
