"""A repository's JSON files, read so that a setting is either followed or refused by name."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


def read_json(path: Path, source: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is not valid JSON: {error}") from None


@dataclass(frozen=True)
class Settings:
    """A JSON object. `source` names its file in messages. A null counts as absent."""

    values: Mapping[str, Any]
    source: str

    def __post_init__(self) -> None:
        if not isinstance(self.values, Mapping):
            raise ValueError(f"{self.source} must hold a JSON object.")

    def __contains__(self, name: str) -> bool:
        return self.values.get(name) is not None

    def get(self, name: str, default: T) -> T:
        """The setting, which must be of the default's type. Any number serves as a float."""
        if name not in self:
            return default
        value: T = self.values[name]
        if not isinstance(value, (int, float) if isinstance(default, float) else type(default)):
            self.refuse(name, f"It must be of type {type(default).__name__}.")
        return value

    def count(self, name: str, default: int) -> int:
        if (value := self.get(name, default)) < 1:
            self.refuse(name, "It must be at least 1.")
        return value

    def section(self, name: str) -> "Settings":
        return Settings(self.get(name, {}), self.source)

    def choose(self, name: str, default: object, choices: Mapping[Any, T]) -> T:
        self.require(name, *choices)
        return choices[self.values[name] if name in self else default]

    def require(self, name: str, *allowed: object) -> None:
        """The setting must be absent, or have one of these values."""
        if name in self and self.values[name] not in allowed:
            supported = ", ".join(map(json.dumps, allowed))
            self.refuse(name, f"Supported: {supported}." if allowed else "")

    def refuse(self, name: str, advice: str) -> NoReturn:
        value = json.dumps(self.values.get(name), ensure_ascii=False)[:200]
        raise ValueError(
            f"{self.source} sets {name} to {value}, which is not supported. {advice}".strip()
        )
