"""Columns that come with their types, from Parquet, a data frame or .NET. Arrow carries them."""

import collections
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from keras_compat.data.paths import PathLike
from keras_compat.data.tables.labels import MAX_CLASSES
from keras_compat.data.tables.layout import find_name
from keras_compat.data.tables.options import Columns, listed

Named = dict[str, pa.Array]
Contents = tuple[Named, NDArray[Any] | None, list[str] | None]  # what a `Table` is made of


def choose(
    names: Sequence[str], label: Columns | None, ignore: Columns | None
) -> tuple[list[int], list[int]]:
    """The positions of the features, and of the labels."""

    def find(column: str | int) -> int:
        if isinstance(column, str):
            found = find_name(column, names)
        else:
            found = [column % len(names)] if -len(names) <= column < len(names) else []
        if len(found) != 1:
            how_many = "are several columns named" if found else "is no column"
            raise ValueError(f"There {how_many} {column!r}. The columns are: {list(names)}.")
        return found[0]

    labelled, ignored = (list(map(find, listed(given))) for given in (label, ignore))
    features = [at for at in range(len(names)) if at not in labelled + ignored]
    if not features:
        raise ValueError(f"No column is left to be a feature. The columns are: {list(names)}.")
    name, count = collections.Counter(names[at] for at in features + labelled).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} columns are named {name!r}. Rename some, or ignore them.")
    return features, labelled


def contents(features: Named, labels: Named) -> Contents:
    """Checks the types. The features stay with Arrow until `to_numpy`."""
    for name, column in (features | labels).items():
        if _converter(column.type) is None:
            raise TypeError(
                f"The column {name} holds {column.type}. A table takes numbers, bools, text, dates "
                "and times: convert it, or name it in ignore."
            )
        if not len(column):
            raise ValueError("There are no rows.")
    if len({len(column) for column in (features | labels).values()}) > 1:
        raise ValueError("The columns differ in length.")
    found = [_label(name, column, len(labels) == 1) for name, column in labels.items()]
    if len(found) > 1:
        return features, np.stack([values for values, _ in found], axis=1), None
    return (features, *found[0]) if found else (features, None, None)


def of_parquet(path: PathLike, label: Columns | None, ignore: Columns | None) -> Contents:
    from pyarrow import parquet  # it needs `ssl`, which a conda Python in a web host may not load

    with Path(path).open("rb") as file:
        try:
            source = parquet.ParquetFile(
                file, coerce_int96_timestamp_unit="us", page_checksum_verification=True
            )
            # pandas writes an unnamed index as a column.
            names = [it for it in source.schema_arrow.names if not it.startswith("__index_level_")]
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"{path} is not a whole Parquet file: {error}") from None
        chosen = [[names[at] for at in places] for places in choose(names, label, ignore)]
        try:
            read = source.read([*chosen[0], *chosen[1]])
            read.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
    return contents(*({name: read[name] for name in part} for part in chosen))


def of_frame(frame: Any, label: Columns | None, ignore: Columns | None) -> Contents:
    keys = list(frame.column_names if isinstance(frame, pa.Table) else frame.keys())
    names = list(map(str, keys))

    def column(at: int) -> pa.Array:
        values = frame[keys[at]]
        try:
            return values if isinstance(frame, pa.Table) else pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise TypeError(f"The column {names[at]} is not of one type: {error}") from None

    return contents(*({names[at]: column(at) for at in it} for it in choose(names, label, ignore)))


def to_numpy(column: pa.Array) -> NDArray[Any]:
    """A copy. A gap is NaN, NaT or empty text. Integers and bools have none, so they are masked."""
    convert = _converter(column.type)
    assert convert is not None
    return convert(column)


def _converter(kind: pa.DataType) -> Callable[[pa.Array], NDArray[Any]] | None:
    if types.is_dictionary(kind):
        convert = _converter(kind.value_type)
        return convert and (lambda column: convert(column.cast(kind.value_type)))
    if types.is_integer(kind) or types.is_boolean(kind):
        return _masked
    if types.is_floating(kind):
        return np.array
    if types.is_decimal(kind) or types.is_null(kind):
        return lambda column: np.array(column.cast(pa.float64(), safe=False))
    if _is_text(kind):
        return _texts
    if kind == pa.uuid():
        return lambda column: np.array([str(it or "") for it in column.to_pylist()], object)
    if types.is_timestamp(kind) or types.is_date(kind):
        return lambda column: np.asarray(column).astype("datetime64[us]")  # Arrow keeps UTC
    if types.is_time(kind):
        return lambda column: np.array(
            column.cast(pa.time64("us"), safe=False).cast(pa.int64()).cast(pa.duration("us"))
        )
    if types.is_duration(kind):
        return lambda column: np.asarray(column) / np.timedelta64(1, "s")
    return None


def _is_text(kind: pa.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def _masked(column: pa.Array) -> NDArray[Any]:
    if not column.null_count:
        return np.array(column)
    values = column.fill_null(pa.scalar(0).cast(column.type))
    return np.ma.array(np.array(values), mask=np.array(column.is_null()))


def _encoded(column: pa.Array) -> pa.DictionaryArray:
    texts = column.cast(pa.large_string()).fill_null("")
    return (
        texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    ).dictionary_encode()


def _texts(column: pa.Array) -> NDArray[np.object_]:
    """Equal cells share one string."""
    encoded = _encoded(column)
    return np.asarray(encoded.dictionary, object).take(np.asarray(encoded.indices, np.intp))


def _label(name: str, column: pa.Array, is_only: bool) -> tuple[NDArray[Any], list[str] | None]:
    is_categorical = types.is_dictionary(column.type)
    if _is_text(column.type.value_type if is_categorical else column.type):
        if not is_only:
            raise ValueError(f"The label {name} is text, and so must be the only label.")
        return _classes(name, column, is_categorical)
    values = to_numpy(column)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"The label {name} holds {column.type}. It must be numbers, bools or text.")
    with np.errstate(over="ignore"):
        numbers = np.ma.filled(values.astype(np.float32, copy=False), np.nan)
    _require_each(name, np.isfinite(numbers), "is missing, or too large for float32")
    if values.dtype == bool and is_only:
        return numbers.astype(np.int32), ["False", "True"]
    return numbers, None


def _classes(name: str, column: pa.Array, is_categorical: bool) -> tuple[NDArray[Any], list[str]]:
    """Categories keep their order, also those that no row has."""
    encoded = _encoded(column)
    if len(encoded.dictionary) > MAX_CLASSES:
        raise ValueError(f"The label {name} is text with over {MAX_CLASSES:,} classes, the limit.")
    if is_categorical:
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        names = [it for it in dict.fromkeys(whole.dictionary.to_pylist()) if it]
    else:
        names = sorted(filter(None, encoded.dictionary.to_pylist()))
    known = pc.index_in(encoded.dictionary, pa.array(names, pa.large_string())).fill_null(-1)
    numbers = np.asarray(known)[np.asarray(encoded.indices)]
    _require_each(name, numbers >= 0, "is missing")
    return numbers, names


def _require_each(label: str, is_right: NDArray[np.bool_], fault: str) -> None:
    if not is_right.all():
        raise ValueError(
            f"In row {is_right.argmin()}, counting from 0, the label {label} {fault}. "
            "Leave out such rows."
        )
