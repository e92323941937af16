"""How a CSV file's lines divide into cells."""

import collections
import contextlib
import csv
import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from keras_compat.data.decoding import open_text
from keras_compat.data.paths import PathLike
from keras_compat.data.tables.cells import is_number

Record = tuple[int, list[str]]  # the line that it begins on, and its cells

_DELIMITERS = ",;\t|"
_MOST_SAMPLED, _FEWEST_SAMPLED, _SAMPLED_CELLS = 200, 20, 40_000


class _QuotingError(ValueError):
    pass


@dataclass(frozen=True)
class Dialect:
    path: PathLike
    encoding: str | None
    delimiter: str
    quotes: bool
    last_line: int | None

    def records(
        self, lines: Iterable[str], first_line: int, end: int | None = None
    ) -> Iterator[Record]:
        """Those that are not empty and begin before `end`, without the space around each cell."""
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = first_line
        try:
            while (end is None or line < end) and (row := next(reader, None)) is not None:
                if any(cells := list(map(str.strip, row))):
                    yield line, cells
                line = first_line + reader.line_num
        except csv.Error as error:
            raise _QuotingError(
                f"{self.path}, line {line}: a quote is misplaced or never closed, or a cell is too "
                f"long: {error}. If quotes are ordinary text in this file, give quotes as false."
            ) from None

    def sample(self, first_line: int) -> Iterator[Record]:
        """The first records, and fewer of them in a wide file."""
        with open_text(self.path, self.encoding, self.last_line) as file:
            file.skip(first_line - 1)
            cells = 0
            for count, record in enumerate(self.records(file, first_line), 1):
                yield record
                cells += len(record[1])
                if count == _MOST_SAMPLED or (count >= _FEWEST_SAMPLED and cells > _SAMPLED_CELLS):
                    return

    def filled_lines(self, first_line: int = 1) -> Iterator[int]:
        """The numbers of the lines that hold more than delimiters and space."""
        with open_text(self.path, self.encoding, self.last_line) as file:
            file.skip(first_line - 1)
            lines = enumerate(file, first_line)
            yield from (number for number, line in lines if line.strip(f"{_DELIMITERS} \n"))

    def without_footer(self, lines: int) -> "Dialect":
        last = collections.deque(self.filled_lines(), maxlen=lines + 1)
        if len(last) <= lines:
            raise ValueError(f"{self.path} has no rows above a footer of {lines} line(s).")
        return replace(self, last_line=last[0])

    def with_likely_delimiter(self, start: int, names: Collection[str]) -> "Dialect":
        """The one that gives rows of even length and the most numbers: `1,5;2,5` is two cells."""
        scores = {}
        for delimiter in _DELIMITERS:
            rows = self._split_by(delimiter, start)
            if rows and (length := usual_length(rows)) > 1:
                even = [cells for cells in rows if len(cells) == length]
                numbers = [is_number(cell) for cells in even[-20:] for cell in cells if cell]
                scores[delimiter] = len(even) + len(rows) * sum(numbers) / len(numbers)
        best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
        if len(best) > 1:
            raise ValueError(
                f"{self.path}, line {start}: both {best[0]!r} and {best[1]!r} could separate the "
                "columns. Give the delimiter."
            )
        otherwise = " " if not best and self._is_aligned_by_spaces(start, names) else ","
        return replace(self, delimiter=best[0] if best else otherwise)

    def _is_aligned_by_spaces(self, start: int, names: Collection[str]) -> bool:
        """Rather than one column, of phrases or of numbers such as `1 200`."""
        whole = [cells[0] for cells in self._split_by(",", start)]
        rows = [[cell for cell in cells if cell] for cells in self._split_by(" ", start)]
        later = rows[(len(rows) + 1) // 2 :]
        is_even = len({len(cells) for cells in later}) == 1 and len(later[0]) > 1
        if not is_even or is_number(whole[-1]) or fold(whole[0]) in map(fold, names):
            return False
        has_numbers = any(all(map(is_number, column)) for column in zip(*later, strict=True))
        return has_numbers and len(rows[0]) > 1

    def _split_by(self, delimiter: str, start: int) -> list[list[str]]:
        rows = []
        with contextlib.suppress(_QuotingError):
            for _, cells in replace(self, delimiter=delimiter).sample(start):
                rows.append(cells)
        return rows


def fold(name: str) -> str:
    """Names match whatever their letter case, and whatever stands between their words."""
    return " ".join(name.casefold().replace("_", " ").split())


def usual_length(rows: list[list[str]]) -> int:
    """Titles come first, so the later rows decide, but for the single cells of a footer."""
    footer = len(list(itertools.takewhile(lambda cells: len(cells) == 1, reversed(rows))))
    if footer < sum(len(cells) > 1 for cells in rows):
        rows = rows[: len(rows) - footer]
    later = rows[len(rows) // 2 :] if len(rows) > 4 else rows
    counts = collections.Counter(map(len, later))
    return max(counts, key=lambda length: (counts[length], length))
