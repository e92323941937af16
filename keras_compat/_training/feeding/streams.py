"""Batches from a `tf.data.Dataset`, or from any iterator."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import tensorflow as tf

from keras_compat._training.feeding.arrays import ArrayCursor, Arrays
from keras_compat._training.feeding.cursor import Cursor, Span
from keras_compat.data.dataset import as_batched_tensors
from keras_compat.data.sources import Indexed

_NOT_DRAWN, _ENDED = object(), object()
_MOST_BATCHES_A_SPAN, _MOST_ELEMENTS_A_SPAN = 64, 2**22


class Stream:
    def __init__(self, dataset: tf.data.Dataset) -> None:
        self._dataset = dataset
        count = int(dataset.cardinality())
        self.batches = count if count >= 0 else None
        self._has_ended = False

    def start(self, epochs: int = 1, shuffle_epoch: int | None = None) -> Cursor:
        """A dataset has its own order. Each epoch reads it to its end."""
        if source := as_batched_tensors(self._dataset):
            # Its seeds are its only state, and open far sooner than all of it.
            return _OverTensors(source, epochs, functools.partial(self._end_epoch, source.seeds))
        has_one_shape = all(
            isinstance(spec, tf.TensorSpec) and spec.shape[1:].is_fully_defined()
            for spec in tf.nest.flatten(self._dataset.element_spec)
        )
        planned = epochs * (self.batches or 0) if has_one_shape else 0
        batches = _on_this_thread(iter(self._dataset)) if has_one_shape else iter(self._dataset)
        at_end = functools.partial(self._end_epoch, self._dataset)
        return StreamCursor(batches, planned, at_end, has_one_shape)

    def _end_epoch(self, seeded: tf.data.Dataset | None) -> None:
        # Once Keras knows the length, it opens a spare iterator here, which moves a shuffle's seed.
        if seeded is not None and (self.batches or self._has_ended):
            iter(seeded)
        self._has_ended = True


def _on_this_thread(batches: tf.data.Iterator) -> Iterator[Any]:
    """Its own `next` wakes another thread for each batch, which takes as long as a small step."""
    specs, handle = batches.element_spec, tf.nest.flatten(batches, expand_composites=True)[0]
    types, shapes = zip(*((it.dtype, it.shape) for it in tf.nest.flatten(specs)), strict=True)
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while True:
            leaves = tf.raw_ops.IteratorGetNextSync(
                iterator=handle, output_types=types, output_shapes=shapes
            )
            yield tf.nest.pack_sequence_as(specs, leaves)


class _OverTensors(ArrayCursor):
    """Gives the batches that the dataset would, and copies no more than for arrays."""

    def __init__(self, source: Indexed, epochs: int, at_end: Callable[[], None]) -> None:
        batch_size = int(source.batch_size or 1)  # tf.data takes a tensor too
        arrays = Arrays(source.tensors, source.count, batch_size, is_resident=True)
        order = source.next_order()
        with tf.device("CPU:0"):
            super().__init__(arrays, epochs, None if order is None else tf.constant(order))
        self._at_end = functools.cache(at_end)  # so that it runs once

    @property
    def has_more(self) -> bool:
        if not super().has_more:
            self._at_end()
        return super().has_more


class StreamCursor:
    def __init__(
        self,
        batches: Iterator[Any],
        planned: int = 0,
        at_end: Callable[[], None] = lambda: None,
        has_one_shape: bool = False,
    ) -> None:
        self.position = 0
        self._batches, self._planned, self._at_end = batches, planned, at_end
        self._has_one_shape = has_one_shape
        self._next: Any = _NOT_DRAWN
        self._usual_rows: int | None = None

    @property
    def has_more(self) -> bool:
        if self._next is _NOT_DRAWN:
            self._draw()
        if isinstance(self._next, tf.errors.OpError):
            raise self._next
        return self._next is not _ENDED

    @property
    def upcoming(self) -> Any:
        if not self.has_more:
            raise StopIteration
        return self._next

    @property
    def planned_steps(self) -> int:
        """Only a batch as long as the first counts, since the last is often short."""
        return self._planned if self._planned and self._is_usual(self.upcoming) else 0

    def take_span(self, most: int, is_watched: bool) -> Span | None:
        """It joins the batches, and fills up to one length so that a loop is compiled once."""
        if is_watched or not (self._has_one_shape and self._is_usual(self.upcoming)):
            return None
        size = sum(x.shape.num_elements() for x in tf.nest.flatten(self.upcoming))
        length = min(_MOST_BATCHES_A_SPAN, _MOST_ELEMENTS_A_SPAN // max(size, 1))
        if length < 2:
            return None
        batches = [next(self)]
        while len(batches) < min(most, length) and self._is_usual(self._draw()):
            batches.append(next(self))
        filled = batches + batches[:1] * (length - len(batches))
        with tf.device("CPU:0"):
            data = tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), *filled)
        return Span(data, None, 0, len(batches))

    def _draw(self) -> Any:
        """An error waits its turn, so that the batches before it still run."""
        try:
            batch = next(self._batches, _ENDED)
        except tf.errors.OpError as error:
            batch = error
        if batch is _ENDED:
            self._at_end()
        elif not self._has_one_shape:
            batch = tf.nest.map_structure(_as_keras_passes, batch)
        self._next = batch
        return batch

    def _is_usual(self, batch: Any) -> bool:
        if batch is _ENDED or isinstance(batch, tf.errors.OpError):
            return False
        lengths = {x.shape[0] if x.ndim else None for x in tf.nest.flatten(batch)}
        self._usual_rows = self._usual_rows or next(iter(lengths))
        return bool(self._usual_rows) and lengths == {self._usual_rows}

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        batch, self._next = self.upcoming, _NOT_DRAWN
        self.position += 1
        return batch


def _as_keras_passes(leaf: Any) -> Any:
    if isinstance(leaf, tf.experimental.Optional):  # a dataset's way to say None
        return None
    return tf.constant(leaf) if type(leaf) is np.ndarray else leaf
