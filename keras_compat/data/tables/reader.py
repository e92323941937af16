"""Checks every cell of a CSV file in one pass, and converts them in later ones."""

import collections
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_compat.data.paths import PathLike, distinct_classes
from keras_compat.data.tables import dates, labels
from keras_compat.data.tables.blocks import Block, read_blocks
from keras_compat.data.tables.cells import NUMBERS, Kind
from keras_compat.data.tables.layout import find_layout
from keras_compat.data.tables.options import LARGEST, Columns, CsvOptions, check, listed

Chunk = tuple[dict[str, NDArray[Any]], NDArray[Any] | None]
Mask = NDArray[np.bool_]

_EXACT_UP_TO = 2**24


class CsvReader:
    """With `keep` the file is read once, into memory. The features come before the labels."""

    def __init__(
        self, path: PathLike, label: Columns | None, options: CsvOptions, keep: bool
    ) -> None:
        check(options)
        self._missing = options.get("missing")
        chosen = [label, options.get("features"), options.get("ignore")]
        chosen += [options.get("text"), options.get("dates")]
        names = [column for given in chosen for column in listed(given) if isinstance(column, str)]
        self._layout = layout = find_layout(path, options, names)
        labelled, features, ignored, text, dated = map(layout.find, chosen)
        if both := set(dated) & {*labelled, *text}:
            raise ValueError(f"{layout.names[min(both)]} cannot be both dates and a label or text.")
        if both := set(features) & set(labelled):
            raise ValueError(f"{layout.names[min(both)]} cannot be both a feature and the label.")
        if options.get("features") is None:
            features = list(range(layout.has_row_names, len(layout.names)))
        left_out = {*ignored, *labelled}
        features = [column for column in features if column not in left_out]
        self.feature_names = [layout.names[column] for column in features]
        self._require_distinct(features)
        self._columns = [*features, *labelled]
        self._is_label = np.arange(len(self._columns)) >= len(features)

        self._kept = list(read_blocks(layout, self._columns)) if keep else None
        self._counts = self._count_kinds()
        classes = options.get("class_names")
        if classes is not None and len(labelled) != 1:
            raise ValueError("class_names needs one label column.")
        is_named = np.isin(self._columns, text + (labelled if classes is not None else []))
        self._is_date = np.isin(self._columns, dated)
        is_named |= self._is_date
        self._is_text = is_named | (self._counts[:, Kind.TEXT] > self._counts[:, NUMBERS].sum(1))
        self._decimal = options.get("decimal_mark") or self._find_decimal()
        self._reject_bad_cells()
        self._day_first = options["day_first"] if "day_first" in options else self._find_order()
        self.class_names = self._find_classes() if classes is None else distinct_classes(classes)
        self._number_of_class = labels.Numbering(self.class_names or [])
        self._has_warned = False

    def count(self) -> int:
        """The number of rows that `chunks` gives."""
        if self._missing != "drop":
            return int(self._counts[0].sum())
        return sum(len(features[self.feature_names[0]]) for features, _ in self.chunks())

    def chunks(self) -> Iterator[Chunk]:
        """Features by name, each of shape (rows, 1), and the labels."""
        counts, rows_kept = np.zeros_like(self._counts), 0
        for block in self._blocks():
            if not self._kept and ((counts := counts + _count(block)) > self._counts).any():
                raise self._changed()
            numbers = self._numbers(block)
            gaps = np.where(self._is_text[:, None], block.kinds == Kind.EMPTY, np.isnan(numbers))
            gaps[self._is_date] |= block.kinds[self._is_date] == Kind.MISSING
            rows: Any = slice(None)
            if self._missing == "drop":
                rows = np.flatnonzero(~gaps.any(axis=0))
            elif self._missing not in (None, "keep"):
                numbers[gaps] = self._missing
            numbers = numbers[:, rows]
            rows_kept += numbers.shape[1]
            if numbers.shape[1]:
                features = {
                    name: (self._cells(block, at)[rows] if self._is_text[at] else numbers[at])[
                        :, None
                    ]
                    for at, name in enumerate(self.feature_names)
                }
                yield features, self._targets(block, rows, numbers[self._is_label])
        if not self._kept and (counts != self._counts).any():
            raise self._changed()
        if not rows_kept:
            raise ValueError(f"Every row of {self._layout.path} has a missing value.")

    def _blocks(self) -> Iterable[Block]:
        return self._kept or read_blocks(self._layout, self._columns)

    def _changed(self) -> ValueError:
        return ValueError(f"{self._layout.path} has changed since it was checked.")

    def _require_distinct(self, features: list[int]) -> None:
        if not features:
            raise ValueError(f"{self._layout.path} has no column left to be a feature.")
        name, count = collections.Counter(self.feature_names).most_common(1)[0]
        if count > 1:
            places = [column + 1 for column in features if self._layout.names[column] == name]
            raise ValueError(
                f"In {self._layout.path}, columns {places} are all named {name!r}. "
                "Give column_names, or ignore some by position."
            )

    def _count_kinds(self) -> NDArray[np.int64]:
        return sum(map(_count, self._blocks()), np.zeros((len(self._columns), len(Kind)), np.int64))

    def _first(self, kinds: dict[Kind, Mask]) -> tuple[Block, int, int] | None:
        """The block, column and row of the first cell of these kinds, each in its own columns."""
        wanted = np.zeros(self._counts.shape, bool)
        for kind, columns in kinds.items():
            wanted[:, kind] = columns
        for block in self._blocks() if self._counts[wanted].any() else ():
            if (found := np.take_along_axis(wanted, block.kinds, axis=1)).any():
                return block, *self._earliest(found)
        return None

    def _earliest(self, found: Mask) -> tuple[int, int]:
        row = int(found.any(axis=0).argmax())
        return min(np.flatnonzero(found[:, row]).tolist(), key=self._columns.__getitem__), row

    def _about(self, block: Block, at: int, row: int) -> str:
        cell = block.column(at)[row].as_py()
        place = self._layout.place(block.lines[row], self._columns[at])
        return f"{place}: {repr(cell[:60]) if cell else 'the empty cell'}"

    def _find_decimal(self) -> str:
        numeric = ~self._is_text
        points, commas = self._counts[numeric][:, [Kind.POINT, Kind.COMMA]].sum(axis=0)
        if points or commas:
            return "." if points >= commas else ","
        doubtful = self._first({Kind.EITHER_COMMA: numeric})
        if not doubtful and self._layout.dialect.delimiter != ",":
            doubtful = self._first({Kind.EITHER_POINT: numeric})
        if doubtful:
            raise ValueError(
                f"{self._about(*doubtful)} may have three decimals or be in the thousands. "
                "Give decimal_mark as '.' or ','."
            )
        return "."

    def _reject_bad_cells(self) -> None:
        numeric = ~self._is_text
        needed = (self._is_label | (self._missing is None)) & (self._missing != "drop")
        no_value = "is a missing value. Give missing, to drop such rows" + (
            ", or to keep or fill their features." if self._missing is None else ": it is a label."
        )
        checks = {
            Kind.TEXT: (numeric, "is not a number. If the column is text, name it in text."),
            Kind.COMMA if self._decimal == "." else Kind.POINT: (
                numeric,
                f"is not a number with this file's decimal mark, {self._decimal!r}.",
            ),
            Kind.EMPTY: (needed, no_value),
            Kind.MISSING: (needed & (numeric | self._is_date), no_value),
        }
        if fault := self._first({kind: columns for kind, (columns, _) in checks.items()}):
            block, at, row = fault
            advice = checks[Kind(block.kinds[at, row])][1]
            if not np.isin(block.kinds[:, row], NUMBERS).any():
                advice += self._layout.footer_advice(block.lines[row])
            raise ValueError(f"{self._about(*fault)} {advice}")

    def _find_classes(self) -> list[str] | None:
        if not (columns := np.flatnonzero(self._is_label & self._is_text).tolist()):
            return None
        name = self._layout.names[self._columns[columns[0]]]
        label = f"In {self._layout.path}, the label {name} is text"
        if self._is_label.sum() > 1:
            raise ValueError(f"{label}, and so must be the only label.")
        parts = (block.column(columns[0]).unique().to_pylist() for block in self._blocks())
        return labels.find_classes(label, parts)

    def _find_order(self) -> bool | None:
        columns = np.flatnonzero(self._is_date).tolist()
        blocks = self._blocks() if columns else ()
        parts = (block.column(at).unique().to_pylist() for block in blocks for at in columns)
        return dates.shows_day_first(cell for part in parts for cell in part)

    def _cells(self, block: Block, at: int) -> NDArray[Any]:
        """Text, in which equal cells share one string, or dates."""
        encoded = block.column(at).dictionary_encode()
        distinct = np.asarray(encoded.dictionary, object)
        places: NDArray[np.int32] = np.asarray(encoded.indices)
        if not self._is_date[at]:
            return distinct[places]
        moments = np.full(len(distinct), dates.GAP)
        for place in np.unique(places[block.kinds[at] > Kind.MISSING]).tolist():
            try:
                moments[place] = dates.microseconds(distinct[place], self._day_first)
            except ValueError as error:
                row = int((places == place).argmax())
                raise ValueError(f"{self._about(block, at, row)} {error}") from None
        return moments.view("datetime64[us]")[places]

    def _numbers(self, block: Block) -> NDArray[np.float32]:
        values = np.where(self._is_text[:, None], 0, block.values)
        in_thousands = block.kinds == (
            Kind.EITHER_COMMA if self._decimal == "." else Kind.EITHER_POINT
        )
        values[in_thousands] = np.round(values[in_thousands] * 1000)
        if (is_large := np.abs(values) > _EXACT_UP_TO).any():
            if (is_too_large := np.abs(values) > LARGEST).any():
                cell = self._about(block, *self._earliest(is_too_large))
                raise ValueError(f"{cell} is too large for float32.")
            self._warn_of_rounding(block, is_large & (values.astype(np.float32) != values))
        return values.astype(np.float32)

    def _warn_of_rounding(self, block: Block, is_rounded: Mask) -> None:
        is_whole = self._counts[:, Kind.WHOLE] == self._counts[:, NUMBERS].sum(axis=1)
        is_rounded &= is_whole[:, None]
        if is_rounded.any() and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{self._about(block, *self._earliest(is_rounded))} is rounded in float32, where "
                "it equals its neighbours. If the column holds ids, name it in text or in ignore.",
                stacklevel=2,
            )

    def _targets(self, block: Block, rows: Any, numbers: NDArray[Any]) -> NDArray[Any] | None:
        if self.class_names is None:
            return (
                None if not len(numbers) else numbers.T.copy() if len(numbers) > 1 else numbers[0]
            )
        at = len(self._columns) - 1
        encoded = block.column(at).dictionary_encode()
        known = np.array(list(map(self._number_of_class, encoded.dictionary.to_pylist())), np.int32)
        classes: NDArray[np.int32] = known[encoded.indices.to_numpy()][rows]
        if (classes < 0).any():
            row = np.arange(block.rows)[rows][(classes < 0).argmax()]
            raise ValueError(f"{self._about(block, at, row)} is not one of {self.class_names}.")
        return classes


def _count(block: Block) -> NDArray[np.int64]:
    return np.stack([np.count_nonzero(block.kinds == int(kind), axis=1) for kind in Kind], axis=1)
