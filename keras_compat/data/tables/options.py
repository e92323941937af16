"""What a caller can say about a CSV file."""

import math
from collections.abc import Sequence
from typing import Literal, TypedDict

import numpy as np

Columns = str | int | Sequence[str | int]

LARGEST = float(np.finfo(np.float32).max)


class CsvOptions(TypedDict, total=False):
    features: Columns
    ignore: Columns
    text: Columns
    missing: Literal["drop", "keep"] | float
    class_names: Sequence[str]
    column_names: Sequence[str]
    header: bool
    delimiter: str
    quotes: bool
    decimal_mark: str
    skip_lines: int
    skip_footer: int
    encoding: str
    dates: Columns
    day_first: bool


def listed(given: Columns | None) -> Sequence[str | int]:
    return [] if given is None else [given] if isinstance(given, str | int) else given


def check(options: CsvOptions) -> None:
    if unknown := set(options) - set(CsvOptions.__annotations__):
        known = ", ".join(CsvOptions.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The options are: {known}.")
    if options.get("decimal_mark") not in (None, ".", ","):
        raise ValueError(f"decimal_mark must be '.' or ','. Received: {options['decimal_mark']!r}")
    missing = options.get("missing")
    is_fill = isinstance(missing, int | float) and (math.isnan(missing) or abs(missing) <= LARGEST)
    if missing not in (None, "drop", "keep") and not is_fill:
        raise ValueError(
            f"missing must be 'drop' or a number to fill in, or 'keep'. Received: {missing!r}"
        )
    delimiter = options.get("delimiter")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"The delimiter must be one character. Received: {delimiter!r}")
    skipped = {"skip_lines": options.get("skip_lines"), "skip_footer": options.get("skip_footer")}
    for name, lines in skipped.items():
        if (lines or 0) < 0:
            raise ValueError(f"{name} must be 0 or more. Received: {lines}")
