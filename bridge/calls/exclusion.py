"""Keeps two threads from changing one model at once."""

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from bridge.calls.errors import StateError


class _Use:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.long_task: str | None = None


_uses: "weakref.WeakKeyDictionary[Any, _Use]" = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def exclusive(target: Any, long_task: str | None = None) -> Iterator[None]:
    """Waits for a short call on another thread, but refuses to wait for a long task.

    A long task runs users' callbacks, which may themselves be waiting for this thread.
    """
    use = _uses.get(target) or _uses.setdefault(target, _Use())
    while not use.lock.acquire(timeout=0.02):
        if task := use.long_task:
            raise StateError(f"{target.name} is being {task} on another thread. Wait for that.")
    outer = use.long_task
    try:
        if outer and outer == long_task:
            raise StateError(f"{target.name} is being {outer} already, further up this call.")
        use.long_task = outer or long_task
        yield
    finally:
        use.long_task = outer
        use.lock.release()
