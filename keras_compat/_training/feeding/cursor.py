"""What the loop asks of its data."""

from typing import Any, NamedTuple, Protocol, Self

import tensorflow as tf


class Span(NamedTuple):
    """The batches from `first` up to `end` of arrays that are in memory, read in `order`."""

    data: Any
    order: tf.Tensor | None
    first: int
    end: int


class Cursor(Protocol):
    """One pass over the data. It is an iterator of batches, so any `train_function` takes it."""

    position: int

    @property
    def has_more(self) -> bool: ...

    @property
    def upcoming(self) -> Any:
        """The next batch, or specs that stand for it. It raises StopIteration at the end."""

    @property
    def planned_steps(self) -> int:
        """How many batches like the next one the whole call will run, as far as is known."""

    def take_span(self, most: int, is_watched: bool) -> Span | None:
        """Moves past some batches like the next one, if a loop can read them for itself.

        With `is_watched`, every call is as short as this one, since a callback sees each.
        """

    def __iter__(self) -> Self: ...

    def __next__(self) -> Any: ...


class Source(Protocol):
    @property
    def batches(self) -> int | None:
        """How many an epoch has, if that is known."""

    def start(self, epochs: int = 1, shuffle_epoch: int | None = None) -> Cursor: ...
