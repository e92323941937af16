"""What an adopted model has for its `train_function` and `test_function`."""

import collections
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gradients import _tf, registry
from keras_compat import _keras, lowerings
from keras_compat._keras import Model
from keras_compat.lowerings import islands
from keras_compat.training.arrays import Cursor
from keras_compat.training.forms import Step, traced
from keras_compat.training.program import Program
from keras_compat.training.streams import StreamCursor

# A stream may never repeat a shape, so one gets a program only when it keeps coming back.
_SIGHTINGS_FOR_A_PROGRAM = 20
_MOST_PROGRAMS = 32
_MOST_SHAPES_COUNTED = 4096


class Runner:
    """Runs a step on an iterator's next batch, or on many of a `Cursor`'s."""

    def __init__(self, model: Model, step: Step, collects: bool = False) -> None:
        self._model, self._unwrapped, self._collects = model, step, collects

        @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
        def one_step(batch: Any) -> Any:
            with lowerings.noting() as notes:
                outputs = model.distribute_strategy.run(step, args=(batch,))
            self._notes[_tf.under_xla(), islands.are_allowed()] = notes
            return outputs

        self._notes: dict[tuple[bool, bool], dict[str, str]] = {}
        self._step: Step = one_step
        self._traced = traced(one_step, reduce_retracing=True, jit_compile=model.jit_compile)
        self._programs: dict[Hashable, Program] = {}
        self._sightings: collections.Counter[Hashable] = collections.Counter()
        self._latest: Program | None = None

    def __call__(self, batches: Iterator[Any]) -> Any:
        if isinstance(batches, Cursor):
            return self._advance(batches)
        if self._model.steps_per_execution > 1 or tf.config.functions_run_eagerly():
            return self._keras_function(batches)
        batch = keras.tree.map_structure(_none_for_optional, next(batches))
        key = _shape_key(batch)
        planned = 0
        if isinstance(batches, StreamCursor):
            batches.first_shape = batches.first_shape or key
            planned = batches.planned_steps if key == batches.first_shape else 0
        if key is not None and key not in self._programs and self._keeps_coming(key, planned):
            self._programs[key] = self._program(batch)
        if program := self._programs.get(key):
            if not self._latest or program.steps_run >= self._latest.steps_run:
                self._latest = program  # the commonest shape speaks for the run
            return program.run_batch(batch, planned)
        return self._traced(batch)

    def describe(self) -> str:
        if self._latest:
            return self._latest.describe()
        if self._model.jit_compile:
            return "XLA, as jit_compile asks"
        return "no XLA, since too few batches had one shape"

    def forms_of_layers(self) -> dict[str, str]:
        kind = self._latest.trace_kind if self._latest else (bool(self._model.jit_compile), False)
        return self._notes.get(kind, {})

    @cached_property
    def _keras_function(self) -> Any:
        return _keras.function_over_iterator(self._model, self._unwrapped)

    def _keeps_coming(self, key: Hashable, planned: int) -> bool:
        if len(self._sightings) >= _MOST_SHAPES_COUNTED:
            self._sightings.clear()
        self._sightings[key] += 1
        return (
            max(self._sightings[key], planned) >= _SIGHTINGS_FOR_A_PROGRAM
            and len(self._programs) < _MOST_PROGRAMS
        )

    def _advance(self, cursor: Cursor) -> Any:
        """Run `steps_per_execution` steps, or any number if nobody watches the batches."""
        if cursor.may_run_ahead or self._collects:
            return self._run_some(cursor, None if cursor.may_run_ahead else 1)
        end = cursor.position + min(self._model.steps_per_execution, cursor.batches_left)
        logs = self._run_some(cursor, end - cursor.position)
        while cursor.position < end:
            logs = self._run_some(cursor, end - cursor.position)
        return logs

    def _run_some(self, cursor: Cursor, count: int | None) -> Any:
        if not cursor.full_batches_left:
            return self._traced(next(cursor))
        rules = registry.rules_key()  # a callback may have changed them
        if rules not in cursor.programs:
            batch = cursor.arrays.batch_spec
            key = _shape_key(batch)
            if key not in self._programs:
                self._programs[key] = self._program(batch)
            cursor.programs[rules] = self._latest = self._programs[key]
        return cursor.programs[rules].run_batches(cursor, count)

    def _program(self, batch: Any) -> Program:
        return Program(self._model, self._step, self._traced, batch, self._collects)


def _none_for_optional(value: Any) -> Any:
    return None if isinstance(value, tf.experimental.Optional) else value


def _shape_key(batch: Any) -> Hashable:
    """Equal for batches that one trace serves. None unless the batch is of dense arrays."""
    parts = []
    for index, (path, leaf) in enumerate(keras.tree.flatten_with_path(batch)):
        if isinstance(leaf, tf.Tensor | tf.TensorSpec | np.ndarray) and len(leaf.shape):
            parts.append((path, tuple(leaf.shape), str(leaf.dtype)))
        elif leaf is not None or index == 0:
            return None
    return tuple(parts), registry.rules_key()
