"""A step as Keras traced it, and what the choice of its form needs to know."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import tensorflow as tf

from gradients import _tf
from gradients._tf import Op, Tensor
from keras_compat._training.compiling import admitted, objections
from keras_compat._training.compiling.rewrites import ISLANDS

# Rough costs on a CPU. They only pick among forms that give the same numbers.
_FLOPS_A_SECOND = 1e11
_ELEMENTS_A_SECOND = 2e9


class TracedStep:
    """`function` takes one batch, as `arguments` wraps it."""

    def __init__(self, function: _tf.ConcreteFunction, arguments: Callable[[Any], Any]) -> None:
        self.function, self.graph = function, function.graph
        self._arguments = arguments
        self._ops: list[Op] = self.graph.get_operations()
        self._nested = [node.op for node in _tf.nested_node_defs(self.graph)]

    def __call__(self, batch: Any) -> Any:
        return self.function(self._arguments(batch))

    def spec_like(self, batch: Any) -> Any:
        """What the trace takes, which may leave some of the batch's sizes open."""
        return tf.nest.pack_sequence_as(
            batch, tf.nest.flatten(self.function.structured_input_signature)
        )

    @property
    def size(self) -> int:
        return len(self._ops) + len(self._nested)

    def seconds(self, rows: int) -> float:
        """An estimate, in which a size that the trace leaves open counts as `rows`."""
        return sum(seconds_of(op, rows) for op in self._ops)

    @cached_property
    def objection(self) -> str | None:
        return objections.against_whole_xla(self.graph)

    @cached_property
    def has_islands(self) -> bool:
        return objections.has_spatial_ops(self.graph) and any(
            op.type in ISLANDS and ISLANDS[op.type].applies(op) for op in self._ops
        )

    @property
    def has_inner_flow(self) -> bool:
        """Whether it has a loop or a branch, which no guard can look into."""
        types = {*self._nested, *(op.type for op in self._ops)}
        return not types.isdisjoint(admitted.LOOPS | admitted.BRANCHES)


def seconds_of(op: Op, rows: int) -> float:
    def size(tensor: Tensor) -> int:
        if tensor.shape.rank is None or not tensor.dtype.is_floating:
            return 0
        return math.prod(rows if length is None else length for length in tensor.shape)

    if op.type in ("Const", "Identity", "Placeholder", "ReadVariableOp", "Reshape"):
        return 0
    written = sum(map(size, op.outputs))
    flops = 0.0
    if "MatMul" in op.type or op.type == "Einsum":
        # (m×k)(k×n) takes 2mkn, and the three matrices' sizes multiply to (mkn)².
        flops = 2 * math.sqrt(written * math.prod(map(size, op.inputs)))
    elif op.type in ("Conv2D", "Conv3D"):
        # Forward only: a training step's two backward kernels only add to what compiling gains.
        flops = 2 * written * size(op.inputs[1]) / (op.inputs[1].shape[-1] or 1)
    return flops / _FLOPS_A_SECOND + written / _ELEMENTS_A_SECOND
