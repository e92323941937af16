"""Opens a frozen graph, by making a SavedModel of what its outputs need."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import containers, errors, graphs, saved_model
from keras_compat._files.errors import Refusal
from keras_compat._files.signature_order import Order

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_FILLS_TABLE = re.compile(r"InitializeTable.*|LookupTableImport.*")
# Freezing leaves such nodes without a consumer, though they are no results.
_NO_RESULT = re.compile(rf"Const|NoOp|Assert|Placeholder.*|.*Summary|{_FILLS_TABLE.pattern}")
_MOST_NAMES_SHOWN = 8

Nodes = Mapping[str, Any]  # each NodeDef by its name


def load(
    path: Path,
    inputs: Sequence[str] | None,
    outputs: Sequence[str] | None,
    max_bytes: int,
    safe: bool,
) -> saved_model.SavedModel:
    containers.check_size(path.stat().st_size, max_bytes)
    graph = graphs.parse(path, tf.compat.v1.GraphDef(), containers.is_text(path))
    nodes = {node.name: node for node in graph.node}
    outputs = _checked(outputs, nodes) or _ends(nodes)
    inputs = _checked(inputs, nodes)
    needed = _needed(nodes, outputs, stop_at=inputs)
    _check_is_frozen(needed)
    inputs = _complete(inputs, needed)

    program = _as_saved_model(graph, nodes, inputs, outputs)
    with tempfile.TemporaryDirectory() as folder:
        with errors.in_temporary_folder():
            Path(folder, containers.SAVED_MODEL).write_bytes(program.SerializeToString())
        graphs.check(program.meta_graphs[0], safe)
        loaded = saved_model.restore(Path(folder))
    return saved_model.SavedModel(loaded, Order([*map(_key, inputs)], [*map(_key, outputs)]))


def _checked(names: Sequence[str] | None, nodes: Nodes) -> list[str]:
    names = [names] if isinstance(names, str) else list(names or [])
    for name in names:
        if _node_name(name) not in nodes:
            placeholders = (node.name for node in nodes.values() if node.op in _PLACEHOLDERS)
            raise Refusal(
                f"The graph has no node '{name}'",
                f"It starts at {_listed(placeholders)} and ends at {_listed(_ends(nodes))}.",
            )
    return names


def _ends(nodes: Nodes) -> list[str]:
    consumed = {_node_name(source) for node in nodes.values() for source in node.input}
    unused = [node for name, node in nodes.items() if name not in consumed]
    if ends := [node.name for node in unused if not _NO_RESULT.fullmatch(node.op)]:
        return ends
    raise Refusal("No node of the graph is plainly an output", "Name its outputs.")


def _needed(nodes: Nodes, targets: Iterable[str], stop_at: Iterable[str] = ()) -> Nodes:
    """The nodes that compute the targets, in the graph's order."""
    found, fed, waiting = set(), set(map(_key, stop_at)), list(targets)
    while waiting:
        source = waiting.pop()
        name = _node_name(source)
        if name not in nodes:
            raise errors.damaged("The graph", f"its node {name} is missing")
        if name not in found and _key(source) not in fed:
            found.add(name)
            waiting += nodes[name].input
    return {name: node for name, node in nodes.items() if name in found}


def _check_is_frozen(needed: Nodes) -> None:
    for node in needed.values():
        if node.op in _VARIABLES:
            raise Refusal(
                f"The graph is not frozen: the file has no value for its variable {node.name}",
                "Freeze it with its checkpoint, or load its SavedModel.",
            )


def _complete(inputs: list[str], needed: Nodes) -> list[str]:
    unfed = [name for name, node in needed.items() if node.op in _PLACEHOLDERS]
    if inputs and unfed:
        raise Refusal(f"The outputs also depend on {_listed(unfed)}", "Add that to the inputs.")
    optional = [name for name, node in needed.items() if node.op == "PlaceholderWithDefault"]
    if found := inputs or unfed or optional:
        return found
    raise Refusal("The outputs depend on no placeholder", "Name the graph's inputs.")


def _as_saved_model(graph: Any, nodes: Nodes, inputs: list[str], outputs: list[str]) -> Any:
    program = _keras.SavedModelProto()
    meta_graph = program.meta_graphs.add()
    fillers = [name for name, node in nodes.items() if _FILLS_TABLE.fullmatch(node.op)]
    meta_graph.collection_def[tf.compat.v1.GraphKeys.TABLE_INITIALIZERS].node_list.value[:] = (
        fillers
    )
    kept = meta_graph.graph_def
    kept.node.extend(_needed(nodes, [*inputs, *outputs, *fillers]).values())
    kept.library.CopyFrom(graph.library)
    kept.versions.CopyFrom(graph.versions)
    for node in kept.node:
        node.device = ""  # of the machine that trained it
        node.attr.pop("_class", None)  # which may name a node that was left out
    for node in [node for node in kept.node if node.op == "BatchNormWithGlobalNormalization"]:
        _renew_batch_normalization(node, kept)
    signature = meta_graph.signature_def[saved_model.DEFAULT_SIGNATURE]
    for names, tensors in ((inputs, signature.inputs), (outputs, signature.outputs)):
        for name in names:
            tensors[_key(name)].name = name if ":" in name else f"{name}:0"
            tensors[_key(name)].tensor_shape.unknown_rank = True  # so that the graph decides
    return program


def _renew_batch_normalization(node: Any, graph: Any) -> None:
    """TensorFlow has dropped this op, which the Inception graph of its first tutorial holds."""
    x, mean, variance, offset, scale, *waits = node.input
    if not node.attr.pop("scale_after_normalization").b:
        ones = graph.node.add(name=f"{node.name}/unit_scale", op="OnesLike", input=[scale])
        ones.attr["T"].CopyFrom(node.attr["T"])
        scale = ones.name
    node.op, node.input[:] = "FusedBatchNorm", [x, scale, offset, mean, variance, *waits]
    node.attr["epsilon"].f = node.attr.pop("variance_epsilon").f
    node.attr["is_training"].b = False


def _node_name(source: str) -> str:
    """A node's input is "name", "name:index", or "^name" if it only waits for that node."""
    return source.removeprefix("^").partition(":")[0]


def _key(tensor_name: str) -> str:
    return tensor_name.removesuffix(":0")


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:_MOST_NAMES_SHOWN]) + ", …" * (len(names) > _MOST_NAMES_SHOWN)
