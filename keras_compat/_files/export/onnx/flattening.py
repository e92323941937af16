"""Makes one plain graph of a trace: calls inlined, variables frozen and constants folded."""

import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from keras_compat import _keras

# The converter needs the shapes that were set by hand, which Grappler drops under their own name.
_SHAPED_BY_HAND = ("DenseBincount", "LookupTableFindV2", "Reshape")
_SHAPES, _KEPT_SHAPES = "_output_shapes", "_kept_shapes"


def assigns(function: Any) -> bool:
    nodes = _nodes(function.graph.as_graph_def())
    return any(re.fullmatch(r"Assign\w*VariableOp", node.op) for node in nodes)


def flattened(function: Any) -> tf.Graph:
    """Takes a concrete function. Its inputs and outputs keep their names."""
    ends = [tensor.name for tensor in (*function.inputs, *function.outputs)]
    graph_def = function.graph.as_graph_def(add_shapes=True)
    _rename_shapes(graph_def, _SHAPES, _KEPT_SHAPES)
    _allow_inlining(graph_def)
    graph_def = _keras.optimized(graph_def, ends, ["function"])
    if variables := {id(variable.handle): variable for variable in function.graph.variables}:
        # Not Keras's but TensorFlow's own, such as those of a loaded SavedModel.
        by_name = {
            inner.op.name: variables[id(outer)]
            for outer, inner in function.graph.captures
            if id(outer) in variables
        }
        graph_def = _keras.with_constants(graph_def, by_name)
    graph_def = _keras.optimized(graph_def, ends, ["constfold", "dependency"])
    _rename_shapes(graph_def, _KEPT_SHAPES, _SHAPES)
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return graph


def _allow_inlining(graph_def: Any) -> None:
    """Keras hands some convolutions to XLA, and Grappler leaves such calls alone."""
    for entry in (*_nodes(graph_def), *graph_def.library.function):
        if "_XlaMustCompile" in entry.attr:
            del entry.attr["_XlaMustCompile"]


def _rename_shapes(graph_def: Any, source: str, target: str) -> None:
    for node in _nodes(graph_def):
        if node.op in _SHAPED_BY_HAND and source in node.attr:
            node.attr[target].CopyFrom(node.attr[source])
            del node.attr[source]


def _nodes(graph_def: Any) -> Iterator[Any]:
    yield from graph_def.node
    for function in graph_def.library.function:
        yield from function.node_def
