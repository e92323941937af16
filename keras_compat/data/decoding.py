"""The lines of a text file, with errors that say where its bytes are not text."""

import codecs
import collections
import contextlib
import io
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from keras_compat.data.paths import PathLike

MAX_LINE = 1 << 24

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # it begins as UTF-16's does
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class TextFile:
    """Its lines, each ending in a plain newline, up to `last_line`."""

    def __init__(self, path: PathLike, text: io.TextIOWrapper, last_line: int | None) -> None:
        self._path, self._text, self._last_line = path, text, last_line or sys.maxsize
        self.line_number = 1  # of the next line

    def __iter__(self) -> Iterator[str]:
        return iter(lambda: self.take(0), "")

    def skip(self, lines: int) -> None:
        collections.deque(itertools.islice(self, lines), maxlen=0)

    def take(self, size: int) -> str:
        """About this many characters, up to the end of a line."""
        if (left := self._last_line - self.line_number + 1) <= 0:
            return ""
        head, tail = self._text.read(size), self._text.readline(MAX_LINE + 1)
        text = head + tail
        if (lines := text.count("\n")) >= left:
            text = "\n".join(text.split("\n", left)[:left]) + "\n"
        if len(tail) + len(head) - head.rfind("\n") - 1 > MAX_LINE:
            line = self.line_number + head.count("\n")
            raise ValueError(
                f"{self._path}, line {line} has over {MAX_LINE:,} characters, the limit."
            )
        if ("\0" in text or _has_surrogates(text)) and (bad := _NOT_TEXT.search(text)):
            *before, start = text[: bad.start()].split("\n")
            raise ValueError(
                f"{self._path}, line {self.line_number + len(before)}, character {len(start) + 1} "
                f"is not text in {self._text.encoding}. If it is a text file, give its encoding, "
                "such as cp1252."
            )
        self.line_number += lines
        return text


def _has_surrogates(text: str) -> bool:
    """Encoding finds them much sooner than a search does."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError:
        return True
    return False


@contextlib.contextmanager
def open_text(
    path: PathLike, encoding: str | None, last_line: int | None = None
) -> Iterator[TextFile]:
    """A byte-order mark wins over `encoding`, by default UTF-8."""
    with Path(path).open("rb") as file:
        start = file.peek(4)
        marked = (name for mark, name in _MARKS.items() if start.startswith(mark))
        encoding = next(marked, encoding or "utf-8")
        try:
            text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
        except LookupError:
            raise ValueError(f"There is no text encoding named {encoding!r}.") from None
        with text:
            try:
                yield TextFile(path, text, last_line)
            except UnicodeError as error:
                raise ValueError(f"{path} is not text in {encoding}: {error}.") from None


def read_lines(path: PathLike, encoding: str | None) -> Iterator[str]:
    with open_text(path, encoding) as file:
        yield from file
