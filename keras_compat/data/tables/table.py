"""Named features and labels, from a CSV or Parquet file or a data frame."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_compat.data.dataset import Dataset
from keras_compat.data.encoding import columns, encoder
from keras_compat.data.paths import PathLike
from keras_compat.data.rows import divide
from keras_compat.data.sources import Streamed, pick
from keras_compat.data.tables.layout import find_name
from keras_compat.data.tables.options import Columns, CsvOptions

if TYPE_CHECKING:
    from keras_compat.data.tables.reader import CsvReader

_MOST_CLASSES_TO_BALANCE = 100


class Table:
    """Features by name, each of shape (rows, 1) and of its own type, and perhaps labels.

    `fit`, `evaluate` and `predict` take one, and give each input the feature of its name.
    """

    def __init__(
        self,
        features: dict[str, NDArray[Any]],
        labels: NDArray[Any] | None,
        class_names: list[str] | None,
    ) -> None:
        self._columns, self.class_names, self._labels = features, class_names, labels

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of release 0.1 has the columns under `features`."""
        for name, value in state.items():
            setattr(self, name, value)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __getitem__(self, name: str) -> NDArray[Any]:
        name = self._name(name)
        if type(column := self._columns[name]).__module__.startswith("pyarrow"):
            # Python's strings are slow to make, so a column stays with Arrow until it is needed.
            from keras_compat.data.tables import typed

            column = self._columns[name] = typed.to_numpy(column)[:, None]
        return column

    @property
    def features(self) -> dict[str, NDArray[Any]]:
        """A gap is NaN, NaT or empty text, and among integers or bools it is masked."""
        for name in self.feature_names:
            self[name]
        return self._columns

    @features.setter
    def features(self, features: dict[str, NDArray[Any]]) -> None:
        self._columns = features

    @property
    def has_labels(self) -> bool:
        return self._labels is not None

    @property
    def nbytes(self) -> int:
        """About how much memory the features take."""
        return sum(column.nbytes for column in self._columns.values())

    @property
    def feature_names(self) -> list[str]:
        return list(self._columns)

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
        chosen = names or [name for name, it in self.features.items() if it.dtype.kind not in "OM"]
        if not chosen:
            raise ValueError("No feature of this table holds numbers.")
        for name in chosen:
            if self[name].dtype == object:
                raise ValueError(
                    f"The feature {name} is text, such as {self[name][0, 0][:60]!r}, and cannot be "
                    "in a matrix of numbers. Ignore it, or take the features by name."
                )
        return np.hstack([_as_float32(name, self[name]) for name in chosen])

    def encode(
        self, overrides: Mapping[str, encoder.Override] | None = None, *, verbose: bool = True
    ) -> encoder.Encoding:
        """Learns from these rows how to turn the features into one vector, inside a model.

        Args:
            overrides: For any column, "ignore", "number", "category", "one_hot", "embedding" or
                "date", in place of what its values suggest.
            verbose: Whether to print what was chosen for each column.

        Returns:
            `inputs, features`: an input for each column, and the vector that is made of them.
        """
        named = {self._name(name): choice for name, choice in (overrides or {}).items()}
        encoding = encoder.learn(self.features, named)
        if verbose:
            print(encoding.report)
        return encoding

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
        if name in self._columns:
            return name
        if len(found := find_name(name, self.feature_names)) != 1:
            raise ValueError(f"There is no feature {name!r}. There are: {self.feature_names}.")
        return self.feature_names[found[0]]


def _as_float32(name: str, feature: NDArray[Any]) -> NDArray[np.float32]:
    if feature.dtype == np.float32:
        return feature
    return columns.as_numbers(name, feature.ravel()).astype(np.float32).reshape(feature.shape)


def from_frame(frame: Any, label: Columns | None = None, *, ignore: Columns | None = None) -> Table:
    """A copy of a pandas data frame, an Arrow table or a dict of columns, with their types."""
    from keras_compat.data.tables import typed

    table = Table(*typed.of_frame(frame, label, ignore))
    table.features = dict(table.features)  # now, since Arrow shares the frame's memory
    return table


def read_parquet(
    path: PathLike, label: Columns | None = None, *, ignore: Columns | None = None
) -> Table:
    """A whole Parquet file, whose columns keep their types."""
    from keras_compat.data.tables import typed

    return Table(*typed.of_parquet(path, label, ignore))


def read_csv(path: PathLike, label: Columns | None = None, **options: Unpack[CsvOptions]) -> Table:
    """A whole CSV file. Columns are given by name, or by position from 0 or from the end."""
    reader = _reader(path, label, options, keep=True)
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
    if options.get("dates") is not None:
        raise ValueError("A stream cannot hold dates. Read the whole table, or leave out dates.")
    reader = _reader(path, label, options, keep=False)

    def chunks() -> Iterator[Any]:
        for features, labels in reader.chunks():
            x = features if by_name else Table(features, None, None).x
            yield x if labels is None else (x, labels)

    def spec(array: NDArray[Any]) -> tf.TensorSpec:
        return tf.TensorSpec((None, *array.shape[1:]), tf.as_dtype(array.dtype))

    signature = tf.nest.map_structure(spec, next(chunks()))
    return Dataset(Streamed(reader.count(), chunks, signature), reader.class_names)


def _reader(path: PathLike, label: Columns | None, options: CsvOptions, keep: bool) -> "CsvReader":
    try:
        from keras_compat.data.tables.reader import CsvReader
    except ModuleNotFoundError:
        raise ImportError("CSV files need Arrow: pip install pyarrow") from None
    return CsvReader(path, label, options, keep)
