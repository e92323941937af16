"""Converts a function of named tensors to ONNX, through the optional tf2onnx."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

_OPSET = 17
_FIRST_OPSET_WITH_CAST_LIKE = 15


def convert(
    function: Callable[..., dict[str, Any]], specs: list[Any], opset_version: int | None = None
) -> bytes:
    try:
        import onnx
        import tf2onnx
    except ImportError as error:
        raise ImportError("Export to ONNX needs the converter: pip install tf2onnx") from error

    output_order: list[str] = []

    def noting_order(*tensors: Any) -> dict[str, Any]:
        outputs = function(*tensors)
        output_order[:] = outputs
        return outputs

    opset = opset_version or _OPSET
    traced = tf.function(noting_order, input_signature=specs, autograph=False)
    converted, _ = tf2onnx.convert.from_function(traced, specs, opset=opset)
    _embed_captures(converted.graph, traced.get_concrete_function(), onnx)
    converted.graph.output.sort(key=lambda output: output_order.index(output.name))

    # The converter only logs an op that it cannot convert, and copies it into the file.
    unknown = set()
    for graph in _graphs(converted.graph):
        if opset >= _FIRST_OPSET_WITH_CAST_LIKE:
            _expand_erfc(graph, onnx)
        unknown |= {
            node.op_type for node in graph.node if not onnx.defs.has(node.op_type, node.domain)
        }
    if unknown:
        raise ValueError(
            f"ONNX has no form of {', '.join(sorted(unknown))}, which the model uses. "
            "Export it as a SavedModel."
        )
    return bytes(converted.SerializeToString())


def _graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _embed_captures(graph: Any, trace: Any, onnx: Any) -> None:
    """The converter makes an input of a tensor that a layer holds, such as Normalization's mean."""
    captured = {inner.name: outer for outer, inner in trace.graph.captures}
    for entry in list(graph.input):
        if entry.name in captured:
            value = np.asarray(captured[entry.name])
            graph.initializer.append(onnx.numpy_helper.from_array(value, entry.name))
            graph.input.remove(entry)


def _expand_erfc(graph: Any, onnx: Any) -> None:
    """GELU uses erfc(x), which is 1 - erf(x)."""
    make = onnx.helper.make_node
    for index in reversed(range(len(graph.node))):
        if graph.node[index].op_type != "Erfc":
            continue
        (x,), (y,) = graph.node[index].input, graph.node[index].output
        steps = [
            make("Erf", [x], [f"{y}_erf"]),
            make("Constant", [], [f"{y}_float"], value_float=1.0),
            make("CastLike", [f"{y}_float", x], [f"{y}_one"]),
            make("Sub", [f"{y}_one", f"{y}_erf"], [y]),
        ]
        del graph.node[index]
        for step in reversed(steps):
            graph.node.insert(index, step)
