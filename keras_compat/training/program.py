"""A model's step for one shape of batch, and the choice of the form that runs it."""

import time
from functools import cached_property
from typing import Any

import keras
import tensorflow as tf

from gradients import registry
from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat.lowerings import islands
from keras_compat.training.arrays import Cursor
from keras_compat.training.forms import GraphForm, Step, XlaForm, traced
from keras_compat.training.survey import survey

Form = GraphForm | XlaForm

# Python regains control this often, so that Ctrl-C and `stop_training` act promptly.
_SECONDS_A_CALL = 0.1
# A call allocates its scratch memory afresh, so slow steps get longer, to share that cost.
_FEWEST_STEPS_A_CALL, _MOST_SECONDS_A_CALL = 8, 0.6

# Estimates, never timings: the choice of XLA must come out the same in every run.
_KERAS_OVERHEAD_SECONDS = 1e-3
_COMPILE_SECONDS, _COMPILE_SECONDS_AN_OP = 0.4, 2e-3
_HEAVY_STEP_SECONDS = 5e-3


class Program:
    """`function` is `step` as a tf.function. With `collects`, every step's result counts."""

    def __init__(self, model: Model, step: Step, function: Any, batch: Any, collects: bool) -> None:
        self.steps_run = 0
        self._step, self._collects = step, collects
        self._spec = keras.tree.map_structure(_spec_of, batch)
        self._plain = GraphForm(function.get_concrete_function(batch), self._spec, collects)
        self._survey = survey(self._plain.step, keras.tree.flatten(batch)[0].shape[0])
        self._is_forced = bool(model.jit_compile)
        self._against_any_xla = _against_xla(model)
        self._against_whole_xla = self._survey.against_xla
        self._form: Form = self._plain
        self._steps_a_call = 1
        self._looped = False

    @property
    def trace_kind(self) -> tuple[bool, bool]:
        """Whether the form in use was traced under XLA, and whether with islands."""
        is_whole = isinstance(self._form, XlaForm)
        return is_whole or self._is_forced, not is_whole and self._form is not self._plain

    def describe(self) -> str:
        calls = "many steps a call" if self._looped else "one step a call"
        if self._is_forced:
            return f"XLA, as jit_compile asks; {calls}"
        if isinstance(self._form, XlaForm):
            return f"XLA, since the run repays compiling; {calls}"
        if self._form is not self._plain:
            return f"XLA for single layers, since {self._against_whole_xla}; {calls}"
        too_short = f"compiling pays only from {self._break_even} steps"
        if self._collects and self._survey.seconds <= _HEAVY_STEP_SECONDS:
            too_short = "a step is too light to gain"
        against = self._against_any_xla or (not self._survey.is_spatial and self._against_whole_xla)
        return f"no XLA, since {against or too_short}; {calls}"

    def run_batch(self, batch: Any, planned_steps: int = 0) -> Any:
        form = self._choose(planned_steps)
        self._looped = False
        self.steps_run += 1
        return self._run(form, "once", batch)

    def run_batches(self, cursor: Cursor, count: int | None) -> Any:
        """Run `count` full batches or, for None, as many as fit in a moment."""
        form = self._choose(cursor.planned_steps)
        if not form.can_loop or cursor.arrays.comes_in_single_batches:
            return self.run_batch(next(cursor), cursor.planned_steps)
        count, arguments = cursor.take_batches(count or self._steps_a_call)
        started = time.perf_counter()
        outputs = self._run(form, "loop", *arguments)
        # How the steps are grouped changes no number, so the clock may decide it.
        rate = count / max(time.perf_counter() - started, 1e-6)
        fitting = max(
            rate * _SECONDS_A_CALL, min(rate * _MOST_SECONDS_A_CALL, _FEWEST_STEPS_A_CALL)
        )
        self._steps_a_call = max(1, min(int(fitting), 8 * self._steps_a_call))
        self._looped = cursor.may_run_ahead or count > 1
        self.steps_run += count
        return outputs

    def _run(self, form: Form, way: str, *arguments: Any) -> Any:
        if not isinstance(form, XlaForm):
            return getattr(form, way)(*arguments)
        try:
            outputs, in_range = getattr(form, way)(*arguments)
            if in_range:
                return outputs
        except (tf.errors.OpError, ValueError, TypeError, NotImplementedError) as error:
            cause = str(getattr(error, "message", error)).strip().partition("\n")[0]
            self._against_any_xla = f"the step did not compile ({cause})"
            self._form = self._plain
        # XLA changed nothing. The graph does the work, or raises TensorFlow's own error.
        return getattr(self._plain, way)(*arguments)

    @cached_property
    def _break_even(self) -> int:
        """From this many steps, Keras would need twice as long as compiling takes."""
        compiling = _COMPILE_SECONDS + _COMPILE_SECONDS_AN_OP * self._survey.ops
        return round(2 * compiling / (_KERAS_OVERHEAD_SECONDS + self._survey.seconds))

    def _choose(self, planned_steps: int) -> Form:
        # Inference goes by this call alone, so that the same call always gives the same bits.
        steps = planned_steps if self._collects else max(planned_steps, self.steps_run)
        gains = not self._collects or self._survey.seconds > _HEAVY_STEP_SECONDS
        form: Form = self._plain
        if gains and steps >= self._break_even and not (self._is_forced or self._against_any_xla):
            if not self._against_whole_xla:
                form = self._whole
            elif self._survey.is_spatial and islands.can_compile():
                form = self._with_islands
        self._form = form  # only for `describe`: threads that predict may each choose their own
        return form

    @cached_property
    def _whole(self) -> XlaForm:
        return XlaForm(self._step, self._plain)

    @cached_property
    def _with_islands(self) -> GraphForm:
        with islands.allowed():
            step = traced(self._step).get_concrete_function(self._spec)
        return GraphForm(step, self._spec, self._collects)


def _spec_of(leaf: Any) -> Any:
    return None if leaf is None else tf.TensorSpec(leaf.shape, leaf.dtype)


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
