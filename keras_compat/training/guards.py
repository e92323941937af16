"""Makes a step under XLA notice an index that is out of range, and undo itself.

TensorFlow's kernels refuse such an index. XLA clamps it, or makes the loss NaN.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from gradients import _tf
from gradients._tf import Op, Tensor

_ONLY_READ = frozenset({"ReadVariableOp", "ResourceGather", "VariableShape"})

# For each op, the size of the axis that its second input indexes.
INDEXED_SIZE: dict[str, Callable[[Op], Tensor]] = {
    "GatherV2": lambda op: tf.shape(op.inputs[0])[tf.cast(op.inputs[2], tf.int32)],
    "ResourceGather": lambda op: tf.raw_ops.VariableShape(input=op.inputs[0])[
        op.get_attr("batch_dims")
    ],
    "SparseSoftmaxCrossEntropyWithLogits": lambda op: tf.shape(op.inputs[0])[1],
    "UnsortedSegmentSum": lambda op: op.inputs[2],
}


def checking_indices(step: Callable[[Any], Any], batch: Any) -> tuple[Any, Tensor]:
    """The step's result, and whether all its indices were in range."""
    graph = _tf.current_graph()
    first = graph.num_operations()
    result = step(batch)
    in_range = tf.constant(True)
    for op in graph.get_operations()[first:]:
        if op.type in INDEXED_SIZE:
            indices = tf.cast(op.inputs[1], tf.int64)
            fits = indices < tf.cast(INDEXED_SIZE[op.type](op), tf.int64)
            if op.type != "UnsortedSegmentSum":  # which skips negative ones in either form
                fits &= indices >= 0
            in_range &= tf.reduce_all(fits)
    return result, in_range


def written_variables(step: Any) -> list[Tensor]:
    """The handles of the variables that a traced step may change."""
    return [
        handle
        for handle, inside in step.graph.captures
        if handle.dtype == tf.resource
        and any(op.type not in _ONLY_READ for op in inside.consumers())
    ]


def read(handles: Iterable[Tensor]) -> list[Tensor]:
    return [
        tf.raw_ops.ReadVariableOp(resource=handle, dtype=_tf.variable_dtype(handle))
        for handle in handles
    ]


def undo_unless(keep: Tensor, handles: Sequence[Tensor], before: Sequence[Tensor]) -> None:
    for handle, old, new in zip(handles, before, read(handles), strict=True):
        tf.raw_ops.AssignVariableOp(resource=handle, value=tf.where(keep, new, old))
