"""Reads tiny-cuda-nn's JSON, and fills in its defaults."""

import dataclasses
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from keras_compat._jobs.formulas import ACTIVATIONS, LOSSES

MAX_BYTES = 1 << 20


@dataclasses.dataclass(frozen=True)
class Component:
    otype: str
    options: dict[str, Any]

    def __getitem__(self, key: str) -> Any:
        return self.options[key]


@dataclasses.dataclass(frozen=True)
class Config:
    loss: Component
    optimizer: Component
    encoding: Component
    network: Component


_STEP = {"learning_rate": 1e-3, "l2_reg": 1e-8}
_ADAM = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8, "relative_decay": 0.0}
_MLP = {"activation": "ReLU", "output_activation": "None", "n_neurons": 128, "n_hidden_layers": 5}
# Section → otype → key → default. A section's first otype is its default.
_DEFAULTS: dict[str, dict[str, dict[str, Any]]] = {
    "loss": {name: {} for name in LOSSES},
    "optimizer": {
        "Adam": {**_STEP, **_ADAM, "absolute_decay": 0, "adabound": False},
        "SGD": _STEP,
    },
    "encoding": {
        "OneBlob": {"n_bins": 16, "n_dims_to_encode": None},
        "Identity": {"scale": 1.0, "offset": 0.0, "n_dims_to_encode": None},
        "Frequency": {"n_frequencies": 12, "n_dims_to_encode": None},
        "Composite": {"nested": None},
    },
    "network": {"FullyFusedMLP": {**_MLP, "feedback_alignment": False}, "CutlassMLP": _MLP},
}
# Configs often spell these out, so their defaults are accepted.
_ONLY_DEFAULT = ("absolute_decay", "adabound", "feedback_alignment")
_COUNTS = {
    "n_bins": (1, 1024),
    "n_frequencies": (1, 24),  # a float32 coordinate has no more bits
    "n_dims_to_encode": (0, 4096),
    "n_neurons": (1, 4096),
    "n_hidden_layers": (0, 64),
}
_LARGEST = 1e30
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:(\*/)|\Z)', re.DOTALL)


def read(path: Path) -> Config:
    if path.is_dir() or not path.exists():
        raise FileNotFoundError(f"There is no config file {path}.")
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"A config may have at most {MAX_BYTES} bytes.")
        # Only a comment can rightly hold what is not ASCII, so its encoding does not matter.
        return parse(content.decode(json.detect_encoding(content), errors="replace"))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def parse(text: str) -> Config:
    text = re.sub(r"\r\n?", "\n", text)
    try:
        sections = json.loads(_STRING_OR_COMMENT.sub(_blank, text), object_pairs_hook=_unique)
        _check_keys(sections, _DEFAULTS, "the config")
        return Config(*(_component(name, sections.get(name, {}), name) for name in _DEFAULTS))
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"This is not JSON at {where}: {error.msg}.") from None
    except RecursionError:
        raise ValueError("It is nested too deeply.") from None


def _blank(match: re.Match[str]) -> str:
    """A comment becomes spaces, so that an error's line and column hold."""
    is_unclosed = match[0].startswith("/*") and not match[2]
    return match[0] if match[1] or is_unclosed else re.sub(r"[^\n]", " ", match[0])


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"The key {_shown(key)} is given twice in one object.")
        entries[key] = value
    return entries


def _component(section: str, given: Any, place: str) -> Component:
    kinds = _DEFAULTS[section]
    _require_object(given, place)
    otype = _choice(given.get("otype", next(iter(kinds))), kinds, f"{place}.otype")
    _check_keys(given, ["otype", *kinds[otype]], f"{place} ({otype})")
    options = dict(kinds[otype])
    for key in options:
        if key in given or key == "nested":
            options[key] = _value(key, given.get(key), options[key], f"{place}.{key}")
    return Component(otype, options)


def _value(key: str, value: Any, default: Any, place: str) -> Any:
    if key == "nested":
        return _nested(value, place)
    if key.endswith("activation"):
        return _choice(value, ACTIVATIONS, place)
    is_number = type(value) in (int, float) and abs(value) < _LARGEST
    if key in _ONLY_DEFAULT:
        is_valid, expected = value == default, f"{_shown(default)}, the only supported value"
    elif key in _COUNTS:
        least, most = _COUNTS[key]
        is_valid = is_number and value == int(value) and least <= value <= most
        expected = f"a whole number from {least} to {most}"
    elif key in ("scale", "offset"):
        is_valid, expected = is_number, "a number"
    elif key.startswith("beta"):
        is_valid, expected = is_number and 0 <= value < 1, "a number from 0 to under 1"
    else:
        is_valid, expected = is_number and value >= 0, "a number, 0 or more"
    if not is_valid:
        raise ValueError(f"{place} must be {expected}. Received: {_shown(value)}")
    return int(value) if key in _COUNTS else float(value)


def _nested(given: Any, place: str) -> list[Component]:
    if not isinstance(given, list) or not given:
        raise ValueError(f"{place} must be a list of encodings. Received: {_shown(given)}")
    parts = [_component("encoding", part, f"{place}[{i}]") for i, part in enumerate(given)]
    if any(part.otype == "Composite" for part in parts):
        raise ValueError(f"{place} holds another Composite. List its encodings in its place.")
    if sum(part["n_dims_to_encode"] is None for part in parts) > 1:
        raise ValueError(f"In {place}, only one encoding may leave out n_dims_to_encode.")
    return parts


def _choice(value: Any, names: Iterable[str], place: str) -> str:
    for name in names:
        if isinstance(value, str) and name.lower() == value.lower():
            return name
    raise ValueError(f"Unknown {place} {_shown(value)}. Accepted: {', '.join(names)}.")


def _check_keys(given: Any, accepted: Iterable[str], place: str) -> None:
    _require_object(given, place)
    for key in given:
        if key not in accepted:
            raise ValueError(
                f"Unknown key {_shown(key)} in {place}. Accepted: {', '.join(accepted)}."
            )


def _require_object(given: Any, place: str) -> None:
    if not isinstance(given, dict):
        raise ValueError(f"Expected an object, in braces, for {place}. Received: {_shown(given)}")


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:60]}..."
