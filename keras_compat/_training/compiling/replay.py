"""Builds a traced step again from its graph, for one shape of batch, with some ops rewritten.

The model's Python ran once, when Keras would have run it. Whatever the user has changed since, a
replay computes what that trace does.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import tensorflow as tf

from gradients import _tf
from gradients._tf import Graph, Op, Tensor


class Rewrite(NamedTuple):
    """Another way to compute an op's results.

    Attributes:
        build: Makes them. It gives None if, with the shapes now known, the op should stay.
        applies: Whether the op's types and attributes are ones that `build` takes.
    """

    build: Callable[[Op, "Replay"], Sequence[Tensor] | None]
    applies: Callable[[Op], bool] = lambda op: True


class Replay:
    """`replay[tensor]` is the new tensor that stands for a traced one."""

    def __init__(self, rewrites: Mapping[str, Rewrite]) -> None:
        self.rewrites = rewrites
        self.shared: dict[str, Any] = {}  # between the rewrites of a forward and a backward op
        self._copies: dict[str, Tensor] = {}

    def __getitem__(self, tensor: Tensor) -> Tensor:
        return self._copies[tensor.name]

    def operands(self, op: Op) -> list[Tensor]:
        return [self[tensor] for tensor in op.inputs]

    def of_function(self, function: _tf.ConcreteFunction, batch: Any) -> Any:
        given = [leaf for leaf in tf.nest.flatten(batch) if leaf is not None]
        self.of_graph(function.graph, [*given, *function.captured_inputs])
        return self.results_of(function)

    def results_of(self, function: _tf.ConcreteFunction) -> Any:
        return tf.nest.map_structure(
            lambda y: None if y is None else self[y],
            function.structured_outputs,
            expand_composites=True,
        )

    def of_graph(self, graph: Graph, inputs: Sequence[Tensor]) -> list[Tensor]:
        self.of_ops(graph, set(graph.get_operations()), zip(graph.inputs, inputs, strict=True))
        return [self[y] for y in graph.outputs]

    def of_ops(
        self, graph: Graph, ops: Container[Op], given: Iterable[tuple[Tensor, Tensor]]
    ) -> Self:
        """`given` pairs the traced tensors that these ops start from with the new ones."""
        target = _tf.current_graph()
        _tf.share_functions(graph, target)
        for old, new in given:
            self._copies[old.name] = target.capture(new)
        copied: dict[Op, Op] = {}
        for op in _tf.in_running_order(graph):
            if op.type == "Placeholder" or op not in ops:
                continue
            with tf.control_dependencies([copied[it] for it in op.control_inputs if it in copied]):
                results = self._rewrite(op)
                if results is None:
                    copied[op] = _tf.copy_op(op, self.operands(op))
                    results = copied[op].outputs
            for old, new in zip(op.outputs, results, strict=True):
                new.set_shape(old.shape)
                self._copies[old.name] = new
        return self

    def _rewrite(self, op: Op) -> Sequence[Tensor] | None:
        if op.type == "Shape":  # a constant, now that the batch's shape is known
            return [tf.shape(self[op.inputs[0]], op.outputs[0].dtype)]
        rewrite = self.rewrites.get(op.type)
        return rewrite.build(op, self) if rewrite and rewrite.applies(op) else None
