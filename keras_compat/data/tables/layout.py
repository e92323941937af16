"""Finds a CSV file's delimiter, title and header, and reads the records under them."""

import collections
import contextlib
import csv
import itertools
from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass

from keras_compat.data.decoding import read_lines
from keras_compat.data.paths import PathLike
from keras_compat.data.tables.cells import Kind, is_number, kind_of

Record = tuple[int, list[str]]  # the line that it begins on, and its cells

_DELIMITERS = ",;\t|"
_SAMPLED_RECORDS = 200


@dataclass(frozen=True)
class Layout:
    path: PathLike
    encoding: str | None
    delimiter: str
    first_line: int
    names: list[str]
    has_row_names: bool  # the unnamed first column that pandas and R write
    has_unsure_end: bool  # no header, and a delimiter ends each line: the last column may be empty

    def records(self) -> Generator[Record, None, None]:
        width = len(self.names)
        for line, cells in _records(self.path, self.encoding, self.delimiter, self.first_line):
            if len(cells) < width or any(cells[width:]):
                raise ValueError(
                    f"{self.path}, line {line}, column {min(len(cells), width) + 1}: the row has "
                    f"{len(cells)} cell(s), but the table has {width} columns."
                )
            yield line, cells

    def place(self, line: int, column: int) -> str:
        return f"{self.path}, line {line}, column {column + 1} ({self.names[column]})"


def fold(name: str) -> str:
    """Names match whatever their letter case, and whatever stands between their words."""
    return " ".join(name.casefold().replace("_", " ").split())


def find_layout(
    path: PathLike,
    *,
    encoding: str | None,
    delimiter: str | None,
    header: bool | None,
    skip_lines: int | None,
    column_names: Sequence[str] | None,
    expected_names: Collection[str],
) -> Layout:
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"The delimiter must be one character. Received: {delimiter!r}")
    if (skip_lines or 0) < 0:
        raise ValueError(f"skip_lines must be 0 or more. Received: {skip_lines}")
    start = (skip_lines or 0) + 1
    delimiter = delimiter or _find_delimiter(path, encoding, start)
    with contextlib.closing(_records(path, encoding, delimiter, start)) as records:
        sample = list(itertools.islice(records, _SAMPLED_RECORDS))
    if not sample:
        raise ValueError(f"{path} has no rows.")
    width = _width([cells for _, cells in sample])
    titles = []
    while skip_lines is None and len(sample) > 1 and _is_title(sample[0][1], width):
        titles.append(sample.pop(0))
    line, first = sample[0]
    if header is None:
        header = _is_header(path, sample, width, [*expected_names, *(column_names or ())])
    if titles and not header and (width < 3 or any(any(cells[1:]) for _, cells in titles)):
        raise ValueError(
            f"{path}, line {titles[-1][0]}, column 1: this may be a title, or a header or row that "
            f"does not fit the {width} columns from line {line} on. If it is a title, give "
            f"skip_lines={line - 1}. If the rows are single numbers with decimal commas, give "
            "delimiter=';'."
        )
    if header and len(sample) == 1:
        raise ValueError(f"{path} has a header, on line {line}, but no rows.")
    if header and (len(first) < width or any(first[width:])):
        raise ValueError(
            f"{path}, line {line}, column {min(len(first), width) + 1}: the header has "
            f"{len(first)} name(s), but the rows have {width} cell(s)."
        )
    if column_names is not None and len(column_names) != width:
        raise ValueError(f"{path} has {width} columns, but column_names has {len(column_names)}.")
    given = column_names or (first[:width] if header else [""] * width)
    names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
    has_row_names = header and width > 1 and not given[0]
    has_unsure_end = not (header or column_names) and len(first) > width
    first_line = sample[1][0] if header else line
    return Layout(path, encoding, delimiter, first_line, names, has_row_names, has_unsure_end)


class _QuotingError(ValueError):
    pass


def _records(
    path: PathLike, encoding: str | None, delimiter: str, first_line: int
) -> Generator[Record, None, None]:
    """Those that are not empty, with the space around each cell removed."""
    with contextlib.closing(read_lines(path, encoding)) as lines:
        wanted = itertools.islice(lines, first_line - 1, None)
        reader = csv.reader(wanted, delimiter=delimiter, skipinitialspace=True, strict=True)
        line = first_line
        try:
            for row in reader:
                if any(cells := list(map(str.strip, row))):
                    yield line, cells
                line = first_line + reader.line_num
        except csv.Error as error:
            raise _QuotingError(
                f"{path}, line {line}: a quote is misplaced or never closed, or a cell is too "
                f"long: {error}."
            ) from None


def _find_delimiter(path: PathLike, encoding: str | None, start: int) -> str:
    """The one that gives rows of even length and the most numbers: `1,5;2,5` is two cells."""
    scores = {}
    for delimiter in _DELIMITERS:
        rows: list[list[str]] = []
        records = _records(path, encoding, delimiter, start)
        with contextlib.closing(records), contextlib.suppress(_QuotingError):
            for _, cells in itertools.islice(records, _SAMPLED_RECORDS):
                rows.append(cells)
        if rows and (length := _usual_length(rows)) > 1:
            even = [cells for cells in rows if len(cells) == length]
            numbers = [is_number(cell) for cells in even[-20:] for cell in cells if cell]
            scores[delimiter] = len(even) + len(rows) * sum(numbers) / len(numbers)
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise ValueError(
            f"{path}, line {start}: both {best[0]!r} and {best[1]!r} could separate the columns. "
            "Give the delimiter."
        )
    return best[0] if best else ","


def _usual_length(rows: list[list[str]]) -> int:
    """Titles come first, so the later rows decide."""
    later = rows[len(rows) // 2 :] if len(rows) > 4 else rows
    counts = collections.Counter(map(len, later))
    return max(counts, key=lambda length: (counts[length], length))


def _width(rows: list[list[str]]) -> int:
    """Without the empty columns that a delimiter at the end of each line makes."""
    length = _usual_length(rows)
    return max(_used_length(cells) for cells in rows if len(cells) == length)


def _used_length(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell)


def _is_title(cells: list[str], width: int) -> bool:
    """A spreadsheet pads a title with empty cells."""
    if is_number(cells[0]):
        return False
    used = _used_length(cells)
    return len(cells) < width or used > width or (used < width and used <= max(2, width // 2))


def _is_header(path: PathLike, sample: list[Record], width: int, names: Iterable[str]) -> bool:
    (line, first), rows = sample[0], [cells for _, cells in sample[1:] if len(cells) >= width]
    if set(map(fold, names)) & set(map(fold, first)):
        return True
    columns = range(min(width, len(first)))
    numeric = [c for c in columns if _is_numeric([cells[c] for cells in rows or [first]])]
    words = [c for c in numeric if kind_of(first[c]) is Kind.TEXT]
    numbers = [c for c in numeric if is_number(first[c])]
    if words and not numbers:
        return True
    if not numeric:
        if names or not rows:  # the error will be that a name or the rows are missing
            return True
        column, doubt = 0, "no column holds numbers, so this row may be a header or data"
    elif words:
        column, doubt = words[0], f"{first[words[0]]!r} is a name, or a bad cell among numbers"
    elif _counts_up([first[c] for c in numbers]):
        column, doubt = numbers[0], "these numbers count up, as the names of columns may"
    else:
        return False
    raise ValueError(
        f"{path}, line {line}, column {column + 1}: {doubt}. Give header as true or false."
    )


def _is_numeric(cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers > 0 and numbers >= sum(kind_of(cell) is Kind.TEXT for cell in cells)


def _counts_up(cells: list[str]) -> bool:
    """pandas names columns 0, 1, 2, and people name them by year."""
    if len(cells) < 3 or cells[0] not in ("0", *map(str, range(1800, 2200))):
        return False
    return cells == [str(int(cells[0]) + step) for step in range(len(cells))]
