"""Tables from .NET's records, and tables as the data of a model."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from bridge.ndarray import Array
from keras_compat._keras import Model
from keras_compat._support import column_marks
from keras_compat.data import Table
from keras_compat.data.encoding import columns, feeding
from keras_compat.data.tables.options import Columns

Call = TypeVar("Call", bound=Callable[..., Any])
# Its name, its kind, its values, where it has gaps, its pool of texts, and an enum's names.
Sent = tuple[str, str, Array, Array | None, list[Array] | None, list[str] | None]
Described = tuple[str, str, column_marks.Kind | None, str, int]


def takes_tables(call: Call) -> Call:
    """Lets a call that takes `model, _, x` and perhaps `y` take tables."""

    @functools.wraps(call)
    def with_arrays(model: Model, second: Any, x: Any, *y: Any, **options: Any) -> Any:
        if not isinstance(x, Table) and not _holds_table(options.get("validation_data")):
            return call(model, second, x, *y, **options)
        given = {"x": x, "y": y[0] if y else None, **options}
        feeding.unpack(model, "fit" if second == "train_on_batch" else call.__name__, given)
        x, targets = given.pop("x"), given.pop("y")
        return call(model, second, x, *([targets] if y else []), **given)

    return cast(Call, with_arrays)


def _holds_table(data: Any) -> bool:
    return isinstance(data[0] if isinstance(data, tuple) else data, Table)


def choose(
    names: list[str], label: Columns | None, ignore: Columns | None
) -> tuple[list[int], list[int]]:
    from keras_compat.data.tables import typed

    return typed.choose(names, label, ignore)


def from_columns(features: list[Sent], labels: list[Sent]) -> Table:
    """The arrays are borrowed for good: .NET made them for this table."""
    from keras_compat.data.tables import typed

    return Table(
        *typed.contents(
            {sent[0]: _to_arrow(sent, is_label=False) for sent in features},
            {sent[0]: _to_arrow(sent, is_label=True) for sent in labels},
        )
    )


def _to_arrow(sent: Sent, is_label: bool) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    _, kind, values, gaps, pool, members = sent
    column = pa.array(values, mask=gaps)
    if pool is None:
        types = {"date": pa.timestamp("us"), "time": pa.time64("us")}
        return column.view(types.get(kind, column.type))
    texts = pa.LargeStringArray.from_buffers(len(pool[0]) - 1, *map(pa.py_buffer, pool))
    if not is_label:
        return pa.DictionaryArray.from_arrays(column, texts, safe=False)
    names = pa.array(
        dict.fromkeys((members or []) + sorted(texts.unique().to_pylist())), texts.type
    )
    return pa.DictionaryArray.from_arrays(pc.index_in(texts, names).take(column), names)


def feature(table: Table, name: str) -> Array:
    """In a type that an NDArray has."""
    array = table[name]
    if array.dtype.kind in "Mm":
        return array.astype(f"{array.dtype.kind}8[us]").view(np.int64)
    return np.ma.filled(array.astype(np.float64), np.nan) if np.ma.isMA(array) else array


def features(table: Table) -> dict[str, Array]:
    return {name: feature(table, name) for name in table.feature_names}


def encode(table: Table, overrides: dict[str, Any], verbose: bool) -> tuple[list[Any], Any, str]:
    encoding = table.encode(overrides, verbose=verbose)
    return encoding.inputs, encoding.features, encoding.report


def for_predictor(table: Table, wanted: list[Described]) -> list[Array]:
    return feeding.by_input([columns.Column(*column) for column in wanted], table)


def described(model: Model) -> tuple[list[tuple[str, str, Any]], str | None]:
    """The model's inputs, and what its export would say of them."""
    pairs = zip(columns.of_model(model), column_marks.inputs(model), strict=True)
    specs = [(column.input, column.dtype, tensor.shape) for column, tensor in pairs]
    return specs, column_marks.metadata(model).get(column_marks.METADATA_KEY)
