"""Named features and labels from a CSV file, in memory or streamed."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_compat.data.dataset import Dataset
from keras_compat.data.paths import PathLike
from keras_compat.data.rows import divide
from keras_compat.data.sources import Streamed, pick
from keras_compat.data.tables.reader import Columns, CsvOptions, CsvReader, find_name

_MOST_CLASSES_TO_BALANCE = 100


class Table:
    """Features by name, each of shape (rows, 1) and float32 or text, and perhaps labels."""

    def __init__(
        self,
        features: dict[str, NDArray[Any]],
        labels: NDArray[Any] | None,
        class_names: list[str] | None,
    ) -> None:
        self.features, self.class_names, self._labels = features, class_names, labels

    def __len__(self) -> int:
        return len(next(iter(self.features.values())))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.features[self._name(name)]

    @property
    def feature_names(self) -> list[str]:
        return list(self.features)

    @property
    def x(self) -> NDArray[np.float32]:
        """All the features, which must be numbers, as (rows, features)."""
        return self.matrix(*self.features)

    @property
    def y(self) -> NDArray[Any]:
        """float32, or for text int32 positions in `class_names`. Several labels are columns."""
        if self._labels is None:
            raise ValueError("This table has no labels. Name the label column when reading it.")
        return self._labels

    def matrix(self, *names: str) -> NDArray[np.float32]:
        """These features side by side. With no names, all those that are numbers."""
        chosen = names or [name for name, array in self.features.items() if array.dtype != object]
        if not chosen:
            raise ValueError("No feature of this table holds numbers.")
        for name in chosen:
            if self[name].dtype == object:
                raise ValueError(
                    f"The feature {name} is text, such as {self[name][0, 0][:60]!r}, and cannot be "
                    "in a matrix of numbers. Ignore it, or take the features by name."
                )
        return np.hstack([self[name] for name in chosen])

    def split(
        self, share: float, *, seed: int = 0, shuffle: bool = True
    ) -> tuple["Table", "Table"]:
        """Two tables with no row in common, the first with this share of the rows of each class.

        Rows are drawn with the seed, or without `shuffle` are the head and the tail.
        """
        first, second = (
            Table(
                pick(self.features, rows),
                None if self._labels is None else self._labels[rows],
                self.class_names,
            )
            for rows in divide(len(self), share, seed if shuffle else None, self._classes())
        )
        return first, second

    def _classes(self) -> NDArray[Any] | None:
        labels = self._labels
        if labels is None or self.class_names:
            return labels
        are_classes = labels.ndim == 1 and bool((labels == labels.round()).all())
        return labels if are_classes and len(set(labels)) <= _MOST_CLASSES_TO_BALANCE else None

    def _name(self, name: str) -> str:
        if name in self.features:
            return name
        if len(found := find_name(name, self.feature_names)) != 1:
            raise ValueError(f"There is no feature {name!r}. There are: {self.feature_names}.")
        return self.feature_names[found[0]]


def read_csv(path: PathLike, label: Columns | None = None, **options: Unpack[CsvOptions]) -> Table:
    """A whole CSV file. Columns are given by name, or by position from 0 or from the end."""
    reader = CsvReader(path, label, options)
    features, labels = zip(*reader.chunks(), strict=True)
    return Table(
        {name: np.concatenate([part[name] for part in features]) for name in reader.feature_names},
        None if labels[0] is None else np.concatenate(labels),
        reader.class_names,
    )


def stream_csv(
    path: PathLike,
    label: Columns | None = None,
    *,
    by_name: bool = False,
    **options: Unpack[CsvOptions],
) -> Dataset:
    """The rows that `read_csv` gives, read from the file each epoch. The file is checked now.

    A row's features are a vector, or with `by_name` a dict.
    """
    reader = CsvReader(path, label, options)

    def chunks() -> Iterator[Any]:
        for features, labels in reader.chunks():
            x = features if by_name else Table(features, None, None).x
            yield x if labels is None else (x, labels)

    def spec(array: NDArray[Any]) -> tf.TensorSpec:
        return tf.TensorSpec((None, *array.shape[1:]), tf.as_dtype(array.dtype))

    signature = tf.nest.map_structure(spec, next(chunks()))
    return Dataset(Streamed(reader.count(), chunks, signature), reader.class_names)
