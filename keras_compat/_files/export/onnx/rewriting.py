"""Finds and replaces ops in tf2onnx's graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from tf2onnx.graph import Graph, Node

from keras_compat._files.export.onnx import nodes
from keras_compat._files.export.onnx.tracing import Table


@dataclass(frozen=True)
class Site:
    """An op to replace. Tensors go by name."""

    op: Node
    tables: dict[str, Table]
    opset: int | None

    def add(self, op_type: str, *inputs: str | np.ndarray, domain: str = "", **options: Any) -> str:
        """Adds a node, and returns its output."""
        graph, scope = self.op.graph, self.op.name
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        made = graph.make_node(
            op_type, names, options, op_name_scope=scope, domain=domain, infer_shape_dtype=False
        )
        return str(made.output[0])

    def like(self, tensor: str, value: Any) -> np.ndarray:
        return np.array(value, self.dtype(tensor))

    def dtype(self, tensor: str) -> np.dtype:
        dtype: np.dtype = onnx.helper.tensor_dtype_to_np_dtype(self.op.graph.get_dtype(tensor))
        return dtype

    def shape(self, tensor: str) -> list[int] | None:
        """-1 stands for a free axis."""
        shape: list[int] | None = self.op.graph.get_shape(tensor)
        return shape

    def value(self, index: int) -> np.ndarray | None:
        return value_of(self.op.inputs[index])

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.add("Cast", tensor, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _constant(self, value: np.ndarray) -> str:
        name = f"{self.op.name}/constant{len(self.op.graph.get_nodes())}"
        return str(self.op.graph.make_const(name, value).output[0])


def unpack(op: Node) -> None:
    """Makes a carrier the ONNX node that it carries."""
    if carried := nodes.read(op.get_attr_value("token")):
        op_type, absent, attributes = carried
        inputs = list(op.input)
        for index in absent:
            inputs.insert(index, "")
        while not inputs[-1]:
            inputs.pop()
        become(op, op_type, inputs, attributes)


def become(op: Node, op_type: str, inputs: list[str], attributes: dict[str, Any]) -> None:
    op.type, op.skip_conversion = op_type, True
    op.graph.replace_inputs(op, inputs)
    op.attr.clear()
    for name, value in attributes.items():
        op.set_attr(name, value)


def value_of(op: Node | None) -> np.ndarray | None:
    return op.get_tensor_value(as_list=False) if op is not None and op.is_const() else None


def holds(op: Node | None, expected: Any) -> bool:
    """Whether the op is a constant of this value."""
    value = value_of(op)
    return value is not None and np.array_equal(value, expected)


def matches(tensor: str, pattern: Any, graph: Graph, bound: dict[str, str]) -> bool:
    """A pattern is a number, a name to bind, or an op type and a pattern for each input."""
    if isinstance(pattern, str):
        return bound.setdefault(pattern, tensor) == tensor
    op = graph.get_node_by_output(tensor)
    if not isinstance(pattern, tuple):
        value = value_of(op)
        return value is not None and value.ndim == 0 and bool(np.isclose(value, pattern, 1e-6))
    if op is None or op.type != pattern[0]:
        return False
    commutes = op.type in ("Mul", "AddV2")
    for inputs in [op.input, op.input[::-1]] if commutes else [op.input]:
        trial = dict(bound)
        if all(matches(x, part, graph, trial) for x, part in zip(inputs, pattern[1:], strict=True)):
            bound.update(trial)
            return True
    return False
