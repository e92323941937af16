"""Batches that a user's iterator makes, pulled on demand and anew each epoch."""

import contextlib
import hashlib
from collections.abc import Callable, Collection, Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import tensorflow as tf

from keras_compat.data.rows import require_share, without_autograph
from keras_compat.data.sources import pick

# An iterator that is waiting yields this now and then. tf.data cannot stop a thread that blocks.
NOT_YET = object()


@dataclass(frozen=True, eq=False)
class Pulled:
    """Every batch must be like the first, but for its number of rows and any axes that vary."""

    start: Callable[[], Generator[Any, None, None]]
    signature: Any
    varies: bool
    parts: tuple[tuple[int, float, bool], ...] = ()  # for each split: seed, share, is it the first

    @classmethod
    def like(
        cls,
        first: Any,
        start: Callable[[], Generator[Any, None, None]],
        varying_axes: Collection[int],
    ) -> Self:
        if any(axis < 1 for axis in varying_axes):
            raise ValueError(f"varying_axes count from 1. Received: {list(varying_axes)}")

        def spec(array: Any) -> tf.TensorSpec:
            free = (0, *varying_axes)
            shape = [None if axis in free else n for axis, n in enumerate(array.shape)]
            return tf.TensorSpec(shape, _dtype(array))

        return cls(start, tf.nest.map_structure(spec, _arrays(first, 1)), bool(varying_axes))

    def elements(self) -> tf.data.Dataset:
        signature = (tf.TensorSpec((), tf.bool), self.signature)
        marked = tf.data.Dataset.from_generator(self._marked, output_signature=signature)
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False  # both of these would read ahead
        options.experimental_optimization.map_parallelization = False
        ready = marked.filter(without_autograph(lambda is_ready, _: is_ready))
        return ready.map(without_autograph(lambda _, batch: batch)).with_options(options)

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]:
        """The order may change each epoch, so a hash of a row's inputs decides its part."""
        require_share(share)
        if seed is None or self.varies:
            raise ValueError(
                "An iterator's rows are split by their values, which takes fixed shapes and "
                "cannot keep their order. Make a dataset for each part from its own iterator."
            )
        return (
            replace(self, parts=(*self.parts, (seed, share, True))),
            replace(self, parts=(*self.parts, (seed, share, False))),
        )

    def _marked(self) -> Iterator[tuple[bool, Any]]:
        nothing = tf.nest.map_structure(
            lambda spec: tf.zeros([n or 0 for n in spec.shape], spec.dtype), self.signature
        )
        number = 0
        with contextlib.closing(self.start()) as batches:
            for batch in batches:
                if batch is not NOT_YET:
                    number += 1
                    batch = self._own_rows(self._checked(batch, number))
                has_rows = batch is not NOT_YET and len(tf.nest.flatten(batch)[0]) > 0
                yield has_rows, batch if has_rows else nothing
        if not number:
            raise ValueError("An epoch had no batches. The iterator must give them anew each time.")

    def _checked(self, batch: Any, number: int) -> Any:
        arrays = _arrays(batch, number)
        try:
            tf.nest.assert_same_structure(self.signature, arrays)
        except (TypeError, ValueError):
            raise ValueError(f"Batch {number} does not have the parts of the first.") from None
        for spec, array in zip(*map(tf.nest.flatten, (self.signature, arrays)), strict=True):
            if _dtype(array) != spec.dtype or not spec.shape.is_compatible_with(array.shape):
                raise ValueError(
                    f"Batch {number} holds {_dtype(array).name} of shape {array.shape} where the "
                    f"first held {spec.dtype.name} of shape {spec.shape}. "
                    "If an axis changes in length, name it in varying_axes."
                )
        return arrays

    def _own_rows(self, batch: Any) -> Any:
        for depth, (seed, share, is_first) in enumerate(self.parts):
            inputs = tf.nest.flatten(batch[0] if isinstance(batch, tuple) else batch)
            draws = np.array([_draw((depth, seed), row) for row in zip(*inputs, strict=True)])
            batch = pick(batch, (draws < share) == is_first)
        return batch


def as_tuples(value: Any) -> Any:
    """tf.data would stack a list of arrays into one."""
    if isinstance(value, dict):
        return {name: as_tuples(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and _is_part(value):
        return tuple(map(as_tuples, value))
    return value if _is_part(value) else _from_python(value)


def _is_part(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and _is_part(value[0])
    return isinstance(value, dict) or (hasattr(value, "shape") and not np.isscalar(value))


def _from_python(value: Any) -> Any:
    array = np.asarray(value)
    return np.array(value, object) if array.dtype.kind in "US" else array


def _arrays(batch: Any, number: int) -> Any:
    parts = tuple(map(as_tuples, batch)) if isinstance(batch, tuple) else as_tuples(batch)
    arrays = tf.nest.map_structure(np.array, parts)  # a copy, since the iterator may reuse them
    shapes = [array.shape for array in tf.nest.flatten(arrays)]
    if () in shapes or len({shape[0] for shape in shapes}) != 1:
        raise ValueError(
            f"The arrays of batch {number} need a first axis of one length. Received: {shapes}"
        )
    return arrays


def _dtype(array: Any) -> tf.DType:
    return tf.string if array.dtype.kind in "USOT" else tf.as_dtype(array.dtype)


def _draw(salt: tuple[int, int], row: tuple[Any, ...]) -> float:
    """A number from 0 to 1 that the row's values fix."""
    digest = hashlib.blake2b(repr(salt).encode(), digest_size=8)
    for array in map(np.asarray, row):
        is_text = array.dtype.kind in "USOT"
        digest.update(repr(array.tolist()).encode() if is_text else array.tobytes())
    return int.from_bytes(digest.digest()) / 2**64
