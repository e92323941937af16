"""The lines of a text file, with errors that say where its bytes are not text."""

import codecs
import io
import re
from collections.abc import Generator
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


def read_lines(path: PathLike, encoding: str | None) -> Generator[str, None, None]:
    """Each ends in a plain newline. A byte-order mark wins over `encoding`, by default UTF-8."""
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
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
                    if len(line) > MAX_LINE:
                        raise ValueError(
                            f"{path}, line {number} has over {MAX_LINE:,} characters, the limit."
                        )
                    if bad := _NOT_TEXT.search(line):
                        raise ValueError(
                            f"{path}, line {number}, character {bad.start() + 1} is not text in "
                            f"{encoding}. If it is a text file, give its encoding, such as cp1252."
                        )
                    yield line
            except UnicodeError as error:
                raise ValueError(f"{path} is not text in {encoding}: {error}.") from None
