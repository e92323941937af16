"""What every peer has: the methods of its C# object, and the parts in that object's fields."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict

import keras

from bridge.calls import held
from bridge.calls.structures import Nest
from gradients._tf import Tensor
from keras_compat._keras import Layer

Config = dict[str, Any]
Shape = tuple[int | None, ...]


@dataclass
class Batch:
    x: Nest
    y: Nest
    sample_weight: Nest
    training: bool


class Entries(TypedDict, total=False):
    """The C# object's methods. Each takes one argument, which is True where none is needed."""

    config: Callable[[bool], Config]
    # Of a layer or model
    build: Callable[[list[Shape]], dict[str, Layer | keras.Metric]]
    parts: Callable[[bool], dict[str, held.Part]]
    call: Callable[[tuple[Nest, bool]], list[Tensor]]
    # These only if the class overrides them
    compute_mask: Callable[[tuple[list[Tensor], list[Tensor | None]]], list[Tensor | None]]
    output_shapes: Callable[[list[Shape]], list[Shape]]
    train_step: Callable[[Batch], dict[str, Tensor]]
    test_step: Callable[[Batch], dict[str, Tensor]]
    predict_step: Callable[[Batch], list[Tensor]]
    compute_loss: Callable[[tuple[Batch, Nest]], Tensor]
    has_only_steps: Callable[[bool], bool]  # there for a model without Build and Call
    # Of a metric
    update: Callable[[tuple[Tensor, Tensor, Tensor | None]], bool]
    result: Callable[[bool], Tensor]
    reset: Callable[[bool], bool]
    # Of an optimizer
    build_state: Callable[[list[keras.Variable]], bool]
    update_step: Callable[[tuple[Tensor, keras.Variable, Tensor]], bool]
    # Of a loss, and of a schedule
    losses: Callable[[tuple[Tensor, Tensor]], Tensor]
    rate: Callable[[Tensor], Tensor]


class Peer:
    """Comes before one of Keras's classes among a peer's bases."""

    _entries: Entries

    def get_config(self) -> Config:
        return self._entries["config"](True)

    @classmethod
    def from_config(cls, config: Config) -> Any:
        """For cloning, which asks the class itself. Only a factory can make the C# object."""
        if (revive := keras.saving.get_registered_object(cls.__name__)) is None:
            raise ValueError(f"Cloning needs a factory for {cls.__name__} in the custom objects.")
        return revive.from_config(config)

    def base_config(self) -> Any:
        return super().get_config()  # type: ignore[misc]


def entries_of(part: object) -> Entries:
    """Empty for a part that is not written in C#."""
    entries: Entries = vars(part).get("_entries", {})
    return entries


def finder(peer: Layer) -> held.FindParts:
    return held.finder(functools.partial(entries_of(peer)["parts"], True))


def track(peer: Layer, parts: dict[str, Layer | keras.Metric]) -> None:
    """The names are those of C# fields, and become the keys of the saved weights."""
    for name, part in parts.items():
        setattr(peer, f"part_{name}", part)


def returned(value: Any, part: object, method: str) -> Any:
    if value is None:
        raise ValueError(f"{type(part).__name__}.{method} returned null.")
    return value
