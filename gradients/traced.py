"""The tape inside tf.function: the graph is the record, and the tape marks which part counts."""

import contextlib
import functools
import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import tensorflow as tf

from gradients import _tf, graphs, registry, traces
from gradients._tf import Graph, Op, Tensor

_recording: "weakref.WeakKeyDictionary[Graph, int]" = weakref.WeakKeyDictionary()


def count_recording(graph: Graph) -> int:
    return _recording.get(graph, 0)


class TracedRecorder:
    def __init__(self, persistent: bool, watch_accessed_variables: bool) -> None:
        self.recording = False
        self._persistent = persistent
        self._graph = _tf.current_graph()
        self._spans: list[range] = []  # of positions in the graph's list of ops
        self._watched: dict[Any, int] = {}  # tensor reference → position from which it is watched
        self._variables: dict[int, Any] = {}
        self._watches_variables = watch_accessed_variables
        self._watcher: Any = None
        self._spent = False

    def start(self) -> None:
        self.recording = True
        _recording[self._graph] = count_recording(self._graph) + 1
        self._spans.append(range(self._graph.num_operations(), sys.maxsize))
        if self._watches_variables:
            self._watcher = _tf.VariableWatcher().__enter__()

    def stop(self) -> None:
        self.recording = False
        _recording[self._graph] -= 1
        self._spans[-1] = range(self._spans[-1].start, self._graph.num_operations())
        if self._watcher:
            self._collect_variables()
            self._watcher.__exit__(None, None, None)
            self._watcher = None

    def watch(self, value: Any) -> None:
        for item in _tf.tensors_and_variables(value):
            if hasattr(item, "handle"):
                self._variables[id(item)] = item
            else:
                self._watched.setdefault(self._inside(item).ref(), self._graph.num_operations())

    def watched_variables(self) -> tuple[Any, ...]:
        self._collect_variables()
        return tuple(self._variables.values())

    def gradient(self, target: Any, sources: Any, seeds: Any, unconnected: Any) -> Any:
        with self._one_backward_pass():
            return self._gradient(target, sources, seeds, unconnected)

    def jacobian(self, target: Tensor, sources: Any, unconnected: Any, **loop: Any) -> Any:
        flat_sources = tf.nest.flatten(sources)
        size = tf.size(target)

        def row(index: Tensor) -> Any:
            seed = tf.reshape(tf.one_hot(index, size, dtype=target.dtype), tf.shape(target))
            return self._gradient(target, flat_sources, seed, unconnected)

        with self._one_backward_pass():
            stacked = _stack_rows(row, size, flat_sources, **loop)
        results = []
        for source, rows in zip(flat_sources, stacked, strict=True):
            if rows is not None:
                rows = tf.reshape(rows, tf.concat([tf.shape(target), tf.shape(source)], 0))
                rows.set_shape(target.shape.concatenate(source.shape))
            results.append(rows)
        return tf.nest.pack_sequence_as(sources, results)

    def batch_jacobian(self, target: Tensor, source: Tensor, unconnected: Any, **loop: Any) -> Any:
        ranks = [t.shape.rank for t in (target, source)]
        if any(rank is not None and rank < 2 for rank in ranks) or not (
            target.shape[:1].is_compatible_with(source.shape[:1])
        ):
            raise ValueError(
                "Expected a target and a source of rank 2 or more with equal first dimensions. "
                f"Received shapes {target.shape} and {source.shape}."
            )
        shape = tf.shape(target)
        size = tf.reduce_prod(shape[1:])

        def column(index: Tensor) -> Any:
            seed = tf.reshape(tf.one_hot(index, size, dtype=target.dtype), shape[1:])
            return self._gradient(target, [source], tf.broadcast_to(seed, shape), "zero")

        with self._one_backward_pass():
            (columns,) = _stack_rows(column, size, [source], **loop)
        by_example = tf.transpose(tf.reshape(columns, [size, shape[0], -1]), [1, 0, 2])
        result = tf.reshape(by_example, tf.concat([shape, tf.shape(source)[1:]], 0))
        result.set_shape(target.shape.concatenate(source.shape[1:]))
        return result

    @contextlib.contextmanager
    def _one_backward_pass(self) -> Iterator[None]:
        if self._spent:
            raise RuntimeError(
                "This tape has computed its gradients. To ask again, make it with persistent=True."
            )
        if self.recording and not self._persistent:
            self.stop()
        traces.depend_on_rules()
        yield
        self._spent = not self._persistent

    def _gradient(self, target: Any, sources: Any, seeds: Any, unconnected: Any) -> Any:
        if target is None:
            raise TypeError("Expected a tensor, or a structure of them, as target. Received None.")
        fill_zeros = tf.UnconnectedGradients(unconnected) is tf.UnconnectedGradients.ZERO
        handles = [_tf.handle_or_self(source) for source in tf.nest.flatten(sources)]
        xs = [self._inside(x) for x in _tf.flatten_composites(handles)]
        ys = _tf.flatten_composites([_tf.handle_or_self(y) for y in tf.nest.flatten(target)])
        seeds = [None] * len(ys) if seeds is None else tf.nest.flatten(seeds)
        seeds = _tf.flatten_composites(seeds)
        if len(seeds) != len(ys):
            raise ValueError(f"Expected {len(ys)} output gradient(s). Received {len(seeds)}.")
        pairs = [
            (self._inside(y), _ones_like(y) if seed is None else tf.convert_to_tensor(seed))
            for y, seed in zip(ys, seeds, strict=True)
            if _tf.is_differentiable(y)
        ]
        grads = self._backward(pairs, xs)
        if fill_zeros:
            grads = [_tf.zeros_like(x) if g is None else g for x, g in zip(xs, grads, strict=True)]
        return tf.nest.pack_sequence_as(sources, _tf.restore_composites(handles, grads))

    def _backward(self, pairs: list[tuple[Tensor, Tensor]], xs: list[Tensor]) -> list[Any]:
        recorded, on_tape = self._recorded_ops()
        sources = [x for x in xs if x.ref() in on_tape]
        if not pairs or not sources:
            return [None] * len(xs)
        wanted = _downstream(sources, recorded)

        def rule(op: Op, *grads: Any) -> Any:
            if op not in recorded:
                return registry.not_differentiable(op)
            # A loop's accumulators start empty, yet second derivatives flow through them.
            op.skip_input_indices = [
                index
                for index, tensor in enumerate(op.inputs)
                if tensor.ref() not in wanted and tensor.op.type != "EmptyTensorList"
            ]
            try:
                return graphs.differentiate(op, *grads)
            finally:
                del op.skip_input_indices

        targets, seeds = zip(*pairs, strict=True)
        with graphs.in_charge_of(self._graph, rule):
            grads = _tf.graph_gradients(self._graph, list(targets), sources, list(seeds))
        _bar_stock_tapes(recorded, grads)
        by_source = {x.ref(): grad for x, grad in zip(sources, grads, strict=True)}
        return [by_source.get(x.ref()) for x in xs]

    def _recorded_ops(self) -> tuple[dict[Op, None], set[Any]]:
        """The ops that ran while recording on something watched, in order, and their tensors."""
        since = dict(self._watched)
        since.update((self._inside(v.handle).ref(), 0) for v in self.watched_variables())
        ops = self._graph.get_operations()
        recorded: dict[Op, None] = {}
        for span in self._spans:
            for position in span[: max(len(ops) - span.start, 0)]:
                op = ops[position]
                if any(since.get(t.ref(), sys.maxsize) <= position for t in op.inputs):
                    recorded[op] = None
                    since.update((t.ref(), 0) for t in op.outputs)
        return recorded, set(since)

    def _inside(self, tensor: Tensor) -> Tensor:
        """The stand-in that this graph uses for a tensor from outside it."""
        if not tf.is_tensor(tensor):
            raise TypeError(f"Expected a tensor or a variable. Received: {tensor!r}")
        if tf.is_symbolic_tensor(tensor) and tensor.graph is self._graph:
            return tensor
        with self._graph.as_default():
            return self._graph.capture(tensor)

    def _collect_variables(self) -> None:
        if self._watcher:
            self._variables.update((id(v), v) for v in self._watcher.watched_variables())


def _downstream(sources: Sequence[Tensor], recorded: dict[Op, None]) -> set[Any]:
    reached = {source.ref() for source in sources}
    for op in recorded:
        if any(t.ref() in reached for t in op.inputs):
            reached.update(t.ref() for t in op.outputs)
    return reached


def _bar_stock_tapes(recorded: dict[Op, None], grads: Sequence[Any]) -> None:
    """Both tapes would add outputs to the same op, and neither would see the other's.

    A tape from outside this function hears of its ops too, but never walks them. So the refusal
    is an entry on the tape, and not a test of who is recording.
    """
    for op in recorded:
        if op.type in graphs.CONTAINERS and _tf.should_record(list(op.outputs)):
            refuse = functools.partial(_refuse, op.name)
            results = [g for g in tf.nest.flatten(grads, expand_composites=True) if g is not None]
            _tf.record_operation(op.type, [*op.outputs, *results], list(op.inputs), refuse)


def _refuse(name: str, *grads: Tensor) -> NoReturn:
    raise RuntimeError(
        f"{name}, a nested function, loop or branch, was recorded by both a tf.GradientTape and "
        "a gradients.GradientTape in one tf.function. Use gradients.GradientTape for both."
    )


def _ones_like(tensor: Tensor) -> Tensor:
    if tensor.dtype == tf.resource:
        return _tf.zeros_like(tensor) + 1
    return tf.ones_like(tensor)


def _stack_rows(
    row: Any,
    count: Tensor,
    sources: Sequence[Any],
    parallel_iterations: int | None,
    experimental_use_pfor: bool,
) -> list[Any]:
    """`row(i)` for each i, stacked. A source without a gradient stays None."""
    connected: list[bool] = []

    def dense_row(index: Tensor) -> list[Tensor]:
        grads = row(index)
        connected[:] = [grad is not None for grad in grads]
        return [
            tf.zeros_like(source) if grad is None else tf.convert_to_tensor(grad)
            for source, grad in zip(sources, grads, strict=True)
        ]

    if experimental_use_pfor:
        stacked = tf.vectorized_map(dense_row, tf.range(count))
    else:
        stacked = tf.map_fn(
            tf.autograph.experimental.do_not_convert(dense_row),
            tf.range(count),
            fn_output_signature=[tf.as_dtype(source.dtype) for source in sources],
            parallel_iterations=parallel_iterations,
        )
    return [rows if flag else None for rows, flag in zip(stacked, connected, strict=True)]
