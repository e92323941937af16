"""How a column reaches a model. `RecordColumn.cs` does the same for a record, without Python."""

import keyword
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._support import column_marks
from keras_compat._support.column_marks import Kind
from keras_compat.data.tables import dates
from keras_compat.data.tables.options import LARGEST

# Keras feeds and computes in 32 bits, so what needs more comes in several float32 parts.
_WIDTHS = {"precise": 2, "date": 3, "time": 3}

# Keras names layers, and the encoder's ops, after their kind. A signature's own argument is `self`.
_OPS = "add cast clip cos divide equal floor getitem isnan mod sin squeeze sum take where self"
_NAMES_IN_USE = {*_OPS.split(), *(it.lower() for it in dir(keras.layers) if it[0].isupper())}
_DAY, _SECOND = 86_400_000_000, 1_000_000


@dataclass(frozen=True)
class Column:
    """An input of a model. It has no kind if the user made it."""

    input: str
    name: str
    kind: Kind | None
    dtype: str
    rank: int = 2

    def find(self, names: Sequence[str], others: Collection[str]) -> str:
        """Its name among `names`, where a loose match must not be one of the `others`."""
        if exact := [name for name in (self.name, self.input) if name in names]:
            return exact[0]
        loose = [it for it in names if _plain(it) == _plain(self.name) and it not in others]
        if len(loose) != 1:
            fault = f"{loose} could each be it" if loose else f"there are only {list(names)}"
            raise ValueError(f"The model takes the column {self.name!r}, but {fault}.")
        return loose[0]

    def values(self, array: NDArray[Any]) -> NDArray[Any]:
        """What the input takes, for a feature of a table."""
        flat = array.reshape(len(array))
        parts: NDArray[Any]
        if self.dtype == "string":
            parts = as_texts(self.name, flat, takes_numbers=self.kind != "text")[:, None]
        elif self.kind in ("date", "time"):
            parts = in_parts(as_moments(self.name, flat, self.kind))
        elif self.kind == "precise":
            numbers = as_numbers(self.name, flat)
            high = numbers.astype(np.float32)
            parts = np.stack([high, (numbers - high).astype(np.float32)], axis=1)
        else:
            parts = self._plain_numbers(flat)[:, None]
        return parts if self.rank > 1 else parts[:, 0]

    def _plain_numbers(self, flat: NDArray[Any]) -> NDArray[Any]:
        numbers = as_numbers(self.name, flat)
        if "float" in self.dtype:
            return numbers.astype(self.dtype)
        with np.errstate(invalid="ignore"):
            whole = np.asarray(flat).astype(self.dtype)
        if (whole != numbers).any():
            raise _misfit(self.name, self.dtype, numbers[whole != numbers][0])
        return whole


def new_input(name: str, kind: Kind, taken: set[str]) -> tuple[Any, Any]:
    """An input whose name every format allows, and the same tensor once it is marked."""
    base = re.sub(r"^(?![A-Za-z])", "column_", re.sub(r"\W", "_", name, flags=re.ASCII))
    if keyword.iskeyword(base) or re.sub(r"_\d+$|_", "", base) in _NAMES_IN_USE:
        base = f"column_{base}"
    identifier, repeats = base, 1
    while identifier.lower() in taken:
        identifier = f"{base}_{(repeats := repeats + 1)}"
    taken.add(identifier.lower())
    dtype = "string" if kind in ("text", "code") else "float32"
    tensor = keras.Input((_WIDTHS.get(kind, 1),), dtype=dtype, name=identifier)
    return tensor, column_marks.marked(tensor, name, kind)


def of_model(model: Model) -> list[Column]:
    """One for each input, in order."""
    marks, found = column_marks.of_model(model), []
    for tensor in column_marks.inputs(model):
        own = _keras.producer_name(tensor)
        name, kind = marks.get(own) or (own, None)
        found.append(Column(own, name, kind, tensor.dtype, len(tensor.shape)))
    return found


def gaps(flat: NDArray[Any]) -> NDArray[np.bool_]:
    if flat.dtype == object:
        return np.asarray(flat == "")
    return np.ma.getmaskarray(flat) if flat.dtype.kind in "biu" else np.isnan(flat)


def as_numbers(name: str, flat: NDArray[Any]) -> NDArray[np.float64]:
    if flat.dtype.kind == "m":
        return np.asarray(flat / np.timedelta64(1, "s"))
    if flat.dtype.kind not in "biuf":
        _require_empty(name, flat, "numbers")
        return np.full(len(flat), np.nan)
    numbers: NDArray[np.float64] = np.ma.filled(flat.astype(np.float64), np.nan)
    if (is_too_large := np.abs(numbers) > LARGEST).any():
        raise _misfit(name, "numbers that float32 can hold", numbers[is_too_large][0])
    return numbers


def as_texts(name: str, flat: NDArray[Any], takes_numbers: bool) -> NDArray[np.object_]:
    """Whole numbers become their digits."""
    if flat.dtype == object:
        return flat
    texts, is_filled = np.full(len(flat), "", object), ~gaps(flat)
    if not takes_numbers or flat.dtype.kind not in "biuf":
        _require_empty(name, flat, "text")
        return texts
    distinct, places = np.unique(np.asarray(flat)[is_filled], return_inverse=True)
    if fractions := [number for number in distinct.tolist() if number % 1]:
        raise _misfit(name, "categories, which are text or whole numbers", fractions[0])
    texts[is_filled] = np.array([str(int(number)) for number in distinct.tolist()], object)[places]
    return texts


def as_moments(name: str, flat: NDArray[Any], kind: Kind) -> NDArray[np.int64]:
    """Microseconds since 1970, or since midnight."""
    if flat.dtype.kind == ("M" if kind == "date" else "m"):
        return flat.astype(f"{flat.dtype.kind}8[us]").view(np.int64)
    if flat.dtype != object or kind == "time":
        _require_empty(name, flat, f"{kind}s")
        return np.full(len(flat), dates.GAP)
    known = dict.fromkeys(flat.tolist(), dates.GAP)
    for text in filter(None, known):
        if not dates.ISO.fullmatch(text):
            raise _misfit(name, "dates, which as text are like 2024-01-31T17:45:00", text)
        try:
            known[text] = dates.microseconds(text)
        except ValueError:
            raise _misfit(name, "dates", text) from None
    return np.array([known[text] for text in flat.tolist()], np.int64)


def in_parts(moments: NDArray[np.int64]) -> NDArray[np.float32]:
    """The day, the second of that day, and the fraction of that second."""
    days, rest = np.divmod(moments, _DAY)
    parts = np.stack([days, rest // _SECOND, rest % _SECOND / _SECOND], axis=1).astype(np.float32)
    parts[moments == dates.GAP] = np.nan
    return parts


def _require_empty(name: str, flat: NDArray[Any], wanted: str) -> None:
    """A column of gaps alone may have come with any type."""
    if not (is_gap := gaps(flat)).all():
        raise _misfit(name, wanted, flat[is_gap.argmin()])


def _misfit(name: str, wanted: str, value: object) -> ValueError:
    shown = repr(value[:60]) if isinstance(value, str) else value
    return ValueError(f"The column {name} must hold {wanted}, but it has {shown}.")


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
