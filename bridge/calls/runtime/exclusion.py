"""Keeps two threads from changing one model at once."""

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from bridge.calls.runtime import stalls
from bridge.calls.runtime.errors import StateError


class _Use:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.long_task: str | None = None
        self.is_stalled: stalls.IsStalled = stalls.never


_uses: "weakref.WeakKeyDictionary[Any, _Use]" = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def exclusive(target: Any, long_task: str | None = None) -> Iterator[None]:
    """Waits for a short call on another thread, but refuses to wait for a long task.

    A long task runs users' callbacks, which may themselves be waiting for this thread. So may
    a short call that has stalled in a user's writer or layer.
    """
    use = _uses.get(target) or _uses.setdefault(target, _Use())
    is_stalled = stalls.watch_this_thread()
    while not use.lock.acquire(timeout=0.02):
        if task := use.long_task:
            raise StateError(f"{target.name} is being {task} on another thread. Wait for that.")
        if use.is_stalled():
            raise StateError(
                f"{target.name} is in use on another thread, which is held up in your code "
                "(a writer, layer or loss), and may be waiting for this one."
            )
    outer, outer_is_stalled = use.long_task, use.is_stalled
    try:
        if outer and outer == long_task:
            raise StateError(f"{target.name} is being {outer} already, further up this call.")
        use.long_task, use.is_stalled = outer or long_task, is_stalled
        yield
    finally:
        use.long_task, use.is_stalled = outer, outer_is_stalled
        use.lock.release()
