"""A job's examples: the rows of `.npy` shards, or the pixels of a photograph."""

import glob
import importlib.resources
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from keras_compat.data import images
from keras_compat.data.shards import NpyShards

Array: TypeAlias = NDArray[Any]


class Rows:
    """A row is the inputs, then the targets."""

    def __init__(self, folder: Path, split: str, n_outputs: int) -> None:
        self.name = f"{folder / split}.*.merged.npy"
        self._shards = NpyShards(f"{glob.escape(str(folder / split))}.*.merged.npy")
        shape = self._shards.shape
        if len(shape) != 2 or not shape[0] or shape[1] <= n_outputs:
            raise ValueError(
                f"{self.name} must hold rows of at least one input and then {n_outputs} "
                f"for the targets. Its shape is {shape}."
            )
        if self._shards.dtype.kind == "c":
            raise ValueError(f"{self.name} holds complex numbers.")
        self.n_inputs, self.n_outputs = shape[1] - n_outputs, n_outputs

    def __len__(self) -> int:
        return len(self._shards)

    def take(self, indices: Array) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            rows = self._shards.take(indices).astype("float32")
        if not np.isfinite(rows).all():
            row, column = np.argwhere(~np.isfinite(rows))[0]
            place = self._place(int(indices[row]))
            raise ValueError(f"{place}, column {column}, is {rows[row, column]} as a float32.")
        return rows[:, : self.n_inputs], rows[:, self.n_inputs :]

    def _place(self, row: int) -> str:
        for path in self._shards.paths:
            if row < (count := len(NpyShards(path))):
                break
            row -= count
        return f"{path}: row {row}"


class Photograph:
    """From a pixel's centre, as x and y from 0 to 1, to its red, green and blue from 0 to 1."""

    n_inputs, n_outputs = 2, 3

    def __init__(self, path: Path | None) -> None:
        if path is None:
            path = Path(str(importlib.resources.files("sklearn.datasets.images") / "flower.jpg"))
        self.name = str(path)
        try:
            self._pixels = images.decode(path, "RGB")
        except ValueError as error:
            raise ValueError(f"{str(error).rstrip('.')}. For shards, give their folder.") from None
        self.height, self.width = self._pixels.shape[:2]

    def __len__(self) -> int:
        return int(self.height * self.width)

    def take(self, indices: Array) -> tuple[Array, Array]:
        y, x = np.divmod(indices, self.width)
        centres = np.stack([(x + 0.5) / self.width, (y + 0.5) / self.height], axis=-1)
        colours = self._pixels[y, x] / 255
        return centres.astype("float32"), colours.astype("float32")


Source: TypeAlias = Rows | Photograph


def open_splits(path: Path | None, n_outputs: int | None) -> tuple[Source, Source]:
    """What to train on, and what to evaluate on."""
    if path is not None and not path.exists():
        raise FileNotFoundError(f"There is no folder or photograph {path}.")
    if path is None or not path.is_dir():
        if n_outputs not in (None, Photograph.n_outputs):
            raise ValueError(f"A photograph has 3 outputs, not {n_outputs}.")
        photograph = Photograph(path)
        return photograph, photograph
    train, held_out = (Rows(path, split, n_outputs or 1) for split in ("TRAIN", "EVAL"))
    if train.n_inputs != held_out.n_inputs:
        raise ValueError(
            f"{train.name} has {train.n_inputs} inputs, but {held_out.name} has "
            f"{held_out.n_inputs}."
        )
    return train, held_out
