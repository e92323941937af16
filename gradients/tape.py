"""tf.GradientTape's interface, differentiating through the registry."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Self

import tensorflow as tf

from gradients.eager import EagerRecorder
from gradients.traced import TracedRecorder

_NONE = tf.UnconnectedGradients.NONE
_passes: ContextVar[list["GradientTape"] | None] = ContextVar("backward_passes", default=None)

# Autograph would rewrite the whole backward pass, and with it the users' rules and their errors.
_plain_python: Any = tf.autograph.experimental.do_not_convert


class GradientTape:
    """Records ops, in eager code or inside tf.function, and differentiates them."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._options = (persistent, watch_accessed_variables)
        self._recorder: EagerRecorder | TracedRecorder | None = None

    def __enter__(self) -> Self:
        if self._recorder is None:
            kind = EagerRecorder if tf.executing_eagerly() else TracedRecorder
            self._recorder = kind(*self._options)
        if self._recorder.recording:
            raise ValueError("This tape is recording already, and cannot be entered again.")
        self._recorder.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._recorder and self._recorder.recording:
            self._recorder.stop()

    def watch(self, tensor: Any) -> None:
        """Record what is computed from this tensor, variable or structure of them."""
        self._entered().watch(tensor)

    def watched_variables(self) -> tuple[Any, ...]:
        return self._recorder.watched_variables() if self._recorder else ()

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        recorder = self._recording()
        recorder.stop()
        try:
            yield
        finally:
            recorder.start()

    def reset(self) -> None:
        """Forget what has been recorded and watched, and go on recording."""
        self._recording().stop()
        self._recorder = None
        self.__enter__()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = _NONE,
    ) -> Any:
        """The gradient of the sum of `target`, in the structure of `sources`."""
        return self._for_backward_pass().gradient(
            target, sources, output_gradients, unconnected_gradients
        )

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: Any = _NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The derivative of each element of `target` by each element of each source."""
        return self._for_backward_pass().jacobian(
            target,
            sources,
            unconnected_gradients,
            parallel_iterations=parallel_iterations,
            experimental_use_pfor=experimental_use_pfor,
        )

    def batch_jacobian(
        self,
        target: Any,
        source: Any,
        unconnected_gradients: Any = _NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """One Jacobian for each row, where rows do not depend on one another."""
        return self._for_backward_pass().batch_jacobian(
            target,
            source,
            unconnected_gradients,
            parallel_iterations=parallel_iterations,
            experimental_use_pfor=experimental_use_pfor,
        )

    def _entered(self) -> EagerRecorder | TracedRecorder:
        if self._recorder is None:
            raise RuntimeError("This tape has recorded nothing. Use it as `with tape:` first.")
        return self._recorder

    def _recording(self) -> EagerRecorder | TracedRecorder:
        if not self._entered().recording:
            raise ValueError("This tape is not recording.")
        return self._entered()

    def _for_backward_pass(self) -> EagerRecorder | TracedRecorder:
        if (passes := _passes.get()) is not None:
            passes.append(self)
        return self._entered()


for _name in ("watch", "watched_variables", "reset", "gradient", "jacobian", "batch_jacobian"):
    setattr(GradientTape, _name, _plain_python(getattr(GradientTape, _name)))


@contextlib.contextmanager
def backward_passes() -> Iterator[list[GradientTape]]:
    """Lists the tapes that are asked for gradients inside the block."""
    passes: list[GradientTape] = []
    token = _passes.set(passes)
    try:
        yield passes
    finally:
        _passes.reset(token)
