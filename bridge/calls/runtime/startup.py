"""The start and the end of Python's life inside a .NET process."""

import atexit
import functools
import io
import logging
import os
import sys
import warnings
from collections.abc import Callable

from bridge.calls.runtime import stalls

# It is imported ahead of TensorFlow, which reads its variables once.

# TensorFlow's advice on Python's `with` blocks and tf.functions, which C# code cannot follow.
_ADVICE_FOR_PYTHON = ("on a persistent tape inside its context", "triggered tf.function retracing")


class _Sink(io.TextIOBase):
    """Sends text to .NET, so that it keeps its order with C#'s and needs no console."""

    encoding = "utf-8"

    def __init__(self, send: Callable[[str], None], is_terminal: Callable[[], bool]) -> None:
        self._send, self._is_terminal = send, is_terminal

    def write(self, text: str) -> int:
        self._send(text.encode(errors="replace").decode())
        return len(text)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._is_terminal()


def prepare(
    variables: dict[str, str],
    cpu_only: bool,
    memory_growth: bool,
    watch_this_thread: Callable[[], stalls.IsStalled],
) -> None:
    stalls.watch_this_thread = watch_this_thread
    os.environ.update(variables)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # errors reach C# as exceptions
    import keras_compat  # noqa: F401 - ahead of Keras, to choose the backend
    from bridge.calls.runtime import settings

    if memory_growth:
        settings.enable_memory_growth()
    if cpu_only:
        settings.use_cpu_only()


def as_host(write: Callable[[bool, str], None], is_terminal: Callable[[], bool]) -> None:
    sys.stdout = _Sink(lambda text: write(False, text), is_terminal)
    sys.stderr = _Sink(lambda text: write(True, text), lambda: False)
    _tidy_warnings()


def _tidy_warnings() -> None:
    # A line of Keras's source means nothing to a C# program, and each trace would repeat it.
    @functools.lru_cache(1024)
    def say_once(text: str) -> None:
        print(f"warning: {text}", file=sys.stderr)

    warnings.showwarning = lambda message, *_, **__: say_once(str(message))
    logging.getLogger("tensorflow").addFilter(
        lambda record: not any(advice in record.getMessage() for advice in _ADVICE_FOR_PYTHON)
    )


def as_guest(quiesce: Callable[[], bool]) -> None:
    """Python owns the process, and must stop .NET's threads before it finalizes."""
    atexit.register(lambda: quiesce())


def finish(is_quiet: bool, exit_code: int) -> None:
    atexit._run_exitfuncs()
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None and not stream.closed:
            stream.flush()
    if not is_quiet:
        os._exit(exit_code)  # an op is still running, and would crash in C++'s destructors
