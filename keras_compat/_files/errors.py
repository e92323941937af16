"""Turns whatever goes wrong with a file into one short error: the cause, then the file."""

import contextlib
import errno
import os
import re
import tempfile
import warnings
from collections.abc import Iterator

import tensorflow as tf

_LONGEST_CAUSE = 300
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FAULTS_OF_THE_MACHINE = (
    *_NO_ROOM,
    *(errno.EIO, errno.EACCES, errno.EROFS, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN),
)
# Keras has no exception type for an object that it cannot find.
_KERAS_LACKS = re.compile(
    r"Could not locate (?:class|function) '([^']+)'"
    r"|Cannot deserialize object of type `([^`]+)`"
    r"|Could not interpret [\w ]+ identifier: ([\w>.]+)"
)


class Refusal(ValueError):
    """Why a file cannot be used. `reading` adds the file's name."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause}. {advice}".strip())
        self.cause, self.advice = cause, advice


def missing_object(name: str) -> Refusal:
    return Refusal(
        f"The custom object '{name}' is missing", "Supply it under that name as a custom object."
    )


def unsafe(cause: str) -> Refusal:
    return Refusal(cause, "If you trust the file, turn safe mode off (safe_mode=False).")


def damaged(what: str, detail: object) -> Refusal:
    return Refusal(f"{what} is truncated or damaged ({_shortened(detail)})")


@contextlib.contextmanager
def reading(name: object) -> Iterator[None]:
    """A fault of the machine stays an OSError or a MemoryError. Any other is the file's."""
    try:
        yield
    except (PermissionError, MemoryError, ChildProcessError):
        raise
    except Exception as error:
        for link in _chain(error):
            if isinstance(link, tf.errors.ResourceExhaustedError) and "OOM" in link.message:
                raise MemoryError(f"There is not enough memory to load {name}.") from error
            if isinstance(link, OSError) and link.errno in _FAULTS_OF_THE_MACHINE:
                cause = " ".join([os.strerror(link.errno), *getattr(link, "__notes__", [])])
                raise OSError(link.errno, f"{cause}, so {name} cannot be loaded.") from error
        refusal = explain(error)
        message = f"{refusal.cause}, so {name} cannot be loaded. {refusal.advice}"
        raise ValueError(message.strip()) from error


@contextlib.contextmanager
def in_temporary_folder() -> Iterator[None]:
    """Says which disk is full, since nobody expects loading to write."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            error.add_note(f"(in the temporary folder {tempfile.gettempdir()})")
        raise


@contextlib.contextmanager
def writing(name: object) -> Iterator[None]:
    """h5py and TensorFlow report a full disk as errors of their own, and name the scratch file."""
    try:
        yield
    except (OSError, RuntimeError, tf.errors.OpError) as error:
        for link in _chain(error):
            for code in (*_NO_ROOM, errno.EIO):
                if getattr(link, "errno", None) == code or os.strerror(code) in str(link):
                    raise OSError(
                        code, f"{os.strerror(code)}, so {name} was left as it was."
                    ) from error
        raise


def warn_not_restored(what: str, name: object, error: Exception) -> None:
    refusal = explain(error)
    message = f"{refusal.cause}, so {name} was loaded without its {what}. {refusal.advice}"
    warnings.warn(message.strip(), stacklevel=2)


def explain(error: BaseException) -> Refusal:
    """Keras wraps an error once for each enclosing layer, and quotes whole configs."""
    chain = _chain(error)
    for link in chain:
        if isinstance(link, Refusal):
            return link
        if lacking := _KERAS_LACKS.search(str(link)):
            return missing_object(next(name for name in lacking.groups() if name))
    innermost = chain[-1]
    if isinstance(innermost, KeyError):
        return Refusal(f"The entry {innermost} is missing")
    if isinstance(innermost, RecursionError):
        return Refusal("The content is nested too deeply")
    return Refusal(f"Its content cannot be used ({_shortened(innermost)})")


def _shortened(detail: object) -> str:
    text = " ".join(re.sub(r"\x1b\[\d+m", "", str(detail)).split())
    text = text if len(text) <= _LONGEST_CAUSE else text[:_LONGEST_CAUSE] + "…"
    return text.rstrip(".") or type(detail).__name__


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    return chain
