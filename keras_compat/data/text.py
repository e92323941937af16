"""Text from files: whole, line by line, or in a folder for each class."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_compat.data.dataset import Dataset
from keras_compat.data.decoding import read_lines
from keras_compat.data.paths import PathLike, find_by_class, find_files
from keras_compat.data.sources import Indexed, Streamed

_LINES_READ_AT_ONCE = 1024


def read_text(path: PathLike, *, encoding: str | None = None) -> str:
    """A file's text, with plain newlines. It is UTF-8 unless its byte-order mark says otherwise."""
    return "".join(read_lines(path, encoding))


def text_files(
    pattern_or_paths: PathLike | Iterable[PathLike], *, encoding: str | None = None
) -> Dataset:
    """A string for each file, in the order of their names."""
    paths = find_files(pattern_or_paths, ".txt")
    return Dataset(Indexed(len(paths), lambda rows: _read_files(paths, rows, encoding)))


def text_folder(
    folder: PathLike, *, class_names: Sequence[str] | None = None, encoding: str | None = None
) -> Dataset:
    """Pairs of a file's text and the number of its class, from a subfolder for each class."""
    paths, labels, names = find_by_class(folder, class_names, None)

    def read(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return _read_files(paths, rows, encoding), tf.gather(labels, rows)

    return Dataset(Indexed(len(paths), read, labels), names)


def text_lines(
    pattern_or_paths: PathLike | Iterable[PathLike], *, encoding: str | None = None
) -> Dataset:
    """A string for each line that is not blank, streamed. The files are checked now."""
    paths = find_files(pattern_or_paths, ".txt")

    def chunks() -> Iterator[Any]:
        every = (line for path in paths for line in read_lines(path, encoding))
        lines = (line.removesuffix("\n") for line in every if not line.isspace())
        while chunk := list(itertools.islice(lines, _LINES_READ_AT_ONCE)):
            yield np.array(chunk, object)

    if not (count := sum(map(len, chunks()))):
        raise ValueError(f"There is no text in {', '.join(map(str, paths[:3]))}.")
    return Dataset(Streamed(count, chunks, tf.TensorSpec([None], tf.string)))


def _read_files(paths: list[Path], rows: tf.Tensor, encoding: str | None) -> tf.Tensor:
    def read(numbers: Any) -> Any:
        return np.array([read_text(paths[n], encoding=encoding).encode() for n in numbers], object)

    return tf.ensure_shape(tf.numpy_function(read, [rows], tf.string), [None])
