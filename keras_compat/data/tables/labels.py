"""The classes of a label that is text."""

import collections
import unicodedata
from collections.abc import Iterable

from keras_compat.data.tables.dialect import fold

MAX_CLASSES = 100_000


def find_classes(label: str, parts: Iterable[Iterable[str]]) -> list[str]:
    """`label` begins an error's sentence."""
    names: set[str] = set()
    for part in parts:
        names.update(part)
        if len(names) > MAX_CLASSES:
            raise ValueError(f"{label} with over {MAX_CLASSES:,} classes, the limit.")
    spellings: dict[str, str] = {}
    for name in sorted({unicodedata.normalize("NFC", name) for name in names if name}):
        if (other := spellings.setdefault(_plain(name), name)) != name:
            raise ValueError(
                f"{label} with the classes {other!r} and {name!r}, which may be one. "
                "Give class_names, with one of them or with both."
            )
    return list(spellings.values())


class Numbering:
    """By name, and by plain spelling where only one class has it."""

    def __init__(self, names: list[str]) -> None:
        uses = collections.Counter(map(_plain, names))
        loose = {_plain(name): at for at, name in enumerate(names) if uses[_plain(name)] == 1}
        self._numbers = loose | {name: at for at, name in enumerate(names)}

    def __call__(self, name: str) -> int:
        """-1 for a name that is no class."""
        return self._numbers.get(name, self._numbers.get(_plain(name), -1))


def _plain(class_name: str) -> str:
    return fold(unicodedata.normalize("NFKC", class_name)).rstrip(".")
