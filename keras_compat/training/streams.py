"""Batches that come from a `tf.data.Dataset`, and a position among them."""

from dataclasses import dataclass
from typing import Any, Self

import tensorflow as tf

_NOT_DRAWN, _ENDED = object(), object()


@dataclass(frozen=True)
class Stream:
    dataset: Any

    @property
    def batches(self) -> int | None:
        count = int(self.dataset.cardinality())
        return count if count >= 0 else None

    def start(self, epochs: int = 1, shuffle_epoch: int | None = None) -> "StreamCursor":
        """A dataset has its own order."""
        has_one_shape = all(
            isinstance(spec, tf.TensorSpec) and spec.shape[1:].is_fully_defined()
            for spec in tf.nest.flatten(self.dataset.element_spec)
        )
        return StreamCursor(self.dataset, epochs * (self.batches or 0) if has_one_shape else 0)


class StreamCursor:
    """One pass, to the dataset's end. Keras would stop where the first epoch ended."""

    def __init__(self, dataset: Any, planned_steps: int) -> None:
        self.planned_steps = planned_steps
        self.position = 0
        self.may_run_ahead = False
        self.first_shape: Any = None
        self._batches = iter(dataset)
        self._next: Any = _NOT_DRAWN

    @property
    def has_more(self) -> bool:
        if self._next is _NOT_DRAWN:
            self._next = next(self._batches, _ENDED)
        return self._next is not _ENDED

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not self.has_more:
            raise StopIteration
        batch, self._next = self._next, _NOT_DRAWN
        self.position += 1
        return batch
