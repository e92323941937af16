"""Makes a step under XLA notice an operand that TensorFlow's kernel treats otherwise.

The kernel refuses an index out of range or a zero divisor, where XLA clamps or makes up a value. A
step that meets one undoes itself, and the graph runs it instead.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import tensorflow as tf

from gradients import _tf
from gradients._tf import Graph, Op, Tensor

_ONLY_READ = frozenset({"ReadVariableOp", "ResourceGather", "VariableShape"})


class Guard(NamedTuple):
    """`holds` says, for each element of the operand at `position`, whether XLA can take it."""

    position: int
    holds: Callable[[Op, Tensor], Tensor]
    is_needed: Callable[[Op], bool] = lambda op: True


def _index_into(size: Callable[[Op], Tensor]) -> Guard:
    def holds(op: Op, indices: Tensor) -> Tensor:
        indices = tf.cast(indices, tf.int64)
        return (indices >= 0) & (indices < tf.cast(size(op), tf.int64))

    return Guard(1, holds)


def _variable_size(op: Op, axis: int = 0) -> Tensor:
    return tf.raw_ops.VariableShape(input=op.inputs[0])[axis]


def _is_of_integers(op: Op) -> bool:
    return bool(op.outputs[0].dtype.is_integer)


def _fits_result(op: Op, x: Tensor) -> Tensor:
    # Against powers of two, which a float holds exactly.
    dtype = op.outputs[0].dtype
    return (x >= float(dtype.min)) & (x < float(int(dtype.max) + 1))


_DIVISOR = Guard(1, lambda op, divisor: divisor > 0, _is_of_integers)
_NO_NAN = Guard(0, lambda op, x: ~tf.math.is_nan(x), lambda op: op.inputs[0].dtype.is_floating)

_GUARDS = {
    "GatherV2": _index_into(lambda op: tf.shape(op.inputs[0])[tf.cast(op.inputs[2], tf.int32)]),
    "ResourceGather": _index_into(lambda op: _variable_size(op, op.get_attr("batch_dims"))),
    "ResourceScatterAdd": _index_into(_variable_size),
    "ResourceScatterSub": _index_into(_variable_size),
    "SparseSoftmaxCrossEntropyWithLogits": _index_into(lambda op: tf.shape(op.inputs[0])[1]),
    "UnsortedSegmentSum": _index_into(lambda op: op.inputs[2]),
    "FloorDiv": _DIVISOR,
    "FloorMod": _DIVISOR,
    "Pow": Guard(1, lambda op, exponent: (exponent >= 0) & (exponent < 64), _is_of_integers),
    **dict.fromkeys(["Max", "Min", "ArgMax", "ArgMin"], _NO_NAN),
    # Under XLA a NaN or an infinity spoils its whole row, so one column tells.
    "Softmax": Guard(0, lambda op, _: ~tf.math.is_nan(op.outputs[0][..., :1])),
    "Erf": Guard(0, lambda op, x: ~tf.math.is_inf(x), lambda op: op.inputs[0].dtype == tf.float64),
    "StatelessRandomGetKeyCounter": Guard(0, lambda op, seed: (seed >= 0) & (seed <= tf.int32.max)),
    "Cast": Guard(0, _fits_result, lambda op: op.inputs[0].dtype.is_floating & _is_of_integers(op)),
}


def guard_of(op: Op) -> Guard | None:
    guard = _GUARDS.get(op.type)
    return guard if guard and guard.is_needed(op) else None


def all_hold(ops: Iterable[Op]) -> Tensor:
    holding = tf.constant(True)
    for op in ops:
        if any(x.dtype.is_floating and x.shape.num_elements() == 0 for x in op.inputs):
            return tf.constant(False)  # the kernels have their own ways with an empty operand
        if guard := guard_of(op):
            holding &= tf.reduce_all(guard.holds(op, op.inputs[guard.position]))
    return holding


def written_variables(graph: Graph) -> list[Tensor]:
    """The handles of the variables that a traced step may change."""
    return [
        handle
        for handle, inside in graph.captures
        if handle.dtype == tf.resource
        and any(op.type not in _ONLY_READ for op in inside.consumers())
    ]


def read(handles: Iterable[Tensor]) -> list[Tensor]:
    return [
        tf.raw_ops.ReadVariableOp(resource=handle, dtype=_tf.variable_dtype(handle))
        for handle in handles
    ]


def assign(handles: Sequence[Tensor], values: Iterable[Tensor]) -> None:
    for handle, value in zip(handles, values, strict=True):
        tf.raw_ops.AssignVariableOp(resource=handle, value=value)
