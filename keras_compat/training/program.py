"""A model's step for one shape of batch, in each form that can run it."""

import functools
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import tensorflow as tf

from gradients import registry
from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat.training import guards
from keras_compat.training.arrays import Cursor, take_rows
from keras_compat.training.survey import survey

Step = Callable[[Any], Any]

# Python regains control this often, so that Ctrl-C and `stop_training` act promptly.
_SECONDS_A_CALL = 0.05

# Estimates, never timings: the choice of XLA must come out the same in every run.
_KERAS_OVERHEAD_SECONDS = 1e-3
_COMPILE_SECONDS, _COMPILE_SECONDS_AN_OP = 0.4, 2e-3
_HEAVY_STEP_SECONDS = 5e-3


def traced(function: Callable[..., Any], **options: Any) -> Any:
    # TensorFlow counts the traces of all functions that share their code, and warns of many.
    # A partial has no code, so each model's are counted apart.
    return tf.function(functools.partial(function), autograph=False, **options)


class Program:
    """`function` is `step` as a tf.function. With `collects`, every step's result counts."""

    def __init__(self, model: Model, step: Step, function: Any, batch: Any, collects: bool) -> None:
        self._step, self._collects = step, collects
        self._graph = function.get_concrete_function(batch)
        self._batch_size = keras.tree.flatten(batch)[0].shape[0]
        self._survey = survey(self._graph, self._batch_size)
        self._forced = bool(model.jit_compile)
        self._against_xla = _against_xla(model) or self._survey.against_xla
        self._is_heavy = self._survey.seconds > _HEAVY_STEP_SECONDS
        self._steps_a_call = 1
        self.steps_run = 0
        self._uses_xla = False
        self._looped = False

    def describe(self) -> str:
        calls = "many steps a call" if self._looped else "one step a call"
        if self._forced:
            return f"XLA, as jit_compile asks; {calls}"
        if self._uses_xla:
            return f"XLA, since the run repays compiling; {calls}"
        reason = self._against_xla or f"compiling pays only from {self._break_even} steps"
        return f"no XLA, since {reason}; {calls}"

    def run_batch(self, batch: Any, planned_steps: int = 0) -> Any:
        self._choose(planned_steps)
        self._looped = False
        self.steps_run += 1
        if self._uses_xla and (result := self._try_xla(self._xla_step, batch)) is not None:
            return result[0]
        return self._graph(batch)

    def run_batches(self, cursor: Cursor, count: int | None) -> Any:
        """Run `count` full batches or, for None, as many as fit in a moment."""
        self._choose(cursor.planned_steps)
        if not self._can_loop:
            return self.run_batch(next(cursor), cursor.planned_steps)
        count = min(count or self._steps_a_call, cursor.full_batches_left)
        span = tf.constant([cursor.position, cursor.position + count])
        arguments = (cursor.arrays.data, cursor.order, span)
        started = time.perf_counter()
        result = self._try_xla(self._xla_loop, *arguments) if self._uses_xla else None
        outputs = (result or self._graph_loop(*arguments))[0]
        # How the steps are grouped changes no number, so the clock may decide it.
        fitting = count * _SECONDS_A_CALL / max(time.perf_counter() - started, 1e-6)
        self._steps_a_call = max(1, min(int(fitting), 8 * self._steps_a_call))
        self._looped = cursor.may_run_ahead or count > 1
        self.steps_run += count
        cursor.position += count
        return outputs

    @cached_property
    def _break_even(self) -> int:
        """From this many steps, Keras would need twice as long as compiling takes."""
        compiling = _COMPILE_SECONDS + _COMPILE_SECONDS_AN_OP * self._survey.ops
        return round(2 * compiling / (_KERAS_OVERHEAD_SECONDS + self._survey.seconds))

    def _choose(self, planned_steps: int) -> None:
        # Inference goes by this call alone, so that the same call always gives the same bits.
        steps = planned_steps if self._collects else max(planned_steps, self.steps_run)
        pays = steps >= self._break_even and (self._is_heavy or not self._collects)
        self._uses_xla = pays and not self._forced and not self._against_xla

    @property
    def _can_loop(self) -> bool:
        if self._is_heavy and (self._uses_xla or self._forced):
            return False  # a loop saves nothing here, and XLA's slows its body
        return self._has_fixed_results

    @cached_property
    def _has_fixed_results(self) -> bool:
        return all(
            isinstance(output, tf.Tensor)
            and output.shape.is_fully_defined()
            and (output.shape.rank > 0 or not self._collects)
            for output in tf.nest.flatten(self._graph.structured_outputs)
        )

    def _try_xla(self, function: Any, *arguments: Any) -> Any:
        """None if nothing was done. The graph then does it, or raises TensorFlow's own error."""
        try:
            result = function(*arguments)
        except (tf.errors.OpError, ValueError, TypeError, NotImplementedError) as error:
            cause = str(getattr(error, "message", error)).strip().splitlines()[0]
            self._against_xla = f"the step did not compile ({cause})"
            self._uses_xla = False
            return None
        return result if result[1] else None

    @cached_property
    def _xla_step(self) -> Any:
        return self._compiled(self._checked_step)

    @cached_property
    def _xla_loop(self) -> Any:
        return self._compiled(lambda *arguments: self._loop(self._checked_step, *arguments))

    @cached_property
    def _graph_loop(self) -> Any:
        return traced(
            lambda *arguments: self._loop(lambda b: (self._graph(b), True), *arguments),
            reduce_retracing=True,
        )

    def _checked_step(self, batch: Any) -> tuple[Any, Tensor]:
        return guards.checking_indices(self._step, batch)

    def _compiled(self, run: Callable[..., tuple[Any, Tensor]]) -> Any:
        indexes = any(op.type in guards.INDEXED_SIZE for op in self._graph.graph.get_operations())
        variables = guards.written_variables(self._graph) if indexes else []

        def all_or_nothing(*arguments: Any) -> tuple[Any, Tensor]:
            before = guards.read(variables)
            outputs, in_range = run(*arguments)
            guards.undo_unless(in_range, variables, before)
            return outputs, in_range

        return traced(all_or_nothing, jit_compile=True)

    def _loop(self, step: Step, data: Any, order: Tensor, span: Tensor) -> tuple[Any, Tensor]:
        size, first, end = self._batch_size, span[0], span[1]
        expected = tf.nest.flatten(self._graph.structured_outputs)

        def body(index: Tensor, results: list[Any], in_range: Tensor) -> tuple[Any, ...]:
            rows = tf.slice(order, [tf.cast(index, tf.int64) * size], tf.constant([size], tf.int64))
            outputs, fits = step(take_rows(data, rows))
            latest = [
                tf.ensure_shape(tf.convert_to_tensor(output), like.shape)
                for output, like in zip(tf.nest.flatten(outputs), expected, strict=True)
            ]
            if self._collects:
                latest = [kept.write(index - first, new) for kept, new in zip(results, latest)]  # noqa: B905
            return index + 1, latest, in_range & fits

        empty = [
            tf.TensorArray(like.dtype, end - first, element_shape=like.shape)
            if self._collects
            else tf.zeros(like.shape, like.dtype)
            for like in expected
        ]
        _, results, in_range = tf.while_loop(
            lambda index, *_: index < end,
            body,
            (first, empty, tf.constant(True)),
            parallel_iterations=1,
        )
        if self._collects:
            results = [kept.concat() for kept in results]
        return tf.nest.pack_sequence_as(self._graph.structured_outputs, results), in_range


def _against_xla(model: Model) -> str | None:
    if _keras.chose_jit_compile(model):
        return "jit_compile is False"
    if not _keras.model_supports_jit(model):
        return "a layer does not support it, or op determinism is on"
    if any(device.device_type != "CPU" for device in tf.config.get_visible_devices()):
        return "on an accelerator Keras decides"
    if "FusedBatchNormV3" in registry.user_rules():
        return "XLA would remove FusedBatchNormV3, which has a user's rule"
    return None
