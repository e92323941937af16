"""Passes between a binary file object and a temporary file, so the object need not seek."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol, runtime_checkable

from keras_compat._files import containers, errors

_CHUNK_BYTES = 2**20


@runtime_checkable
class Source(Protocol):
    def read(self, size: int, /) -> bytes: ...


@runtime_checkable
class Sink(Protocol):
    def write(self, content: bytes, /) -> int | None: ...


@contextlib.contextmanager
def as_file(source: Source, max_bytes: int) -> Iterator[Path]:
    _check_is_binary(source)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "content")
        with path.open("wb") as copy:
            if hasattr(source, "seek") and getattr(source, "seekable", bool)():
                source.seek(0)  # as Keras does, so that a buffer just saved to loads
            while chunk := source.read(_CHUNK_BYTES):
                copy.write(chunk)
                containers.check_size(copy.tell(), max_bytes)
        yield path


@contextlib.contextmanager
def filling(sink: Sink, name: str = "content") -> Iterator[Path]:
    """Yields a scratch path, and on success writes that file's content to `sink`."""
    _check_is_binary(sink)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        with errors.writing("the file object"):
            yield path
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                while chunk:  # an unbuffered stream may take only a part
                    chunk = chunk[sink.write(chunk) or len(chunk) :]


def _check_is_binary(stream: object) -> None:
    if isinstance(stream, io.TextIOBase):
        raise TypeError(f"Expected a binary file object, not one of text. Received: {stream!r}")
