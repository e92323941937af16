"""Tells a thread that waits for a lock whether the holder is stuck in the user's own code."""

from collections.abc import Callable

IsStalled = Callable[[], bool]


def never() -> bool:
    return False


def _watch_without_dotnet() -> IsStalled:
    return never


watch_this_thread: Callable[[], IsStalled] = _watch_without_dotnet  # start-up sets .NET's
