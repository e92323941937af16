"""Learns from a table how to make one vector of its columns, in stock layers and ops."""

import collections
import itertools
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from keras_compat._support.column_marks import Kind
from keras_compat.data.encoding import columns
from keras_compat.data.tables import dates

Override = Literal["ignore", "number", "category", "one_hot", "embedding", "date"]

_MOST_ONE_HOT = 32
_MOST_KNOWN = 20_000
_UNKNOWN = "[UNK]"
_ROWS_A_RAMP, _FEWEST_RAMPS, _MOST_RAMPS, _RAMPS_IN_ALL = 200, 4, 16, 1024
_BLURRED = 1e4  # a size over a spread at which float32's steps reach a thousandth of the spread
_FEWEST_ROWS_OF_IDS = 20
_NAME_OF_IDS = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")
_DAY, _YEAR = 86_400, 365.2425


@dataclass(frozen=True)
class Encoding:
    """What `Table.encode` gives. It unpacks as `inputs, features`.

    Attributes:
        inputs: A model's inputs, one for each column.
        features: One float32 vector for each row, made of the inputs.
        report: What was chosen for each column, a line for each.
    """

    inputs: list[keras.KerasTensor]
    features: keras.KerasTensor
    report: str

    def __iter__(self) -> Iterator[Any]:
        return iter((self.inputs, self.features))


def learn(features: Mapping[str, NDArray[Any]], overrides: Mapping[str, Override]) -> Encoding:
    for name, override in overrides.items():
        if override not in get_args(Override):
            raise ValueError(f"{name} takes one of {get_args(Override)}. Received: {override!r}")
    if all(overrides.get(name) == "ignore" for name in features):
        raise ValueError("Every column is ignored, so there is nothing to encode.")
    encoder, lines, width = _Encoder(len(features)), [], max(map(len, features))
    for name, array in features.items():
        flat = array.reshape(len(array))
        choice = encoder.add(name, flat, overrides.get(name))
        if name not in overrides and _looks_like_ids(name, flat):
            choice += "; it looks like an id"
            warnings.warn(
                f"The column {name} looks like an id, which tells nothing about a new row. Ignore "
                "it, or make it a category if rows share its values.",
                stacklevel=3,
            )
        lines.append(f"{name:{width}}  {choice}")
    return Encoding(encoder.inputs, encoder.vector(), "\n".join(lines))


class _Encoder:
    """Ordinary numbers are gathered, to be scaled all at once. Each method says what it chose."""

    def __init__(self, columns: int) -> None:
        self._most_ramps = min(_MOST_RAMPS, _RAMPS_IN_ALL // columns)
        self.inputs: list[Any] = []
        self._names: set[str] = set()
        self._parts: list[Any] = []  # NaN where there is a gap
        self._numbers: list[tuple[Any, float, float]] = []  # with the mean and variance
        self._ramps: list[tuple[int, float, float]] = []  # which number, its middle and width
        self._gapped: list[Any] = []
        self._categories: list[Any] = []

    def add(self, name: str, flat: NDArray[Any], override: Override | None) -> str:
        if override == "ignore":
            return "ignored"
        if override in ("category", "one_hot", "embedding"):
            return self._category(name, flat, override)
        if override == "date" or flat.dtype.kind in "Mm" or (not override and _are_dates(flat)):
            return self._date(name, flat, has_cycles=override != "number")
        if flat.dtype == object and not override:
            return self._category(name, flat, "category")
        return self._number(name, columns.as_numbers(name, flat))

    def vector(self) -> Any:
        parts = self._scaled_numbers() if self._numbers else []
        if self._parts:
            x = _joined(self._parts)
            parts.append(ops.where(ops.isnan(x), 0.0, x))
        if self._gapped:
            parts.append(ops.cast(ops.isnan(_joined(self._gapped)), "float32"))
        return _joined(parts + self._categories)

    def _scaled_numbers(self) -> list[Any]:
        tensors, means, variances = map(list, zip(*self._numbers, strict=True))
        x = _joined(tensors)
        x = ops.where(ops.isnan(x), np.array(means, "f4"), x)
        parts = [layers.Normalization(mean=means, variance=variances, dtype="float32")(x)]
        if self._ramps:
            places, middles, widths = zip(*self._ramps, strict=True)
            x = ops.subtract(ops.take(x, np.array(places, "i4"), axis=1), np.array(middles, "f4"))
            parts.append(ops.clip(ops.divide(x, np.array(widths, "f4")), -0.5, 0.5))
        return parts

    def _input(self, name: str, kind: Kind) -> Any:
        tensor, marked = columns.new_input(name, kind, self._names)
        self.inputs.append(tensor)
        return marked

    def _flag(self, x: Any, is_gap: NDArray[np.bool_]) -> str:
        """A flag that no training row raises would only add noise."""
        if is_gap.all() or not is_gap.any():
            return ""
        self._gapped.append(x if x.shape[1] == 1 else x[:, :1])
        return f"; {is_gap.sum():,} gap(s) take the mean, with a flag"

    def _number(self, name: str, numbers: NDArray[np.float64]) -> str:
        known = numbers[~np.isnan(numbers)]
        if not len(known) or known.min() == known.max():
            x = self._input(name, "number")
            self._parts.append(ops.multiply(x, 0.0))
            return "number that never varies" + self._flag(x, np.isnan(numbers))
        mean, spread = float(known.mean()), float(known.std())
        choice = f"number, scaled from {mean:.6g} +- {spread:.6g}"
        # Normalization also fails where the variance is outside its range.
        if abs(mean) > _BLURRED * spread or not 1e-6 < spread < 1e15:
            x, high = self._input(name, "precise"), float(np.float32(mean))
            self._parts.append(_weighted(x, [high, mean - high], [1, 1], spread))
            return choice + self._flag(x, np.isnan(numbers))
        x = self._input(name, "number")
        # A small network finds bends and long tails slowly. A ramp over each quantile shows them.
        count = min(len(known) // _ROWS_A_RAMP, self._most_ramps)
        edges = np.unique(np.quantile(known, np.linspace(0, 1, count + 1), method="nearest"))
        ramps = [(len(self._numbers), (a + b) / 2, b - a) for a, b in itertools.pairwise(edges)]
        if len(ramps := [it for it in ramps if it[2] > 1e-30]) >= _FEWEST_RAMPS:
            self._ramps += ramps
            choice += f", and in {len(ramps)} ranges"
        self._numbers.append((x, mean, spread**2))
        return choice + self._flag(x, np.isnan(numbers))

    def _date(self, name: str, flat: NDArray[Any], has_cycles: bool) -> str:
        kind: Kind = "time" if flat.dtype.kind == "m" else "date"
        moments = columns.as_moments(name, flat, kind)
        x, known = self._input(name, kind), moments[moments != dates.GAP]
        flag = self._flag(x, moments == dates.GAP)
        if not len(known) or known.min() == known.max():
            self._parts.append(ops.multiply(x[:, :1], 0.0))
            return f"{kind} that never varies{flag}"
        later = (known - known.min()) / 1e6
        middle = columns.in_parts(known.min(keepdims=True) + round(later.mean() * 1e6))[0]
        self._parts.append(_weighted(x, middle.tolist(), [_DAY, 1, 1], float(later.std())))
        found, days, seconds = ["trend"], *columns.in_parts(known).T[:2]
        # A cycle that the rows do not go round would be a second trend, and a misleading one.
        if has_cycles and np.ptp(seconds) >= 3600 and (kind == "time" or later.max() >= _DAY):
            self._parts += _waves(x[:, 1:2], _DAY, harmonics=4)
            found.append("hour")
        if has_cycles and np.ptp(days) >= 7 and np.ptp(days % 7):
            # Half a day keeps an engine's rounding away from the edges.
            weekday = ops.floor(ops.mod(ops.add(x[:, :1], 0.5), 7.0))
            self._parts.append(ops.cast(ops.equal(weekday, np.arange(7, dtype="f4")), "float32"))
            found.append("weekday")
        if has_cycles and np.ptp(days) >= 330:
            self._parts += _waves(ops.subtract(x[:, :1], float(middle[0])), _YEAR, harmonics=2)
            found.append("season")
        return f"{kind}: {', '.join(found)}{flag}"

    def _category(self, name: str, flat: NDArray[Any], wanted: Override) -> str:
        counts = collections.Counter(columns.as_texts(name, flat, takes_numbers=True).tolist())
        x = self._input(name, "text" if flat.dtype == object else "code")
        is_few = len(counts) <= _MOST_ONE_HOT
        # Keras keeps the first for itself, and loses a NUL at the end.
        usable = [it for it in counts if it != _UNKNOWN and "\0" not in it]
        ranked = sorted(usable, key=lambda it: (-counts[it], it))[:_MOST_KNOWN]
        # Values that occur once teach the model what to make of those it has never seen.
        known = [it for it in ranked if is_few or counts[it] > 1]
        choice = f"{len(counts):,} categories"
        if len(known) < len(counts):
            choice += f" ({len(known):,} kept)"
        known = known or [""]  # Keras needs one
        if wanted == "one_hot" or (wanted == "category" and is_few):
            lookup = layers.StringLookup(vocabulary=known, output_mode="one_hot")
            self._categories.append(ops.cast(lookup(x), "float32"))
            return f"{choice}, one-hot, with a place for all others"
        width = min(2 + round(2 * len(known) ** 0.25), 32)
        ids = ops.squeeze(layers.StringLookup(vocabulary=known)(x), 1)
        self._categories.append(layers.Embedding(len(known) + 1, width, dtype="float32")(ids))
        return f"{choice}, in an embedding of {width}, with a place for all others"


def _joined(tensors: Any) -> Any:
    return tensors[0] if len(tensors) == 1 else layers.Concatenate(dtype="float32")(list(tensors))


def _weighted(x: Any, origin: list[float], weights: list[float], spread: float) -> Any:
    """The parts of a value, joined only once they are small, which keeps its precision."""
    parts = ops.multiply(ops.subtract(x, np.array(origin, "f4")), np.array(weights, "f4"))
    return ops.divide(ops.sum(parts, axis=1, keepdims=True), max(spread, 1e-37))


def _waves(x: Any, period: float, harmonics: int) -> list[Any]:
    angles = ops.multiply(x, (np.arange(1, harmonics + 1) * 2 * np.pi / period).astype("f4"))
    return [ops.sin(angles), ops.cos(angles)]


def _are_dates(flat: NDArray[Any]) -> bool:
    """As SQLite and JSON give them."""
    if flat.dtype != object or not any(flat):
        return False
    return all(dates.ISO.fullmatch(text) for text in flat if text)


def _looks_like_ids(name: str, flat: NDArray[Any]) -> bool:
    known = np.asarray(flat)[~columns.gaps(flat)]
    if len(known) < _FEWEST_ROWS_OF_IDS:
        return False
    if flat.dtype == object:
        return len(set(known)) > 0.9 * len(known) and not _are_dates(known)
    if flat.dtype.kind not in "iuf" or (flat.dtype.kind == "f" and (known % 1).any()):
        return False
    distinct = np.unique(known)
    is_serial = float(distinct[-1]) - float(distinct[0]) < 5 * len(known)
    is_long = flat.dtype.kind != "f" and distinct[0] > 2**32
    is_named = bool(_NAME_OF_IDS.search(name)) and len(distinct) > 2
    return is_named or (len(distinct) == len(known) and bool(is_serial or is_long))
