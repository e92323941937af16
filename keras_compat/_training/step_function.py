"""What an adopted model has for its `train_function` and `test_function`, and predicts with."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import tensorflow as tf

from keras_compat import _keras, _lowerings
from keras_compat._keras import Model
from keras_compat._support.jit_choice import sees_an_accelerator
from keras_compat._support.marker import adoption_of
from keras_compat._training.compiling.cache import Plans
from keras_compat._training.compiling.executables import traced
from keras_compat._training.compiling.plan import Plan, Policy
from keras_compat._training.compiling.traced_step import TracedStep
from keras_compat._training.feeding.arrays import ArrayCursor
from keras_compat._training.feeding.cursor import Cursor
from keras_compat._training.feeding.streams import StreamCursor
from keras_compat._training.frozen_prefix import FrozenPrefix, Prefixes


class StepRunner:
    """Runs `function`, a tf.function of one batch as `arguments` wraps it, in the chosen form."""

    def __init__(
        self, model: Model, function: Any, arguments: Callable[[Any], Any], is_inference: bool
    ) -> None:
        self.function, self._arguments = function, arguments
        policy = Policy(is_inference, bool(model.jit_compile), _veto(model))
        self._plans = Plans(function, arguments, policy)
        self._commonest: Plan | None = None

    @classmethod
    def for_predicting(cls, model: Model) -> Self:
        """Keras's own function does the tracing, since `predict_on_batch` shares its traces."""
        return cls(model, model.predict_function, lambda batch: [batch], is_inference=True)

    def advance(self, cursor: Cursor, most: int | None) -> Any:
        """Runs up to `most` steps or, for None, as many as fit in a moment."""
        plan = self._plans.find(cursor.upcoming)
        if plan is None:
            return self.function(self._arguments(next(cursor)))
        return self._run(plan, cursor, most)

    def _run(self, plan: Plan, cursor: Cursor, most: int | None) -> Any:
        if (
            not self._commonest
            or cursor.planned_steps
            or plan.steps_run > self._commonest.steps_run
        ):
            self._commonest = plan
        return plan.run(cursor, most)

    def describe(self) -> str | None:
        """The choice for the commonest shape of batch, then the form that each layer took."""
        if (plan := self._commonest) is None:
            return None
        calls = "many steps a call" if plan.has_looped else "one step a call"
        return f"{plan.choice}; {calls}{_forms(plan.step)}"


class StepFunction(StepRunner):
    """Like Keras's function, it runs `steps_per_execution` steps on an iterator's batches."""

    def __init__(self, model: Model, step: Callable[[Any], Any]) -> None:
        @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
        def one_step(batch: Any) -> Any:
            return model.distribute_strategy.run(step, args=(batch,))

        function = traced(one_step, reduce_retracing=True, jit_compile=model.jit_compile)
        super().__init__(model, function, _as_is, is_inference=False)
        self._model, self._step = model, step
        self._prefix: FrozenPrefix | None = None
        self._rest: StepRunner | None = None
        self._has_run_whole = False

    def __call__(self, batches: Iterator[Any]) -> Any:
        stride = self._model.steps_per_execution
        if isinstance(batches, ArrayCursor):
            return self._stride_over(batches, stride)
        if stride > 1 or tf.config.functions_run_eagerly() or not tf.executing_eagerly():
            return self._keras_function(batches)
        return self.advance(
            batches if isinstance(batches, StreamCursor) else StreamCursor(batches), 1
        )

    def describe(self) -> str | None:
        prefix = self._prefix
        if not (prefix and self._rest):
            return super().describe()
        steps = f"{self._rest.describe()}{_forms(prefix.step)}"
        if prefix.obstacle:
            steps = super().describe() or steps
        return f"{steps}\n  The frozen layers: {prefix}"

    def _run(self, plan: Plan, cursor: Cursor, most: int | None) -> Any:
        prefixes = adoption_of(self._model).prefixes
        prefix = (
            prefixes.find(self, plan.step, plan.rows) if isinstance(prefixes, Prefixes) else None
        )
        if prefix is not self._prefix:
            self._prefix = prefix
            self._rest = (
                StepRunner(self._model, prefix.parts.rest, _as_is, False) if prefix else None
            )
        if prefix and cursor.position == 0:
            prefix.start_pass()
        if prefix and (cursor.position == 0 or most or self._has_run_whole):
            prefix.check_weights()  # a callback, or another trace, may have written them
        if not (prefix and self._rest) or prefix.obstacle:
            return super()._run(plan, cursor, most)

        planned, batch = cursor.planned_steps, next(cursor)
        leaves = [leaf for leaf in tf.nest.flatten(batch) if leaf is not None]
        features = prefix.features(plan.step, leaves)
        self._has_run_whole = features is None
        if features is None:
            return super()._run(plan, StreamCursor(iter([batch]), planned), 1)
        rest = (*(leaves[place] for place in prefix.parts.rest_takes), *features)
        return self._rest.advance(StreamCursor(iter([rest]), planned), 1)

    def _stride_over(self, cursor: ArrayCursor, stride: int) -> Any:
        arrays, end = cursor.arrays, cursor.position + stride
        if stride > 1 and cursor.position == 0 and arrays.rows % arrays.batch_size:
            # Keras then makes one trace for the full batches and the short one.
            self.function.get_concrete_function(arrays.spec_of(None))
        logs = self.advance(cursor, stride)
        while cursor.position < end and cursor.has_more:
            logs = self.advance(cursor, end - cursor.position)
        return logs

    @cached_property
    def _keras_function(self) -> Any:
        return _keras.function_over_iterator(self._model, self._step)


def _forms(step: TracedStep) -> str:
    return "".join(f"\n  {name}: {form}" for name, form in _lowerings.forms_in(step.graph).items())


def _as_is(batch: Any) -> Any:
    return batch


def _veto(model: Model) -> str | None:
    if adoption_of(model).chose_jit:
        return "jit_compile is False"
    if not _keras.model_supports_jit(model):
        return "a layer does not support it, or op determinism is on"
    if sees_an_accelerator():
        return "on an accelerator Keras decides"
    return None
