"""A step as a TensorFlow graph and as an XLA program, each run once or in a loop over arrays."""

import functools
from collections.abc import Callable
from typing import Any, Protocol

import tensorflow as tf

from gradients import _tf
from gradients._tf import Tensor
from keras_compat._training.compiling import guards, rewrites
from keras_compat._training.compiling.replay import Replay
from keras_compat._training.compiling.rewrites import islands
from keras_compat._training.compiling.traced_step import TracedStep
from keras_compat._training.feeding.arrays import take_rows
from keras_compat._training.feeding.cursor import Span

# XLA compiles a loop again for each length of the arrays. Past this many, steps run singly.
_MOST_COMPILED_LOOPS = 3
_FAILED_GUARD = "a batch held a value that XLA would treat differently"


class Executable(Protocol):
    can_loop: bool

    def once(self, batch: Any) -> Any: ...

    def loop(self, span: Span, rows: int) -> Any:
        """The last step's results or, in inference, all of them joined. A batch has `rows`."""


class Declined(Exception):
    """XLA cannot run a batch as the graph would, and has left it and the later ones undone."""

    def __init__(self, reason: str, position: int = 0) -> None:
        super().__init__(reason)
        self.position = position


def traced(function: Callable[..., Any], **options: Any) -> Any:
    # TensorFlow counts the traces of all functions that share their code, and warns of many.
    # A partial has no code, so each model's are counted apart.
    return tf.function(functools.partial(function), autograph=False, **options)


class GraphExecutable:
    """Serves every batch that `spec` fits, so there are no more of these than traces."""

    def __init__(self, step: TracedStep, spec: Any, is_inference: bool) -> None:
        self.once, self._spec, self._joins = step, spec, is_inference
        self._outputs = step.function.structured_outputs
        self._loops: dict[bool, _tf.ConcreteFunction] = {}
        self.can_loop = all(
            leaf is not None and leaf.shape.rank for leaf in tf.nest.flatten(spec)
        ) and all(
            isinstance(y, tf.Tensor)
            and (y.shape[1:] if is_inference else y.shape).is_fully_defined()
            and (y.shape.rank > 0 or not is_inference)
            for y in tf.nest.flatten(self._outputs)
        )

    def loop(self, span: Span, rows: int) -> Any:
        is_shuffled = span.order is not None
        if is_shuffled not in self._loops:
            data = tf.nest.map_structure(
                lambda spec: tf.TensorSpec([None, *spec.shape[1:]], spec.dtype), self._spec
            )
            order = tf.TensorSpec([None], tf.int64) if is_shuffled else None
            run = functools.partial(self.repeat, lambda batch: (self.once(batch), True), self._spec)
            bounds = tf.TensorSpec([3], tf.int32)
            self._loops[is_shuffled] = traced(run).get_concrete_function(data, order, bounds)
        return self._loops[is_shuffled](*_arguments(span, rows))[0]

    def repeat(
        self,
        step: Callable[[Any], tuple[Any, Tensor]],
        spec: Any,
        data: Any,
        order: Tensor | None,
        bounds: Tensor,
    ) -> tuple[Any, Tensor, Tensor]:
        """Runs until the end, or until a step's guards fail. Says which, and where it stopped."""
        first, end = bounds[0], bounds[1]
        rows = tf.nest.flatten(spec)[0].shape[0] or tf.cast(bounds[2], tf.int64)
        expected = tf.nest.flatten(self._outputs)

        def body(index: Tensor, results: list[Any], _: Tensor) -> tuple[Any, ...]:
            batch = take_rows(data, order, tf.cast(index, tf.int64) * rows, rows)
            tf.nest.map_structure(lambda x, like: x.set_shape(like.shape), batch, spec)
            outputs, holds = step(batch)
            pairs = zip(tf.nest.flatten(outputs), expected, strict=True)
            latest = [tf.ensure_shape(y, like.shape) for y, like in pairs]
            if self._joins:
                latest = [it.write(index - first, y) for it, y in zip(results, latest, strict=True)]
            return index + 1, latest, tf.convert_to_tensor(holds)

        empty = [
            tf.TensorArray(y.dtype, end - first, element_shape=y.shape, infer_shape=False)
            if self._joins
            else tf.zeros(y.shape, y.dtype)
            for y in expected
        ]
        reached, results, holds = tf.while_loop(
            lambda index, _, holds: (index < end) & holds,
            body,
            (first, empty, tf.constant(True)),
            parallel_iterations=1,
        )
        if self._joins:
            results = [kept.concat() for kept in results]
        return tf.nest.pack_sequence_as(self._outputs, results), holds, reached


def with_islands(step: TracedStep, spec: Any, is_inference: bool) -> GraphExecutable:
    def run(batch: Any) -> Any:
        return Replay(rewrites.ISLANDS).of_function(step.function, batch)

    try:
        islands.check_compiler()
    except tf.errors.OpError as error:
        raise _did_not_compile(error) from error
    function = traced(run).get_concrete_function(spec)
    return GraphExecutable(TracedStep(function, lambda batch: batch), spec, is_inference)


class XlaExecutable:
    """Serves one shape of batch. A call either runs whole or raises `Declined`."""

    def __init__(
        self, step: TracedStep, graph: GraphExecutable, spec: Any, is_inference: bool
    ) -> None:
        self._step = step
        self._variables = guards.written_variables(step.graph)
        self._must_rehearse = step.has_inner_flow
        self._once = self._compiled(self._guarded)
        self._loop = self._compiled(functools.partial(graph.repeat, self._guarded, spec))
        self._looped_over: set[tuple[int, int | None]] = set()
        self.can_loop = graph.can_loop and not is_inference  # XLA fixes the size of a result

    def once(self, batch: Any) -> Any:
        self._rehearse(lambda: batch)
        outputs, holds = self._run(self._once, batch)
        if not holds:
            raise Declined(_FAILED_GUARD)
        return outputs

    def loop(self, span: Span, rows: int) -> Any:
        self._rehearse(lambda: _batch(span, span.first, rows))
        places = None if span.order is None else len(span.order)
        kind = (tf.nest.flatten(span.data)[0].shape[0], places)
        if kind not in self._looped_over and len(self._looped_over) >= _MOST_COMPILED_LOOPS:
            return self._singly(span, rows)
        self._looped_over.add(kind)
        outputs, holds, reached = self._run(self._loop, *_arguments(span, rows))
        if holds:
            return outputs
        # All of it was undone. The good steps stay XLA's, however the clock grouped them.
        good = span._replace(end=int(reached) - 1)
        self._run(self._loop, *_arguments(good, rows))
        raise Declined(_FAILED_GUARD, good.end - span.first)

    def _singly(self, span: Span, rows: int) -> Any:
        for index in range(span.first, span.end):
            try:
                outputs = self.once(_batch(span, index, rows))
            except Declined as declined:
                declined.position = index - span.first
                raise
        return outputs

    def _rehearse(self, batch: Callable[[], Any]) -> None:
        """In a loop or a branch, an error that no value decides shows only in the graph."""
        if self._must_rehearse:
            before = guards.read(self._variables)
            try:
                self._step(batch())
            except tf.errors.OpError as error:
                raise Declined("the graph refused a batch") from error
            finally:
                guards.assign(self._variables, before)
            self._must_rehearse = False

    def _guarded(self, batch: Any) -> tuple[Any, Tensor]:
        graph = _tf.current_graph()
        first = graph.num_operations()
        replay = Replay(rewrites.FOR_XLA | rewrites.INLINING)
        outputs = replay.of_function(self._step.function, batch)
        return outputs, guards.all_hold(graph.get_operations()[first:])

    def _compiled(self, run: Callable[..., tuple[Any, ...]]) -> Any:
        def all_or_nothing(*arguments: Any) -> tuple[Any, ...]:
            before = guards.read(self._variables)
            results = run(*arguments)
            pairs = zip(guards.read(self._variables), before, strict=True)
            guards.assign(self._variables, [tf.where(results[1], *pair) for pair in pairs])
            return results

        return traced(all_or_nothing, jit_compile=True)

    @staticmethod
    def _run(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (tf.errors.OpError, ValueError, TypeError) as error:
            raise _did_not_compile(error) from error


def _did_not_compile(error: Exception) -> Declined:
    cause = str(getattr(error, "message", error)).strip().partition("\n")[0]
    return Declined(f"the step did not compile ({cause})")


def _arguments(span: Span, rows: int) -> tuple[Any, Tensor | None, Tensor]:
    return span.data, span.order, tf.constant([span.first, span.end, rows])


def _batch(span: Span, index: int, rows: int) -> Any:
    return take_rows(span.data, span.order, index * rows, rows)
