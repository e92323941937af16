"""Stores a file's weights in int8, with a scale for each channel.

ONNX Runtime's own quantizer gives an embedding table one scale, leaves out GRU, makes convolutions
slower than in float32, and sets up the process's logging.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

# Without VNNI, x86 adds two products of a uint8 and an int8 in 16 bits. 2 * 255 * 64 still fits.
_LARGEST_FACTOR = 64
_LARGEST_STORED = 127
_FEWEST_WEIGHTS = 1024  # fewer save nothing worth their error
# Nodes whose integer kernels are slow or absent: for each weight, the axes that one scale spans.
_RESTORED_ON_LOADING = {
    "Conv": {1: slice(1, None)},
    "ConvTranspose": {1: slice(1, None)},
    "Gemm": {1: slice(1)},
    "GRU": {1: slice(2, None), 2: slice(2, None)},
    "LSTM": {1: slice(2, None), 2: slice(2, None)},
    "RNN": {1: slice(2, None), 2: slice(2, None)},
}


def to_int8(model: onnx.ModelProto) -> None:
    graph = model.graph
    writer = _Writer(graph)
    for node in graph.node:
        if node.op_type == "MatMul" and writer.rank_of_weight(node.input[1]) == 2:
            _multiply_in_integers(writer, node)
        elif _is_embedding(node) and writer.rank_of_weight(node.input[0]) == 2:
            _gather_then_restore(writer, node)
        else:
            for position, axes in _RESTORED_ON_LOADING.get(node.op_type, {}).items():
                if writer.rank_of_weight(node.input[position]):
                    stored = writer.quantized(node.input[position], axes, _LARGEST_STORED)
                    node.input[position] = writer.restored(*stored)
            writer.nodes.append(node)
    nodes = list(writer.nodes)
    del graph.node[:]
    graph.node.extend(nodes)
    used = _names_read(graph)
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]


class _Writer:
    """Collects the new graph's nodes, in order, and adds its constants."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._graph = graph
        self._weights = {
            tensor.name: tensor
            for tensor in graph.initializer
            if tensor.data_type == TensorProto.FLOAT and np.prod(tensor.dims) >= _FEWEST_WEIGHTS
        }
        self._made: dict[Any, list[str]] = {}

    def rank_of_weight(self, name: str) -> int:
        return len(self._weights[name].dims) if name in self._weights else 0

    def add(self, op_type: str, *inputs: str, count: int = 1, **attributes: Any) -> list[str]:
        """The node's outputs. An attention's three projections share one quantized input."""
        key = (op_type, inputs)
        if key not in self._made:
            self._made[key] = [f"int8/{len(self._made)}:{index}" for index in range(count)]
            self.nodes.append(onnx.helper.make_node(op_type, inputs, self._made[key], **attributes))
        return self._made[key]

    def quantized(self, name: str, axes: slice, largest: int, squeezed: bool = False) -> list[str]:
        """The weight's integers, and their scales."""
        key = (name, str(axes), largest)
        if key not in self._made:
            weight = numpy_helper.to_array(self._weights[name])
            peak = np.abs(weight).max(tuple(range(weight.ndim))[axes], keepdims=True)
            scale = np.maximum(peak / largest, np.finfo(np.float32).tiny)
            arrays = np.rint(weight / scale).astype(np.int8), scale.ravel() if squeezed else scale
            self._made[key] = [f"int8/{len(self._made)}:{index}" for index in range(2)]
            self._graph.initializer.extend(map(numpy_helper.from_array, arrays, self._made[key]))
        return self._made[key]

    def restored(self, integers: str, scale: str) -> str:
        return self.add("Mul", *self.add("Cast", integers, to=TensorProto.FLOAT), scale)[0]

    def finish(self, node: onnx.NodeProto, integers: str, scale: str) -> None:
        """Gives the node's output, from integers."""
        (floats,) = self.add("Cast", integers, to=TensorProto.FLOAT)
        self.nodes.append(onnx.helper.make_node("Mul", [floats, scale], node.output, node.name))


def _multiply_in_integers(writer: _Writer, node: onnx.NodeProto) -> None:
    """ONNX Runtime fuses these nodes, and the bias after them, into one."""
    weight, weight_scale = writer.quantized(node.input[1], slice(1), _LARGEST_FACTOR, squeezed=True)
    x, x_scale, x_zero = writer.add("DynamicQuantizeLinear", node.input[0], count=3)
    (scale,) = writer.add("Mul", x_scale, weight_scale)
    (product,) = writer.add("MatMulInteger", x, weight, x_zero)
    writer.finish(node, product, scale)


def _is_embedding(node: onnx.NodeProto) -> bool:
    return node.op_type == "Gather" and not any(axis.i for axis in node.attribute)


def _gather_then_restore(writer: _Writer, node: onnx.NodeProto) -> None:
    """The table stays small in memory too."""
    table, scales = writer.quantized(node.input[0], slice(1, None), _LARGEST_STORED)
    ids = node.input[1]
    writer.finish(node, *writer.add("Gather", table, ids), *writer.add("Gather", scales, ids))


def _names_read(graph: onnx.GraphProto) -> set[str]:
    names = {entry.name for entry in graph.output}
    for node in graph.node:
        names.update(node.input)
        for attribute in node.attribute:
            names |= _names_read(attribute.g)
    return names
