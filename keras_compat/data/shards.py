"""A set of `.npy` files, read as one long array without loading it."""

import io
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from keras_compat.data.paths import PathLike, find_files

_LONGEST_GAP_READ, _MOST_BYTES_A_READ = 1 << 14, 1 << 22


class NpyShards:
    """`.npy` files, joined along their first axis in the order of their names.

    Give a glob pattern, a folder or paths. The shards must agree in dtype and in the shape
    of a row.
    """

    def __init__(self, pattern_or_paths: PathLike | Iterable[PathLike]) -> None:
        self.paths = find_files(pattern_or_paths, ".npy")
        self._shards = [_Shard(path) for path in self.paths]
        first = self._shards[0]
        self.dtype: np.dtype[Any] = first.dtype.newbyteorder("=")
        for path, shard in zip(self.paths, self._shards, strict=True):
            if shard.shape[1:] != first.shape[1:] or shard.dtype.newbyteorder("=") != self.dtype:
                raise ValueError(
                    f"The shards disagree: {path} holds {shard.dtype} of shape {shard.shape}, "
                    f"but {self.paths[0]} holds {first.dtype} of shape {first.shape}."
                )
        self._starts = np.cumsum([0, *(shard.shape[0] for shard in self._shards)])
        self.shape: tuple[int, ...] = (int(self._starts[-1]), *first.shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def take(self, row_indices: ArrayLike) -> NDArray[Any]:
        """A copy of these rows, in this order. A negative index counts from the end."""
        wanted = np.asarray(row_indices)
        if wanted.size and wanted.dtype.kind not in "iu":
            raise TypeError(f"Row indices must be integers, not {wanted.dtype}.")
        outside = (wanted < -len(self)) | (wanted >= len(self))
        if outside.any():
            raise IndexError(f"There is no row {wanted[outside][0]} among {len(self)} rows.")
        rows = wanted.astype(np.int64).ravel()
        rows[rows < 0] += len(self)
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        taken = np.empty((len(rows), *self.shape[1:]), self.dtype)
        for owner in np.unique(owners):
            own = owners == owner
            taken[own] = self._shards[owner].take(rows[own] - self._starts[owner])
        return taken.reshape(*wanted.shape, *self.shape[1:])


def gather(array: Any, rows: tf.Tensor) -> tf.Tensor:
    """In a graph, rows of a tensor, of shards or of a memory-mapped array."""
    if tf.is_tensor(array):
        return tf.gather(array, rows)
    dtype = array.dtype.newbyteorder("=")
    take = array.take if isinstance(array, NpyShards) else lambda at: np.asarray(array[at], dtype)
    taken = tf.numpy_function(take, [rows], tf.as_dtype(dtype), stateful=False)
    return tf.ensure_shape(taken, (*rows.shape, *array.shape[1:]))


class _Shard:
    """Holds no file open, and no map of one, which would end the process if the file shrank."""

    def __init__(self, path: Path) -> None:
        self._path, self._version = path, _version(path.stat())
        mapped = _map(path)
        self.shape, self.dtype = mapped.shape, mapped.dtype
        self._offset, self._is_by_rows = mapped.offset, mapped.flags.c_contiguous
        self._row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])

    def take(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        with self._path.open("rb", buffering=0) as file:
            self._require_unchanged(file)
            if not self._is_by_rows:  # a row of it lies all over the file
                return np.asarray(_map(self._path)[rows])
            wanted, places = np.unique(rows, return_inverse=True)
            taken = np.empty((len(wanted), *self.shape[1:]), self.dtype)
            for first, end in self._runs(wanted):
                low, high = int(wanted[first]), int(wanted[end - 1])
                run = np.empty((high + 1 - low, *self.shape[1:]), self.dtype)
                file.seek(self._offset + low * self._row_bytes)
                file.readinto(run.reshape(-1).view(np.uint8).data)
                taken[first:end] = run[wanted[first:end] - low] if end - first > 1 else run
            self._require_unchanged(file)
        return taken[places]

    def _runs(self, rows: NDArray[np.int64]) -> Iterator[tuple[int, int]]:
        """Rows that lie close together are read at once."""
        starts = rows * self._row_bytes
        is_far = np.diff(starts) > self._row_bytes + _LONGEST_GAP_READ
        breaks = np.flatnonzero(is_far | (np.diff(starts // _MOST_BYTES_A_READ) > 0)) + 1
        return itertools.pairwise([0, *breaks.tolist(), len(rows)])

    def _require_unchanged(self, file: io.FileIO) -> None:
        if _version(os.fstat(file.fileno())) != self._version:
            raise ValueError(f"{self._path} has changed since it was opened.")


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _map(path: Path) -> np.memmap[Any, Any]:
    with path.open("rb") as file:
        start = file.read(6)
    if start != b"\x93NUMPY":
        found = f"it begins with {start!r}" if start else "it is empty"
        raise ValueError(f"{path} is not a .npy file: {found}.")
    try:
        shard: np.memmap[Any, Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError:
        raise
    except Exception as error:  # NumPy lets its header parser's errors through
        raise ValueError(f"{path} is truncated, damaged or pickled: {error}") from None
    if shard.dtype.kind not in "biufc":
        raise ValueError(f"{path} holds {shard.dtype}, and a shard must hold numbers.")
    if shard.ndim == 0:
        raise ValueError(f"{path} holds one number, and a shard must hold rows.")
    return shard
