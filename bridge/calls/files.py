"""Saving a model and loading its weights, by path or through a .NET stream.

A stream may be slow, or wait for another thread, so no model is locked while one is used.
"""

import contextlib
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bridge.calls import delegates, layer_peers, strays
from bridge.calls.runtime import weight_access
from bridge.calls.runtime.exclusion import exclusive
from keras_compat._files import containers, streams
from keras_compat._keras import Model


class Source(io.RawIOBase):
    """Reads from a stream's position. It does not seek, so nothing rewinds it."""

    name = "the stream"

    def __init__(self, read_into: Callable[[int, int], int]) -> None:
        self._read_into = read_into

    def readinto(self, buffer: bytearray, /) -> int:  # type: ignore[override]
        return self._read_into(np.frombuffer(buffer, "uint8").ctypes.data, len(buffer))


@dataclass
class Sink:
    write_from: Callable[[int, int], None]

    def write(self, content: bytes, /) -> None:
        self.write_from(np.frombuffer(content, "uint8").ctypes.data, len(content))


def save(model: Model, target: str | Sink) -> None:
    with _path_for(target, "model.keras") as path, exclusive(model):
        layer_peers.gather_if_unbuilt(model)
        if lacking := strays.describe(model):
            raise ValueError(f"{lacking} SaveWeights writes the rest.")
        delegates.check_for_saving(model)
        model.save(path)


def save_weights(model: Model, target: str | Sink) -> None:
    with _path_for(target, "model.weights.h5") as path, exclusive(model):
        layer_peers.gather_if_unbuilt(model)
        # A refusal would leave no way to keep what has been trained.
        if lacking := strays.describe(model):
            warnings.warn(lacking, stacklevel=2)
        model.save_weights(path)


def load_weights(model: Model, source: str | Source | BinaryIO, **options: bool) -> None:
    with contextlib.ExitStack() as stack:
        if isinstance(source, Source):
            copy = stack.enter_context(streams.as_file(source, containers.MAX_BYTES))
            source = stack.enter_context(copy.open("rb"))
        with weight_access.replacing(model):
            layer_peers.gather_if_unbuilt(model)
            model.load_weights(source, **options)


def _path_for(target: str | Sink, name: str) -> contextlib.AbstractContextManager[str | Path]:
    if isinstance(target, Sink):
        return streams.filling(target, name)
    return contextlib.nullcontext(target)
