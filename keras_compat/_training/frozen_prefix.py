"""Within one fit, computes the frozen start of a model once for each row.

A row is known by its content, so arrays, datasets and any order of shuffling are served alike.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from gradients._tf import Tensor
from keras_compat._keras import Model
from keras_compat._support.marker import adoption_of
from keras_compat._training.compiling import guards
from keras_compat._training.compiling.executables import traced
from keras_compat._training.compiling.splitting import Split, split
from keras_compat._training.compiling.traced_step import TracedStep

MOST_BYTES = 2**30
_BYTES_AROUND_A_ROW = 300
_TOO_LARGE = f"its results would take over {MOST_BYTES >> 20:,} MB"

Row = tuple[NDArray[Any], ...]


@dataclass
class Prefixes:
    """What the training and the validation of one fit share.

    Attributes:
        batches: How many an epoch of training has, if that is known.
        changing: The ids of the handles of the variables that a step writes.
        of_function: The prefix of each of the model's functions, or None if it has none.
    """

    batches: int | None
    changing: set[int] = field(default_factory=set)
    of_function: dict[object, "FrozenPrefix | None"] = field(default_factory=dict)

    def find(self, function: object, step: TracedStep, rows: int) -> "FrozenPrefix | None":
        if function not in self.of_function:
            batches = None if self.of_function else self.batches  # training comes first
            self.changing.update(map(id, guards.written_variables(step.graph)))
            parts = split(step, rows, self.changing)
            self.of_function[function] = (
                FrozenPrefix(self, step, parts, batches or 1) if parts else None
            )
        return self.of_function[function]

    @property
    def bytes(self) -> int:
        return sum(prefix.bytes for prefix in self.of_function.values() if prefix)


@contextlib.contextmanager
def remembering(model: Model, epochs: int, batches: int | None) -> Iterator[None]:
    adoption = adoption_of(model)
    outer, prefixes = adoption.prefixes, Prefixes(batches)
    adoption.prefixes = prefixes if epochs > 1 and not model.jit_compile else None
    try:
        yield
    finally:
        adoption.prefixes = outer
        for prefix in filter(None, prefixes.of_function.values()):
            prefix.forget()


class FrozenPrefix:
    def __init__(self, shared: Prefixes, step: TracedStep, parts: Split, batches: int) -> None:
        self.step, self.parts = step, parts
        self._shared, self._batches = shared, batches
        self._rows: dict[bytes, Row] = {}
        self._weights = guards.read(parts.weights)  # no copies, until a variable is written
        self._are_unchanged = traced(lambda old: _all_equal(old, guards.read(parts.weights)))
        self._passes = self.bytes = 0
        self.obstacle: str | None = None

    def __str__(self) -> str:
        if self.obstacle:
            return f"computed at each step, since {self.obstacle}"
        return f"computed once for each row, and kept in {self.bytes / 2**20:,.1f} MB"

    def start_pass(self) -> None:
        self._passes += 1

    def check_weights(self) -> None:
        if not self.obstacle and not self._are_unchanged(self._weights):
            self._give_up("its weights changed")

    def features(self, step: TracedStep, leaves: Sequence[Tensor]) -> list[Tensor] | None:
        """For a batch, and the step that was traced for it. None if all of that step must run."""
        if step is not self.step:
            self._learn(leaves)
            return None
        inputs = [leaves[place] for place in self.parts.prefix_takes]
        keys = _keys(inputs)
        known = [self._rows[key] for key in keys if key in self._rows]
        if len(known) == len(keys):
            return [tf.constant(np.stack(column)) for column in zip(*known, strict=True)]
        if self._passes > 1 and not known:
            self._give_up("the data changes between epochs")
            return None
        return self._compute(inputs, keys)

    def forget(self) -> None:
        self._rows, self._weights = {}, []

    def _learn(self, leaves: Sequence[Tensor]) -> None:
        """The rows of a short last batch come back in full ones, once they are shuffled."""
        specs = self.parts.prefix.structured_input_signature[0]
        inputs = [leaves[place] for place in self.parts.prefix_takes if place < len(leaves)]
        if len(inputs) == len(specs) and all(map(_could_fill, inputs, specs)):
            rows = np.resize(np.arange(len(inputs[0])), specs[0].shape[0])
            filled = [tf.gather(x, rows) for x in inputs]
            if not self._rows.keys() >= set(keys := _keys(filled)):
                self._compute(filled, keys)

    def _compute(self, inputs: list[Tensor], keys: list[bytes]) -> list[Tensor]:
        features: list[Tensor] = self.parts.prefix(*inputs)
        arrays = [feature.numpy() for feature in features]
        size = sum(array.nbytes for array in arrays) + len(keys) * _BYTES_AROUND_A_ROW
        if self._shared.bytes + size * (1 if self._rows else self._batches) > MOST_BYTES:
            self._give_up(_TOO_LARGE)
        elif not (self._rows or _keeps_rows_apart(self.parts.prefix, inputs, arrays)):
            self._give_up("a row's result depends on its batch")
        else:
            self._rows.update(zip(keys, zip(*arrays, strict=True), strict=True))
            self.bytes += size
        return features

    def _give_up(self, reason: str) -> None:
        self.obstacle, self.bytes = reason, 0
        self.forget()


def _keys(inputs: Sequence[Tensor]) -> list[bytes]:
    shapes = str([x.shape[1:] for x in inputs]).encode()
    prints = np.hstack([tf.fingerprint(x).numpy() for x in inputs])
    return [shapes + row.tobytes() for row in prints]


def _could_fill(x: Tensor, spec: tf.TensorSpec) -> bool:
    is_alike = x.dtype == spec.dtype and x.shape.rank and x.shape[1:] == spec.shape[1:]
    return bool(is_alike and 0 < x.shape[0] < (spec.shape[0] or 0))


def _all_equal(old: Sequence[Tensor], new: Sequence[Tensor]) -> Tensor:
    return tf.reduce_all([tf.reduce_all(a == b) for a, b in zip(old, new, strict=True)])


def _keeps_rows_apart(
    prefix: Callable[..., list[Tensor]], inputs: list[Tensor], arrays: list[NDArray[Any]]
) -> bool:
    """A batch of one row's copies has its own statistics and padding, and each position."""
    rows = len(inputs[0])
    if any(len(array) != rows for array in arrays):
        return False
    for row in {0, rows // 2, rows - 1}:
        alone = prefix(*(tf.gather(x, [row] * rows) for x in inputs))
        for array, again in zip(arrays, alone, strict=True):
            rounding = 1e-5 * np.abs(array[row]).max(initial=0)
            if again.shape != array.shape or not np.allclose(again, array[row], 0, rounding):
                return False
    return True
