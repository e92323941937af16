"""What the text of a cell means."""

import enum
import math
import re


class Kind(enum.IntEnum):
    EMPTY = 0
    MISSING = enum.auto()  # a word for it, which in a column of text is text
    TEXT = enum.auto()
    WHOLE = enum.auto()  # the same with either decimal mark
    POINT = enum.auto()
    COMMA = enum.auto()
    EITHER_POINT = enum.auto()  # 1.234, whose point may group thousands
    EITHER_COMMA = enum.auto()


NUMBERS = [Kind.WHOLE, Kind.POINT, Kind.COMMA, Kind.EITHER_POINT, Kind.EITHER_COMMA]

_SPACERS = " '\u2019\u00a0\u202f"
_SIGN = "[-+\u2212]?"
_EXPONENT = r"(?:e[-+]?\d+)?"
_BOOLEANS = {"true": "1", "false": "0"}


def _whole(spacers: str) -> str:
    return rf"(?:\d+|[1-9]\d{{0,2}}(?:[{spacers}]\d{{3}})+)"


def _decimal(mark: str, spacer: str) -> str:
    whole = _whole(_SPACERS + spacer)
    plain = rf"(?:\d+[{mark}]\d*|[{mark}]\d+){_EXPONENT}"
    return rf"{_SIGN}(?:{plain}|{whole}(?:[{mark}]\d*)?)"


_PATTERNS = {
    Kind.WHOLE: rf"{_SIGN}(?:\d+{_EXPONENT}|{_whole(_SPACERS)})|true|false",
    Kind.EITHER_POINT: rf"{_SIGN}[1-9]\d{{0,2}}\.\d{{3}}",
    Kind.EITHER_COMMA: rf"{_SIGN}[1-9]\d{{0,2}},\d{{3}}",
    Kind.POINT: _decimal(".", ","),
    Kind.COMMA: _decimal(",", "."),
    Kind.EMPTY: "",
    Kind.MISSING: r"na|#?n/a|<na>|-?nan|null|none|\\n|[-?.]",
}
_ANY = re.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()), re.I | re.ASCII)
NOT_TEXT = rf"(?i)\A(?:{_ANY.pattern})\z"  # for Arrow
_BY_GROUP = dict(enumerate(_PATTERNS, 1))
_TO_PYTHON = {
    mark: str.maketrans({**dict.fromkeys(_SPACERS + spacer), mark: ".", "\u2212": "-"})
    for mark, spacer in (".,", ",.")
}


def kind_of(cell: str) -> Kind:
    match = _ANY.fullmatch(cell)
    return _BY_GROUP[match.lastindex or 0] if match else Kind.TEXT


def is_number(cell: str) -> bool:
    return kind_of(cell) in NUMBERS


def value_of(cell: str, kind: Kind) -> float:
    """A mark that may group thousands counts as a decimal mark. What is no number gives NaN."""
    if kind not in NUMBERS:
        return math.nan
    mark = "," if kind in (Kind.COMMA, Kind.EITHER_COMMA) else "."
    return float(_BOOLEANS.get(cell.lower()) or cell.translate(_TO_PYTHON[mark]))
