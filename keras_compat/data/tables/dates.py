"""Dates that are written as text. One with an offset becomes UTC; one without stays as written."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

GAP = -(2**63)  # NumPy's NaT
ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII
)

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_MONTHS = "january february march april may june july august september october november december"
_TIME = (
    r"(?:(?:T|,?\s+)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
)
_EITHER_ORDER, *_OTHERS = (
    re.compile(day + _TIME, re.IGNORECASE)
    for day in (
        r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)[- ](?P<month>[a-z]{3,})\.?[- ](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
)


def shows_day_first(cells: Iterable[str]) -> bool | None:
    """By the first date that can be read one way only, such as 13/01/2024."""
    for match in filter(None, map(_EITHER_ORDER.fullmatch, cells)):
        if len(match["year"]) == 4 and (int(match["a"]) > 12) != (int(match["b"]) > 12):
            return int(match["a"]) > 12
    return None


def microseconds(cell: str, day_first: bool | None = None) -> int:
    """Since 1970. The message of its `ValueError` goes on from the cell."""
    match = None
    if not ISO.fullmatch(cell):
        match = next(filter(None, (it.fullmatch(cell) for it in (_EITHER_ORDER, *_OTHERS))), None)
        if match is None:
            raise ValueError("is not a date, such as 2024-01-31 or 31/01/2024 17:45.")
    written = cell if match is None else _as_iso(match.groupdict(), day_first)
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        is_ordered = match is not None and match.re is _EITHER_ORDER
        order = f" with the {'day' if day_first else 'month'} first" if is_ordered else ""
        raise ValueError(f"is no date of the calendar{order}.") from None
    offset = moment.utcoffset() or timedelta()
    return (moment.replace(tzinfo=None) - _EPOCH - offset) // _MICROSECOND


def _as_iso(parts: dict[str, str], day_first: bool | None) -> str:
    year = int(parts["year"])
    if "a" in parts:
        if day_first is None and (parts["a"] != parts["b"] or len(parts["year"]) == 2):
            raise ValueError("may have its day or its month first. Give day_first.")
        parts["day"], parts["month"] = (parts[key] for key in ("ab" if day_first else "ba"))
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    name, months = parts["month"].lower(), _MONTHS.split()
    named = (number for number, month in enumerate(months, 1) if month.startswith(name))
    month = int(name) if name.isdigit() else next(named, 0)
    hour = int(parts["hour"] or 0)
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    time = f"{hour:02}:{parts['minute'] or '00'}:{parts['second'] or '00'}.{parts['part'] or 0}"
    return f"{year:04}-{month:02}-{int(parts['day']):02}T{time}{parts['offset'] or ''}"
