"""Where a Dataset's rows come from. Each kind divides itself so that no row is in both parts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_compat.data.rows import (
    Rows,
    divide,
    permutation,
    row_batches,
    with_length,
    without_autograph,
)

_ROWS_READ_AT_ONCE = 256


class Source(Protocol):
    def elements(self) -> tf.data.Dataset: ...

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]: ...


@dataclass(frozen=True, eq=False)
class Indexed:
    """Rows that can be read in any order. `read` takes a vector of row numbers, in a graph."""

    count: int
    read: Callable[[tf.Tensor], Any]
    classes: NDArray[Any] | None = None
    overlap: int | None = None  # for windows: how many later ones share a time step with each
    seeds: tf.data.Dataset | None = None
    batch_size: int | None = None
    tensors: Any = None  # what `read` takes its rows from, if they are all in memory
    places: Rows | None = None  # of its rows in those, once it has been split

    def elements(self) -> tf.data.Dataset:
        numbers = row_batches(self.count, self.batch_size or _ROWS_READ_AT_ONCE, self.seeds)
        batches = numbers.map(without_autograph(self.read))
        return batches if self.batch_size else with_length(batches.unbatch(), self.count)

    def next_order(self) -> Rows | None:
        """The places in `tensors` that a pass over `elements` would read now. None is 0, 1, 2..."""
        if self.seeds is None:
            return self.places
        (seed,) = self.seeds
        order = permutation(self.count, seed)
        return order if self.places is None else self.places[order]

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]:
        seed = seed if self.overlap is None else None
        first, second = divide(self.count, share, seed, self.classes, self.overlap or 0)
        return self._only(first), self._only(second)

    def _only(self, rows: Rows) -> Self:
        chosen = tf.constant(rows)
        return replace(
            self,
            count=len(rows),
            read=lambda at: self.read(tf.gather(chosen, at)),
            classes=None if self.classes is None else self.classes[rows],
            places=rows if self.places is None else self.places[rows],
        )


@dataclass(frozen=True, eq=False)
class Streamed:
    """Rows that are read from first to last, in the same order each time, a chunk at once."""

    count: int
    chunks: Callable[[], Iterator[Any]]
    signature: Any

    def elements(self) -> tf.data.Dataset:
        chunks = tf.data.Dataset.from_generator(self.chunks, output_signature=self.signature)
        return with_length(chunks.unbatch(), self.count)

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]:
        first, second = divide(self.count, share, seed)
        return self._only(first), self._only(second)

    def _only(self, rows: Rows) -> Self:
        def chunks() -> Iterator[Any]:
            start = 0
            for chunk in self.chunks():
                end = start + len(tf.nest.flatten(chunk)[0])
                low, high = np.searchsorted(rows, [start, end])
                if low < high:
                    yield pick(chunk, rows[low:high] - start)
                start = end

        return replace(self, count=len(rows), chunks=chunks)


def pick(arrays: Any, rows: NDArray[Any]) -> Any:
    return tf.nest.map_structure(lambda array: array[rows], arrays)
