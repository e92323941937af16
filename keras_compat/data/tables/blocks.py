"""Reads a CSV file's rows many at a time, with Arrow's parser wherever it agrees with Python's."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from keras_compat.data.decoding import open_text
from keras_compat.data.tables import classifying
from keras_compat.data.tables.layout import Layout

_CHARACTERS_A_BLOCK = 1 << 22
_CHARACTERS_A_COLUMN = 1 << 12  # each column of a block has a cost, so wide files get larger ones
_LONGEST_CELL = 1 << 17  # the csv module's limit
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


@dataclass(frozen=True)
class Block:
    """Rows of the chosen columns. `kinds` and `values` have the shape (columns, rows)."""

    layout: Layout
    first_line: int
    text: str
    cells: pa.StringArray  # column after column
    kinds: NDArray[np.uint8]
    values: NDArray[np.float64]

    @property
    def rows(self) -> int:
        return int(self.kinds.shape[1])

    def column(self, index: int) -> pa.StringArray:
        return self.cells.slice(index * self.rows, self.rows)

    @cached_property
    def lines(self) -> list[int]:
        """Where each row begins. Only an error needs it."""
        return [line for line, _ in self.layout.rows(_lines_of(self.text), self.first_line)]


def read_blocks(layout: Layout, columns: Sequence[int]) -> Iterator[Block]:
    size = max(_CHARACTERS_A_BLOCK, _CHARACTERS_A_COLUMN * len(layout.names))
    with open_text(layout.path, layout.dialect.encoding, layout.dialect.last_line) as file:
        file.skip(layout.first_line - 1)
        while True:
            first_line, text = file.line_number, file.take(size)
            if not text:
                return
            table = _parse_quickly(layout, text)
            if table is None:
                table, text = _parse_by_rows(layout, text, first_line, iter(file))
            if len(table[0]):
                cells = pa.concat_arrays([table[column] for column in columns])
                kinds, values = classifying.classify(cells, len(columns))
                yield Block(layout, first_line, text, cells, kinds, values)


def _parse_quickly(layout: Layout, text: str) -> list[pa.StringArray] | None:
    """None for what Arrow reads otherwise, or not at all: uneven rows, or unusual quoting."""
    delimiter, has_quotes = layout.dialect.delimiter, layout.dialect.quotes and '"' in text
    if not delimiter.isascii() or text.startswith("\ufeff"):
        return None
    if delimiter == " " and ("  " in text or "\n " in text or text.startswith(" ")):
        return None
    content = text.encode()
    if has_quotes and not (
        _has_only_enclosing_quotes(content, delimiter) or _is_plainly_quoted(text, delimiter)
    ):
        return None
    names = list(map(str, range(layout.usual_length)))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
            arrow_csv.ParseOptions(
                delimiter=delimiter, quote_char=has_quotes and '"', newlines_in_values=has_quotes
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    if not len(cells) or pc.max(pc.binary_length(cells)).as_py() > _LONGEST_CELL:
        return None
    if has_quotes or any(space in text for space in _SPACES if space not in (delimiter, "\n")):
        cells = pc.utf8_trim(cells, _SPACES)
    is_filled = pc.binary_length(cells).to_numpy().reshape(len(names), -1) > 0
    width, is_row = len(layout.names), is_filled.any(axis=0)
    if is_filled[width:].any():
        return None
    if not is_row.all():
        cells = cells.filter(np.tile(is_row, len(names)))
    rows = int(is_row.sum())
    return [cells.slice(column * rows, rows) for column in range(width)]


def _has_only_enclosing_quotes(content: bytes, delimiter: str) -> bool:
    """The usual case, which the neighbours of each quote settle. A doubled one closes and opens."""
    characters = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    quotes = np.flatnonzero(characters == ord('"'))
    neighbours = np.concatenate([characters[quotes[::2] - 1], characters[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and not neighbours.tobytes().strip(f'"\n{delimiter}'.encode())


def _is_plainly_quoted(text: str, delimiter: str) -> bool:
    """Whether each cell is quoted from end to end, or else does not begin with a quote."""
    ends = rf"\x{{{ord(delimiter):x}}}\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?)'
    return bool(pc.match_substring_regex(text, rf"\A{cell}(?:[{ends}]{cell})*\z").as_py())


def _parse_by_rows(
    layout: Layout, text: str, first_line: int, later_lines: Iterator[str]
) -> tuple[list[pa.StringArray], str]:
    """The columns, and their text, which grows if a quoted cell runs on past its end."""
    lines = _lines_of(text)
    borrowed: list[str] = []

    def borrowing() -> Iterator[str]:
        for line in later_lines:
            borrowed.append(line)
            yield line

    found = layout.rows(itertools.chain(lines, borrowing()), first_line, first_line + len(lines))
    width = len(layout.names)
    cells = [cell for _, row in found for cell in row[:width]]
    columns = [pa.array(cells[column::width], pa.string()) for column in range(width)]
    return columns, text + "".join(borrowed)


def _lines_of(text: str) -> list[str]:
    """`splitlines` would also break at form feeds and the like."""
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
