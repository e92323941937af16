"""Reads TensorFlow's graph files, and checks that this TensorFlow may and can run them."""

from pathlib import Path, PureWindowsPath
from typing import Any

from google.protobuf import message, text_format  # type: ignore[import-untyped]

from gradients import _tf
from keras_compat._files.errors import Refusal, damaged, unsafe
from keras_compat._files.unsafe_ops import UNSAFE_OPS


def parse(path: Path, into: Any, is_text: bool) -> Any:
    try:
        if is_text:
            return text_format.Parse(path.read_bytes(), into)
        into.ParseFromString(path.read_bytes())
    except (message.DecodeError, text_format.ParseError, UnicodeError) as error:
        raise damaged(path.name, error) from error
    return into


def check(meta_graph: Any, safe: bool) -> None:
    graph = meta_graph.graph_def
    functions = graph.library.function
    nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
    ops = {node.op for node in nodes} - {function.signature.name for function in functions}
    if unknown := sorted(op for op in ops if _tf.op_definition(op) is None):
        raise Refusal(
            f"The graph has the op {unknown[0]}, which this TensorFlow does not know",
            "First import the package that defines it, such as tensorflow_text, or load its "
            "library with tf.load_op_library.",
        )
    if not safe:
        return
    for node in nodes:
        prints_to_file = node.op == "PrintV2" and b"://" in node.attr["output_stream"].s
        if prints_to_file or UNSAFE_OPS.fullmatch(node.op):
            raise unsafe(f"The graph has the op {node.op}, which reaches outside the model")
    for asset in meta_graph.asset_file_def:
        name = PureWindowsPath(asset.filename)
        if name.anchor or ".." in name.parts:
            raise unsafe(f"The asset {asset.filename} is outside the folder")
