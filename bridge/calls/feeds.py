"""A C# enumerable of batches, and the enumerators that calls open on it."""

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

from bridge.calls.structures import Nest
from keras_compat.data import Dataset
from keras_compat.data.batches import NOT_YET, Pulled

Watch = Callable[[], None]
# Whether the enumerator has answered, and then its inputs, targets and weights, or None at the end.
Poll = Callable[[], tuple[bool, list[Nest] | None]]
Close = Callable[[], None]
OpenEnumerator = Callable[[], tuple[Poll, Close]]


@dataclass(eq=False)
class _Call:
    watch: Watch


class _Cursor:
    """An enumerator. tf.data does not say for which call it opens one, so all that run own it."""

    def __init__(self, poll: Poll, close: Close, calls: set[_Call]):
        self._poll, self._close, self.calls = poll, close, calls
        self._is_closed = False

    def read(self) -> Iterator[Nest]:
        while not self._is_closed:
            is_ready, batch = self._poll()
            if not is_ready:
                if len(calls := list(self.calls)) == 1:  # one must not cancel another
                    calls[0].watch()
                yield NOT_YET
            elif batch is None:
                return
            else:
                yield tuple(part for part in batch if part is not None)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._close()


class Feed:
    def __init__(self, open_enumerator: OpenEnumerator, varying_axes: list[int]) -> None:
        self._open_enumerator, self._varying_axes = open_enumerator, varying_axes
        self._calls: set[_Call] = set()
        self._cursors: set[_Cursor] = set()
        self._begun: list[tuple[_Cursor, Iterator[Nest]]] = []

    @contextlib.contextmanager
    def in_use(self, watch: Watch) -> Iterator[None]:
        """At the end, disposes the enumerators that no other call may be reading."""
        self._calls.add(call := _Call(watch))
        try:
            yield
        finally:
            self._calls.discard(call)
            for cursor in list(self._cursors):
                cursor.calls.discard(call)
                if not cursor.calls:
                    self._close(cursor)

    def release(self) -> None:
        """TensorFlow's graphs refer to themselves, and would keep the enumerable for long."""
        del self._open_enumerator

    def dataset(self) -> Dataset:
        """The batch that gives the shapes is kept, to begin the first epoch."""
        cursor = self._open()
        batches = cursor.read()
        first = next((batch for batch in batches if batch is not NOT_YET), None)
        if first is None:
            raise ValueError("There are no batches: the enumerable is empty.")
        source = Pulled.like(first, self._epoch, self._varying_axes)
        self._begun.append((cursor, itertools.chain([first], batches)))
        return Dataset(source)

    def _epoch(self) -> Generator[Nest, None, None]:
        try:
            cursor, batches = self._begun.pop()
        except IndexError:
            cursor = self._open()
            batches = cursor.read()
        cursor.calls |= self._calls
        try:
            yield from batches
        finally:
            self._close(cursor)

    def _open(self) -> _Cursor:
        poll, close = self._open_enumerator()
        self._cursors.add(cursor := _Cursor(poll, close, set(self._calls)))
        return cursor

    def _close(self, cursor: _Cursor) -> None:
        self._begun = [begun for begun in self._begun if begun[0] is not cursor]
        self._cursors.discard(cursor)
        cursor.close()


class Feeds:
    """Those behind a dataset that joins several. One that appears twice is used once."""

    def __init__(self, feeds: "list[Feed | Feeds]") -> None:
        self.each: set[Feed] = set()
        for feed in feeds:
            self.each |= feed.each if isinstance(feed, Feeds) else {feed}

    @contextlib.contextmanager
    def in_use(self, watch: Watch) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for feed in self.each:
                stack.enter_context(feed.in_use(watch))
            yield
