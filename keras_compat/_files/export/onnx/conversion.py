"""Converts a trace with tf2onnx. The weights stay outside, as further inputs of the graph."""

import contextlib
import functools
import logging
import logging.handlers
import sys
import threading
from collections.abc import Iterator

import onnx
import tensorflow as tf
from tf2onnx import graph as converter_graph
from tf2onnx import tf_loader, tf_utils, tfonnx
from tf2onnx.optimizer.identity_optimizer import IdentityOptimizer

from keras_compat._files.export.errors import NodeError
from keras_compat._files.export.onnx import op_forms
from keras_compat._files.export.onnx.tracing import Trace

# The newest that tf2onnx knows. What it writes means the same in the later ones.
_CONVERTER_OPSET = 18
_one_at_a_time = threading.Lock()  # tf2onnx keeps a graph's functions in a global


def convert(trace: Trace, opset: int | None) -> onnx.ModelProto:
    """With no `opset`, the file gets the oldest from 18 on that has all its nodes."""
    with _one_at_a_time, _log_kept() as records, tf.Graph().as_default():
        try:
            model = _through_tf2onnx(trace, opset)
        except Exception as error:
            _require_all_converted(records)
            raise NodeError(f"the converter failed with {error!r}", str(error)) from error
        _require_all_converted(records)
    model.opset_import[0].version = opset or _oldest_opset(model.graph)
    model.ir_version = onnx.helper.find_min_ir_version_for(model.opset_import)
    model.producer_name, model.producer_version = "keras-compat", ""
    _name_free_axes(model.graph, trace)
    # ONNX Runtime fuses a residual sum only where it can tell that the shapes are equal.
    return onnx.shape_inference.infer_shapes(model)


def _through_tf2onnx(trace: Trace, opset: int | None) -> onnx.ModelProto:
    # `process_tf_graph` would also fold constants, in a session for each, and those print.
    tf_loader.clear_functions()
    bodies = [
        _parsed(body, [x.name for x in body.inputs], [x.name for x in body.outputs], body.name)
        for body in tf_loader.resolve_functions(trace.graph)
    ]
    main = _parsed(trace.graph, list(trace.inputs), list(trace.outputs), None)
    for graph in (main, *bodies):
        graph.set_config(None, min(opset or _CONVERTER_OPSET, _CONVERTER_OPSET), None)
    names = {tensor: spec.name for tensor, spec in trace.inputs.items()}
    for tensor, name in trace.outputs.items():
        names[tensor] = f"{name}_output" if name in names.values() else name
    converted = tfonnx.process_graphs(
        main,
        bodies,
        custom_op_handlers=None,
        inputs_as_nchw=[],
        outputs_as_nchw=[],
        continue_on_error=True,
        custom_rewriter=[functools.partial(op_forms.rewrite, trace.tables, opset)],
        initialized_tables=None,
        tensors_to_rename=names,
    )
    # ONNX Runtime does the rest, but would refuse some of the Identity nodes around a loop.
    converted = IdentityOptimizer().optimize(converted, 0)
    return converted.make_model("", graph_name=trace.layers[0].name)


def _parsed(
    graph: tf.Graph, inputs: list[str], outputs: list[str], body_name: str | None
) -> converter_graph.Graph:
    nodes, _, _, shapes, dtypes, _ = tf_utils.tensorflow_to_onnx(graph, {})
    return converter_graph.Graph(
        nodes,
        shapes,
        dtypes,
        input_names=inputs,
        output_names=outputs,
        is_subgraph=body_name is not None,
        graph_name=body_name,
    )


@contextlib.contextmanager
def _log_kept() -> Iterator[list[logging.LogRecord]]:
    """tf2onnx only logs what it cannot convert. Meanwhile its errors come here and no further."""
    logger, keeper = logging.getLogger("tf2onnx"), logging.handlers.BufferingHandler(sys.maxsize)
    level, propagates = logger.level, logger.propagate
    logger.addHandler(keeper)
    logger.setLevel(logging.ERROR)
    logger.propagate = False
    try:
        yield keeper.buffer
    finally:
        logger.removeHandler(keeper)
        logger.setLevel(level)
        logger.propagate = propagates


def _require_all_converted(records: list[logging.LogRecord]) -> None:
    for record in records:
        if record.funcName == "tensorflow_onnx_mapping" and isinstance(record.args, tuple):
            name, op_type = record.args[:2]
            if record.exc_info:
                raise NodeError(f"the converter failed with {record.exc_info[1]!r}", str(name))
            raise NodeError(f"ONNX has no form of {op_type}", str(name))


def _oldest_opset(graph: onnx.GraphProto) -> int:
    opset = _CONVERTER_OPSET
    for node in graph.node:
        while (
            not node.domain
            and onnx.defs.has(node.op_type)
            and not onnx.defs.has(node.op_type, opset)
        ):
            opset += 1
        for attribute in node.attribute:
            if attribute.HasField("g"):
                opset = max(opset, _oldest_opset(attribute.g))
    return opset


def _name_free_axes(graph: onnx.GraphProto, trace: Trace) -> None:
    for entry in graph.input[: len(trace.inputs)]:
        for index, axis in enumerate(entry.type.tensor_type.shape.dim):
            if axis.dim_param:
                axis.dim_param = f"{entry.name}_{index}" if index else "batch"
    for entry in graph.output:
        for axis in entry.type.tensor_type.shape.dim:
            axis.ClearField("dim_param")
