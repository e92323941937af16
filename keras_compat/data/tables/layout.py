"""Finds a CSV file's title, header and columns."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from keras_compat.data.paths import PathLike
from keras_compat.data.tables.cells import Kind, is_number, kind_of
from keras_compat.data.tables.dialect import Dialect, Record, fold, usual_length
from keras_compat.data.tables.options import Columns, CsvOptions, listed

_LONGEST_FOOTER = 20


@dataclass(frozen=True)
class Layout:
    path: PathLike
    dialect: Dialect
    first_line: int
    names: list[str]
    usual_length: int  # with the empty cells that delimiters at the end of a line make
    has_row_names: bool  # the unnamed first column that pandas and R write
    has_unsure_end: bool  # no header, and a delimiter ends each line: the last column may be empty

    def rows(
        self, lines: Iterable[str], first_line: int, end: int | None = None
    ) -> Iterator[Record]:
        width = len(self.names)
        for line, cells in self.dialect.records(lines, first_line, end):
            if len(cells) < width or any(cells[width:]):
                raise ValueError(
                    f"{self.path}, line {line}, column {min(len(cells), width) + 1}: the row has "
                    f"{len(cells)} cell(s), but the table has {width} columns."
                    + self.footer_advice(line)
                )
            yield line, cells

    def place(self, line: int, column: int) -> str:
        return f"{self.path}, line {line}, column {column + 1} ({self.names[column]})"

    def footer_advice(self, line: int) -> str:
        left = len(list(itertools.islice(self.dialect.filled_lines(line), _LONGEST_FOOTER + 1)))
        if left > _LONGEST_FOOTER or self.dialect.last_line or line == self.first_line:
            return ""
        return f" If a footer begins here, give skip_footer={left}."

    def find(self, given: Columns | None) -> list[int]:
        count, found = len(self.names), []
        for column in listed(given):
            if isinstance(column, str):
                matches = find_name(column, self.names)
            elif column < 0 and self.has_unsure_end:
                raise ValueError(
                    f"{self.path}, line {self.first_line}, column {count + 1} is empty, so it is "
                    f"unclear which column is the last. If the table has {count} columns, give "
                    f"{count + column} in place of {column}, or name them in column_names."
                )
            else:
                matches = [column % count] if -count <= column < count else []
            if len(matches) != 1:
                how_many = "several columns named" if matches else "no column"
                raise ValueError(
                    f"{self.path} has {how_many} {column!r}. Its columns are: {self.names}."
                    + (" If it has more, give the delimiter." if count == 1 else "")
                )
            found += matches
        return found


def find_name(name: str, names: Sequence[str]) -> list[int]:
    """The positions of its exact matches or, failing those, of its loose ones."""
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if fold(other) == fold(name)]


def find_layout(path: PathLike, options: CsvOptions, expected_names: Collection[str]) -> Layout:
    header, column_names = options.get("header"), options.get("column_names")
    skip_lines, delimiter = options.get("skip_lines"), options.get("delimiter")
    start = (skip_lines or 0) + 1
    quotes = options.get("quotes") is not False
    dialect = Dialect(path, options.get("encoding"), delimiter or ",", quotes, None)
    if footer := options.get("skip_footer"):
        dialect = dialect.without_footer(footer)
    if not delimiter:
        dialect = dialect.with_likely_delimiter(start, expected_names)
    sample = list(dialect.sample(start))
    if not sample:
        raise ValueError(f"{path} has no rows.")
    length = usual_length([cells for _, cells in sample])
    width = max(_used_length(cells) for _, cells in sample if len(cells) == length)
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
    has_unsure_end = (
        not (header or column_names) and len(first) > width and dialect.delimiter != " "
    )
    first_line = sample[1][0] if header else line
    return Layout(path, dialect, first_line, names, length, has_row_names, has_unsure_end)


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
