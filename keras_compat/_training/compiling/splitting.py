"""Cuts a traced step in two: what follows from each row and frozen weights alone, and the rest."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from gradients import _tf
from gradients._tf import Op, Tensor
from keras_compat._training.compiling import admitted
from keras_compat._training.compiling.executables import traced
from keras_compat._training.compiling.replay import Replay
from keras_compat._training.compiling.traced_step import TracedStep, seconds_of

# Below either, looking rows up would cost about as much as it saves.
_LEAST_SECONDS, _LEAST_SHARE = 3e-3, 0.2
_READS = frozenset({"ReadVariableOp", "ResourceGather"})
_OPAQUE = admitted.CALLS | admitted.LOOPS | admitted.BRANCHES
_ALONG_AXES = frozenset({"Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "ArgMax", "ArgMin"})


@dataclass(frozen=True)
class Split:
    """Leaves are those of the batch, flattened.

    Attributes:
        prefix: From the leaves at `prefix_takes` to the features.
        rest: From one tuple, of the leaves at `rest_takes` and the features, to the step's results.
        weights: The handles of the variables that the prefix reads.
    """

    prefix: _tf.ConcreteFunction
    prefix_takes: list[int]
    rest: Callable[[Any], Any]
    rest_takes: list[int]
    weights: list[Tensor]


def split(step: TracedStep, rows: int, changing: Collection[int]) -> Split | None:
    """None unless the prefix is worth it. `changing` has the ids of the handles that train."""
    graph = step.graph
    captured = {inside.op: outside for outside, inside in graph.captures}
    leaves = [x for x in graph.inputs if x.op not in captured]
    frozen = {
        op: x for op, x in captured.items() if x.dtype == tf.resource and id(x) not in changing
    }
    could_keep = _of_rows_and_frozen_weights(graph, leaves, frozen)

    def is_feature(x: Tensor) -> bool:
        is_table = x.shape.rank and x.shape[0] in (rows, None) and x.shape[1:].is_fully_defined()
        return bool(x.op in could_keep and x.dtype.is_floating and is_table)

    effects = [op for op in graph.get_operations() if not _is_pure(op) and op.type not in _READS]
    rest, features = _ancestors([*effects, *(y.op for y in graph.outputs)], is_feature)
    prefix, _ = _ancestors([x.op for x in features], lambda x: False)
    saved = sum(seconds_of(op, rows) for op in prefix - rest)
    if saved < max(_LEAST_SECONDS, _LEAST_SHARE * step.seconds(rows)):
        return None

    def replayed(ops: set[Op], given: Sequence[Tensor], values: Sequence[Tensor]) -> Replay:
        held = [(op.outputs[0], outside) for op, outside in captured.items() if op in ops]
        return Replay({}).of_ops(graph, ops, [*zip(given, values, strict=True), *held])

    firsts, lasts = ([x for x in leaves if x.op in ops] for ops in (prefix, rest))

    def run_prefix(*values: Tensor) -> list[Tensor]:
        replay = replayed(prefix, firsts, values)
        return [replay[x] for x in features]

    def run_rest(values: Sequence[Tensor]) -> Any:
        return replayed(rest, [*lasts, *features], values).results_of(step.function)

    specs = [tf.TensorSpec(x.shape, x.dtype) for x in firsts]
    return Split(
        traced(run_prefix).get_concrete_function(*specs),
        [place for place, x in enumerate(leaves) if x.op in prefix],
        traced(run_rest, reduce_retracing=True),
        [place for place, x in enumerate(leaves) if x.op in rest],
        [handle for op, handle in frozen.items() if op in prefix],
    )


def _of_rows_and_frozen_weights(
    graph: _tf.Graph, leaves: list[Tensor], frozen: Collection[Op]
) -> set[Op]:
    """The ops that depend on both, and on nothing that changes."""
    steady: set[Op] = set()
    of_rows, of_weights = {x.op for x in leaves}, set(frozen)
    for op in _tf.in_running_order(graph):
        sources = {x.op for x in op.inputs}
        if op.type == "Placeholder":
            is_steady = op in frozen or op.outputs[0].dtype != tf.resource
        else:
            is_steady = (_is_pure(op) or op.type in _READS) and op.type not in _OPAQUE
        has_rows = op.type not in admitted.READ_SHAPES and not sources.isdisjoint(of_rows)
        is_steady &= steady >= {*sources, *op.control_inputs}
        if is_steady and not (has_rows and _joins_rows(op)):
            steady.add(op)
        if has_rows:
            of_rows.add(op)
        if not sources.isdisjoint(of_weights):
            of_weights.add(op)
    return steady & of_rows & of_weights


def _is_pure(op: Op) -> bool:
    return not op.op_def.is_stateful


def _joins_rows(op: Op) -> bool:
    """Such an op may act only on a rare batch, so no trial would be sure to show it."""
    if op.type not in _ALONG_AXES:
        return False
    axes, rank = tf.get_static_value(op.inputs[1]), op.inputs[0].shape.rank
    return axes is None or not rank or bool((axes % rank == 0).any())


def _ancestors(
    ends: Iterable[Op], is_given: Callable[[Tensor], bool]
) -> tuple[set[Op], list[Tensor]]:
    """The ops that the ends need, themselves too, and the given tensors at which that stops."""
    found: set[Op] = set()
    given: dict[str, Tensor] = {}
    pending = list(ends)
    while pending:
        if (op := pending.pop()) not in found:
            found.add(op)
            given.update((x.name, x) for x in op.inputs if is_given(x))
            pending += [x.op for x in op.inputs if x.name not in given]
            # A read that is only waited for need not happen.
            pending += [other for other in op.control_inputs if other.type not in _READS]
    return found, list(given.values())
