"""Checks every cell of a CSV file in one pass, and converts them in later ones."""

import collections
import itertools
import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from keras_compat.data.paths import PathLike, distinct_classes
from keras_compat.data.tables.cells import NUMBERS, Kind, kind_of, to_numbers
from keras_compat.data.tables.layout import find_layout, fold

Columns = str | int | Sequence[str | int]
Chunk = tuple[dict[str, NDArray[Any]], NDArray[Any] | None]

MAX_CLASSES = 100_000

_CELLS_READ_AT_ONCE = 1 << 16
_LARGEST = float(np.finfo(np.float32).max)


class CsvOptions(TypedDict, total=False):
    features: Columns
    ignore: Columns
    text: Columns
    missing: Literal["drop"] | float
    class_names: Sequence[str]
    column_names: Sequence[str]
    header: bool
    delimiter: str
    decimal_mark: str
    skip_lines: int
    encoding: str


class _Census:
    """How many cells of each kind a column has, and the line and text of the first."""

    def __init__(self) -> None:
        self.counts: collections.Counter[Kind] = collections.Counter()
        self.first: dict[Kind, tuple[int, str]] = {}

    def add(self, lines: Sequence[int], cells: Sequence[str]) -> None:
        for cell, count in collections.Counter(cells).items():
            self.counts[kind := kind_of(cell)] += count
            if kind not in self.first:
                self.first[kind] = lines[cells.index(cell)], cell

    def is_text(self) -> bool:
        return self.counts[Kind.TEXT] > sum(self.counts[kind] for kind in NUMBERS)


class CsvReader:
    def __init__(self, path: PathLike, label: Columns | None, options: CsvOptions) -> None:
        self._missing = options.get("missing")
        _check(options)
        chosen = [label, options.get("features"), options.get("ignore"), options.get("text")]
        self._layout = layout = find_layout(
            path,
            encoding=options.get("encoding"),
            delimiter=options.get("delimiter"),
            header=options.get("header"),
            skip_lines=options.get("skip_lines"),
            column_names=options.get("column_names"),
            expected_names=[c for given in chosen for c in _listed(given) if isinstance(c, str)],
        )
        self._labels, features, ignored, text = map(self._find, chosen)
        if both := set(features) & set(self._labels):
            raise ValueError(f"{layout.names[min(both)]} cannot be both a feature and the label.")
        if options.get("features") is None:
            features = list(range(layout.has_row_names, len(layout.names)))
        self._features = [c for c in features if c not in (*ignored, *self._labels)]
        self.feature_names = [layout.names[column] for column in self._features]
        self._require_distinct_features()

        self._census = {column: _Census() for column in (*self._features, *self._labels)}
        self._rows = self._take_census()
        classes = options.get("class_names")
        if classes is not None and len(self._labels) != 1:
            raise ValueError("class_names needs one label column.")
        text += self._labels if classes is not None else []
        self._text = {c for c, census in self._census.items() if c in text or census.is_text()}
        self._decimal = options.get("decimal_mark") or self._find_decimal()
        self._reject_bad_cells()
        self.class_names = self._find_classes() if classes is None else distinct_classes(classes)
        self._classes = _class_numbers(self.class_names or [])

    def count(self) -> int:
        """The number of rows that `chunks` gives."""
        if self._missing != "drop":
            return self._rows
        return sum(len(features[self.feature_names[0]]) for features, _ in self.chunks())

    def chunks(self) -> Iterator[Chunk]:
        """Features by name, each of shape (rows, 1), and the labels."""
        rows_read = rows_kept = 0
        for lines, columns in self._blocks():
            rows_read += len(lines)
            values = {c: self._convert(c, lines, columns[c]) for c in self._census}
            gaps = {c: a == "" if c in self._text else np.isnan(a) for c, a in values.items()}
            if self._missing == "drop":
                whole = ~np.any(list(gaps.values()), axis=0)
                values = {column: array[whole] for column, array in values.items()}
                lines = list(itertools.compress(lines, whole))
            else:
                for column in (c for c in values if gaps[c].any()):
                    if self._missing is None:
                        raise self._changed()
                    if column not in self._text:
                        values[column][gaps[column]] = self._missing
            rows_kept += len(lines)
            if lines:
                features = {self._layout.names[c]: values[c][:, None] for c in self._features}
                yield features, self._targets(lines, values)
        if rows_read != self._rows:
            raise self._changed()
        if not rows_kept:
            raise ValueError(f"Every row of {self._layout.path} has a missing value.")

    def _changed(self) -> ValueError:
        return ValueError(f"{self._layout.path} has changed since it was checked.")

    def _find(self, given: Columns | None) -> list[int]:
        path, names = self._layout.path, self._layout.names
        found = []
        for column in _listed(given):
            if isinstance(column, str):
                matches = find_name(column, names)
            elif column < 0 and self._layout.has_unsure_end:
                raise ValueError(
                    f"{path}, line {self._layout.first_line}, column {len(names) + 1} is empty, so "
                    "it is unclear which column is the last. Give positions from 0."
                )
            else:
                matches = [column % len(names)] if -len(names) <= column < len(names) else []
            if len(matches) != 1:
                how_many = "several columns named" if matches else "no column"
                raise ValueError(f"{path} has {how_many} {column!r}. Its columns are: {names}.")
            found += matches
        return found

    def _require_distinct_features(self) -> None:
        if not self._features:
            raise ValueError(f"{self._layout.path} has no column left to be a feature.")
        name, count = collections.Counter(self.feature_names).most_common(1)[0]
        if count > 1:
            places = [column + 1 for column in self._features if self._layout.names[column] == name]
            raise ValueError(
                f"In {self._layout.path}, columns {places} are all named {name!r}. "
                "Give column_names, or ignore some by position."
            )

    def _blocks(self) -> Iterator[tuple[Sequence[int], list[tuple[str, ...]]]]:
        """Line numbers, and the cells of each column."""
        records = self._layout.records()
        size = max(1, _CELLS_READ_AT_ONCE // len(self._layout.names))
        while block := list(itertools.islice(records, size)):
            lines, rows = zip(*block, strict=True)
            yield lines, list(zip(*rows, strict=False))

    def _take_census(self) -> int:
        rows = 0
        for lines, columns in self._blocks():
            rows += len(lines)
            for column, census in self._census.items():
                census.add(lines, columns[column])
        return rows

    def _earliest(self, kind: Kind, columns: Sequence[int]) -> tuple[int, int, str] | None:
        firsts = [(self._census[column].first.get(kind), column) for column in columns]
        return min(((at[0], column, at[1]) for at, column in firsts if at), default=None)

    def _numeric(self) -> list[int]:
        return [column for column in self._census if column not in self._text]

    def _find_decimal(self) -> str:
        points, commas = (
            sum(self._census[column].counts[kind] for column in self._numeric())
            for kind in (Kind.POINT, Kind.COMMA)
        )
        if points or commas:
            return "." if points >= commas else ","
        doubtful = self._earliest(Kind.EITHER_COMMA, self._numeric())
        if not doubtful and self._layout.delimiter != ",":
            doubtful = self._earliest(Kind.EITHER_POINT, self._numeric())
        if doubtful:
            line, column, cell = doubtful
            raise ValueError(
                f"{self._layout.place(line, column)}: {cell!r} may have three decimals or be in "
                "the thousands. Give decimal_mark as '.' or ','."
            )
        return "."

    def _reject_bad_cells(self) -> None:
        numeric = self._numeric()
        needed = list(self._census) if self._missing is None else self._labels
        needed = [] if self._missing == "drop" else needed
        no_value = "is a missing value. Give missing, to drop such rows or to fill their features."
        checks = [
            (Kind.TEXT, numeric, "is not a number. If the column is text, name it in text."),
            (
                Kind.COMMA if self._decimal == "." else Kind.POINT,
                numeric,
                f"is not a number with this file's decimal mark, {self._decimal!r}.",
            ),
            (Kind.EMPTY, needed, no_value),
            (Kind.MISSING, [column for column in needed if column in numeric], no_value),
        ]
        faults = [
            (at, why) for kind, columns, why in checks if (at := self._earliest(kind, columns))
        ]
        if faults:
            (line, column, cell), why = min(faults)
            shown = repr(cell[:60]) if cell else "the empty cell"
            raise ValueError(f"{self._layout.place(line, column)}: {shown} {why}")

    def _find_classes(self) -> list[str] | None:
        if not (columns := [column for column in self._labels if column in self._text]):
            return None
        label = f"In {self._layout.path}, the label {self._layout.names[columns[0]]} is text"
        if len(self._labels) > 1:
            raise ValueError(f"{label}, and so must be the only label.")
        names: set[str] = set()
        for _, cells in self._blocks():
            names.update(cells[columns[0]])
            if len(names) > MAX_CLASSES:
                raise ValueError(f"{label} with over {MAX_CLASSES:,} classes, the limit.")
        spellings: dict[str, str] = {}
        for name in sorted({unicodedata.normalize("NFC", name) for name in names if name}):
            if (other := spellings.setdefault(_plain(name), name)) != name:
                raise ValueError(
                    f"{label} with the classes {other!r} and {name!r}, which may be one. "
                    "Give class_names, with one of them or with both."
                )
        return list(spellings.values())

    def _convert(self, column: int, lines: Sequence[int], cells: Sequence[str]) -> NDArray[Any]:
        if column in self._text:
            return np.array(cells, object)
        numbers = np.array(to_numbers(cells, self._decimal))
        for row in np.flatnonzero(np.abs(numbers) > _LARGEST).tolist():
            place = self._layout.place(lines[row], column)
            raise ValueError(f"{place}: {cells[row][:60]!r} is too large for float32.")
        return numbers.astype(np.float32)

    def _targets(self, lines: Sequence[int], values: dict[int, Any]) -> NDArray[Any] | None:
        if not self._labels:
            return None
        if len(self._labels) > 1:
            return np.stack([values[column] for column in self._labels], axis=1)
        labels: NDArray[Any] = values[self._labels[0]]
        if self.class_names is None:
            return labels
        known = self._classes
        found = {name: known.get(name, known.get(_plain(name), -1)) for name in set(labels)}
        numbers = np.array([found[name] for name in labels], np.int32)
        for row in np.flatnonzero(numbers < 0).tolist():
            place = self._layout.place(lines[row], self._labels[0])
            raise ValueError(f"{place}: {labels[row]!r} is not one of {self.class_names}.")
        return numbers


def find_name(name: str, names: Sequence[str]) -> list[int]:
    """The positions of its exact matches or, failing those, of its loose ones."""
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if fold(other) == fold(name)]


def _plain(class_name: str) -> str:
    return fold(unicodedata.normalize("NFKC", class_name)).rstrip(".")


def _class_numbers(names: list[str]) -> dict[str, int]:
    """By name, and by plain spelling where only one class has it."""
    uses = collections.Counter(map(_plain, names))
    loose = {_plain(name): at for at, name in enumerate(names) if uses[_plain(name)] == 1}
    return loose | {name: at for at, name in enumerate(names)}


def _listed(given: Columns | None) -> Sequence[str | int]:
    return [] if given is None else [given] if isinstance(given, str | int) else given


def _check(options: CsvOptions) -> None:
    if unknown := set(options) - set(CsvOptions.__annotations__):
        known = ", ".join(CsvOptions.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The options are: {known}.")
    if options.get("decimal_mark") not in (None, ".", ","):
        raise ValueError(f"decimal_mark must be '.' or ','. Received: {options['decimal_mark']!r}")
    missing = options.get("missing")
    is_fill = isinstance(missing, int | float) and (math.isnan(missing) or abs(missing) <= _LARGEST)
    if missing not in (None, "drop") and not is_fill:
        raise ValueError(f"missing must be 'drop' or a number to fill in. Received: {missing!r}")
