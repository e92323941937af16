"""How one shape of batch runs: the form that was chosen for it, and how many steps a call takes."""

import time
from typing import Any

import tensorflow as tf

from keras_compat._training.compiling import executables
from keras_compat._training.compiling.choice import Choice, Demand, Form, choose
from keras_compat._training.compiling.executables import Declined, Executable, GraphExecutable
from keras_compat._training.compiling.traced_step import TracedStep
from keras_compat._training.feeding.cursor import Cursor, Span

# Python regains control this often, so that Ctrl-C and `stop_training` act promptly.
_SECONDS_A_CALL = 0.1
# A call into XLA allocates its scratch memory afresh and copies the weights, so slow steps get
# longer, to share that cost.
_FEWEST_STEPS_A_CALL, _MOST_SECONDS_A_CALL = 8, 3.0
_MOST_COMPILED_SHAPES = 16


class Policy:
    """What all the plans of one of a model's functions share."""

    def __init__(self, is_inference: bool, is_forced: bool, veto: str | None) -> None:
        self.is_inference, self.is_forced, self.veto = is_inference, is_forced, veto
        self.compiled_shapes = 0


class Plan:
    def __init__(self, step: TracedStep, graph: GraphExecutable, spec: Any, policy: Policy) -> None:
        self.step, self._graph, self._spec, self._policy = step, graph, spec, policy
        self.rows = next((x.shape[0] for x in tf.nest.flatten(spec) if x and x.shape.rank), 1)
        self._seconds = step.seconds(self.rows)
        self._compiled: Executable | None = None
        self._setback: str | None = None
        self._steps_a_call = 1
        self.steps_run = 0
        self.has_looped = False
        self.choice = self._choose(0)

    @property
    def is_worth_keeping(self) -> bool:
        return bool(self._compiled or self._setback)

    def run(self, cursor: Cursor, most: int | None) -> Any:
        """Runs up to `most` steps or, for None, as many as fit in a moment."""
        executable = self._executable(cursor.planned_steps)
        first = cursor.position
        span = None
        if executable.can_loop:
            span = cursor.take_span(most or self._steps_a_call, is_watched=most is not None)
        self.has_looped = span is not None and most != 1
        outputs = self._loop(executable, span) if span else self._once(executable, next(cursor))
        self.steps_run += cursor.position - first
        return outputs

    def _once(self, executable: Executable, batch: Any) -> Any:
        try:
            return executable.once(batch)
        except Declined as declined:
            reason = str(declined)
        # The graph does the work. If it raises TensorFlow's own error, XLA was not at fault.
        outputs = self._graph.once(batch)
        self._give_up(reason)
        return outputs

    def _loop(self, executable: Executable, span: Span) -> Any:
        started = time.perf_counter()
        try:
            outputs = executable.loop(span, self.rows)
        except Declined as declined:
            reason, rest = str(declined), span._replace(first=span.first + declined.position)
        else:
            # How the steps are grouped changes no number, so the clock may decide it.
            self._set_pace((span.end - span.first) / max(time.perf_counter() - started, 1e-6))
            return outputs
        outputs = self._graph.loop(rest, self.rows)
        self._give_up(reason)
        return outputs

    def _set_pace(self, rate: float) -> None:
        is_xla = self.choice.form is Form.XLA
        slow = min(rate * _MOST_SECONDS_A_CALL, _FEWEST_STEPS_A_CALL) if is_xla else 0
        fitting = int(max(rate * _SECONDS_A_CALL, slow))
        self._steps_a_call = max(1, min(fitting, 8 * self._steps_a_call))

    def _executable(self, planned_steps: int) -> Executable:
        choice = self.choice = self._choose(planned_steps)  # threads that predict choose their own
        if choice.form not in (Form.XLA, Form.ISLANDS):
            return self._graph
        if self._compiled is None:
            self._policy.compiled_shapes += 1
            try:
                self._compiled = self._compile(choice.form)
            except Declined as declined:
                self._give_up(str(declined))
        return self._compiled or self._graph

    def _compile(self, form: Form) -> Executable:
        is_inference = self._policy.is_inference
        if form is Form.ISLANDS:
            return executables.with_islands(self.step, self._spec, is_inference)
        return executables.XlaExecutable(self.step, self._graph, self._spec, is_inference)

    def _give_up(self, reason: str) -> None:
        self._setback, self._compiled = reason, None
        self.choice = self._choose(0)

    def _choose(self, planned_steps: int) -> Choice:
        policy = self._policy
        veto = policy.veto or self._setback
        if not (veto or self._compiled) and policy.compiled_shapes >= _MOST_COMPILED_SHAPES:
            veto = f"{_MOST_COMPILED_SHAPES} other shapes of batch are compiled already"
        # Inference goes by this call alone, so that the same call always gives the same bits.
        steps = planned_steps if policy.is_inference else max(planned_steps, self.steps_run)
        demand = Demand(steps, self._seconds, policy.is_inference, policy.is_forced, veto)
        return choose(self.step, demand)
