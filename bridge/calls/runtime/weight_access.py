"""Lets many threads predict at once, while none of them sees weights that are half replaced."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from bridge.calls.runtime import stalls
from bridge.calls.runtime.errors import StateError
from bridge.calls.runtime.exclusion import exclusive
from keras_compat import _keras
from keras_compat._keras import Layer


@dataclass(eq=False)
class _Access:
    layer: Layer
    is_write: bool
    is_fed_by_user: bool = False
    thread: int = field(default_factory=threading.get_ident)
    is_stalled: stalls.IsStalled = field(default_factory=lambda: stalls.watch_this_thread())

    def conflicts_with(self, other: "_Access") -> bool:
        return (self.is_write or other.is_write) and not set(
            _keras.all_layers(self.layer)
        ).isdisjoint(_keras.all_layers(other.layer))


# In the order of arrival. Each waits only for those before it, so none starves.
_accesses: list[_Access] = []
_changed = threading.Condition()


def reading(layer: Layer, is_fed_by_user: bool = False) -> contextlib.AbstractContextManager[None]:
    """A user's enumerable runs on a thread of its own, which may be the one that would wait."""
    return _in_turn(_Access(layer, is_write=False, is_fed_by_user=is_fed_by_user))


@contextlib.contextmanager
def replacing(layer: Layer) -> Iterator[None]:
    with exclusive(layer), _in_turn(_Access(layer, is_write=True)):
        yield


@contextlib.contextmanager
def _in_turn(access: _Access) -> Iterator[None]:
    with _changed:
        # Those in line may be waiting for a call further up this thread, such as a callback's.
        is_nested = any(other.thread == access.thread for other in _accesses)
        earlier = [] if is_nested else list(_accesses)
        _accesses.append(access)
    try:
        for other in filter(access.conflicts_with, earlier):
            _wait_for(other)
        yield
    finally:
        with _changed:
            _accesses.remove(access)
            _changed.notify_all()


def _wait_for(other: _Access) -> None:
    while True:
        with _changed:
            if _changed.wait_for(lambda: other not in _accesses, timeout=0.02):
                return
        if other.is_fed_by_user or other.is_stalled():
            raise StateError(
                f"The weights of {other.layer.name} are in use on another thread, which runs your "
                "code and may be waiting for this one. Wait for that call to end."
            )
