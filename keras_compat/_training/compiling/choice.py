"""The choice of a step's form. No clock enters it, so it comes out the same in every run."""

from dataclasses import dataclass
from enum import Enum

from keras_compat._training.compiling.traced_step import TracedStep

_KERAS_OVERHEAD_SECONDS = 1e-3
_COMPILE_SECONDS, _COMPILE_SECONDS_AN_OP = 0.4, 2e-3
_HEAVY_STEP_SECONDS = 5e-3


class Form(Enum):
    GRAPH = "no XLA"
    ISLANDS = "XLA for single layers"
    XLA = "XLA"
    AS_ASKED = "XLA, as jit_compile asks"


@dataclass(frozen=True)
class Choice:
    form: Form
    reason: str | None = None

    def __str__(self) -> str:
        return self.form.value + (f", since {self.reason}" if self.reason else "")


@dataclass(frozen=True)
class Demand:
    """What is asked of a step, for one shape of batch.

    Attributes:
        steps: How many batches of that shape are planned or have run.
        seconds: The step's estimate for one of them.
        is_inference: Whether the results are predictions.
        is_forced: Whether Keras compiled the step itself, for `jit_compile`.
        veto: Why it must not be compiled, whatever it holds.
    """

    steps: int
    seconds: float
    is_inference: bool = False
    is_forced: bool = False
    veto: str | None = None


def choose(step: TracedStep, demand: Demand) -> Choice:
    if demand.is_forced:
        return Choice(Form.AS_ASKED)
    if demand.veto:
        return Choice(Form.GRAPH, demand.veto)
    if demand.is_inference and demand.seconds <= _HEAVY_STEP_SECONDS:
        return Choice(Form.GRAPH, "a step is too light to gain")
    if step.objection and not step.has_islands:
        return Choice(Form.GRAPH, step.objection)
    # From this many steps, Keras would need twice as long as compiling takes.
    compiling = _COMPILE_SECONDS + _COMPILE_SECONDS_AN_OP * step.size
    enough = round(2 * compiling / (_KERAS_OVERHEAD_SECONDS + demand.seconds))
    if demand.steps < enough:
        return Choice(Form.GRAPH, f"compiling pays only from {enough} steps")
    if step.objection:
        return Choice(Form.ISLANDS, step.objection)
    return Choice(Form.XLA, "the run repays compiling")
