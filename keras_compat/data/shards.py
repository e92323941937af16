"""A set of `.npy` files, read as one long array without loading it."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

PathLike = str | os.PathLike[str]


class NpyShards:
    """Memory-mapped `.npy` files, joined along their first axis in the order of their names.

    Give a glob pattern, one path or several. The shards must agree in dtype and in the shape
    of a row.
    """

    def __init__(self, pattern_or_paths: PathLike | Iterable[PathLike]) -> None:
        self.paths = _paths(pattern_or_paths)
        self._shards = [_open(path) for path in self.paths]
        first = self._shards[0]
        self.dtype: np.dtype[Any] = first.dtype.newbyteorder("=")
        for path, shard in zip(self.paths, self._shards, strict=True):
            if shard.shape[1:] != first.shape[1:] or shard.dtype.newbyteorder("=") != self.dtype:
                raise ValueError(
                    f"The shards disagree: {path} holds {shard.dtype} of shape {shard.shape}, "
                    f"but {self.paths[0]} holds {first.dtype} of shape {first.shape}."
                )
        self._starts = np.cumsum([0, *map(len, self._shards)])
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
            taken[own] = self._shards[owner][rows[own] - self._starts[owner]]
        return taken.reshape(*wanted.shape, *self.shape[1:])

    def batches(
        self, batch_size: int, shuffle: bool = False, seed: int | None = None
    ) -> tf.data.Dataset:
        """Every row once an epoch, read on demand. The last batch may be short.

        `shuffle` draws a new order of all the rows for each epoch, at 8 bytes of memory a row.
        """
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}.")

        def read(rows: tf.Tensor) -> tf.Tensor:
            batch = tf.numpy_function(self.take, [rows], tf.as_dtype(self.dtype), stateful=False)
            return tf.ensure_shape(batch, (None, *self.shape[1:]))

        return _row_batches(len(self), batch_size, shuffle, seed).map(read)


def _row_batches(count: int, batch_size: int, shuffle: bool, seed: int | None) -> tf.data.Dataset:
    """Batches of row numbers. tf.data's own shuffle would hold a tensor for each row."""
    if not shuffle or not count:
        return tf.data.Dataset.range(count).batch(batch_size)
    starts = tf.data.Dataset.range(0, count, batch_size)

    def permutation(epoch_seed: np.int64) -> NDArray[np.int64]:
        return np.random.default_rng(int(epoch_seed) % 2**64).permutation(count)

    def epoch(epoch_seed: tf.Tensor) -> tf.data.Dataset:
        order = tf.numpy_function(permutation, [epoch_seed], tf.int64, stateful=False)
        order = tf.ensure_shape(order, [count])
        return starts.map(lambda start: order[start : start + batch_size])

    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
    return seeds.flat_map(epoch).apply(tf.data.experimental.assert_cardinality(len(starts)))


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    if not isinstance(given, str | os.PathLike):
        paths = sorted(map(Path, given))
        if not paths:
            raise ValueError("No shards were given.")
        return paths
    if Path(given).is_file():  # its name may hold a bracket
        return [Path(given)]
    if Path(given).is_dir():
        given = Path(glob.escape(os.fspath(given))) / "*.npy"
    matches = glob.glob(os.fspath(given), recursive=True)  # noqa: PTH207 (it may be absolute)
    if not matches:
        raise FileNotFoundError(f"No file matches {given}.")
    return sorted(map(Path, matches))


def _open(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        start = file.read(6)
    if start != b"\x93NUMPY":
        found = f"it begins with {start!r}" if start else "it is empty"
        raise ValueError(f"{path} is not a .npy file: {found}.")
    try:
        shard: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError:
        raise
    except Exception as error:  # NumPy lets its header parser's errors through
        raise ValueError(f"{path} is truncated, damaged or pickled: {error}") from None
    if shard.dtype.kind not in "biufc":
        raise ValueError(f"{path} holds {shard.dtype}, and a shard must hold numbers.")
    if shard.ndim == 0:
        raise ValueError(f"{path} holds one number, and a shard must hold rows.")
    return shard
