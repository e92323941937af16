"""TensorFlow's ops that tf2onnx converts wrongly, slowly or not at all, in ONNX nodes."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from tf2onnx.graph import Graph, Node

from keras_compat._files.export.onnx import nodes
from keras_compat._files.export.onnx.rewriting import Site, become, holds, matches, unpack, value_of
from keras_compat._files.export.onnx.tracing import Table

_FIRST_OPSET_WITH_GELU = 20
_FIRST_OPSET_WITH_ATTENTION = 23
_FIRST_OPSET_OF_THESE_FORMS = 11


def rewrite(tables: dict[str, Table], opset: int | None, graph: Graph, ops: list[Node]) -> Any:
    """A rewriter for tf2onnx, which runs it on each graph before it converts the ops."""
    has_forms = opset is None or opset >= _FIRST_OPSET_OF_THESE_FORMS
    graph.topological_sort(ops)
    # From the end, so that a form sees its op's inputs as TensorFlow had them.
    for op in graph.get_nodes()[::-1]:
        if op.skip_conversion:
            continue
        if op.type == nodes.CARRIER:
            unpack(op)
        elif has_forms and op.type in _FORMS and (y := _FORMS[op.type](Site(op, tables, opset))):
            become(op, "Identity", [y], {})
    return graph.get_nodes()


_CUBIC = ("AddV2", "x", ("Mul", 0.044715, ("Pow", "x", 3)))
_GELUS = {
    "none": ("Mul", ("Mul", 0.5, "x"), ("Erfc", ("Mul", ("Neg", "x"), np.sqrt(0.5)))),
    "tanh": ("Mul", ("Mul", 0.5, "x"), ("AddV2", 1, ("Tanh", ("Mul", np.sqrt(2 / np.pi), _CUBIC)))),
}


def _gelu(site: Site) -> str | None:
    if site.opset is not None and site.opset < _FIRST_OPSET_WITH_GELU:
        return None
    for approximate, pattern in _GELUS.items():
        bound: dict[str, str] = {}
        if matches(site.op.output[0], pattern, site.op.graph, bound):
            return site.add("Gelu", bound["x"], approximate=approximate)
    return None


def _attention(site: Site) -> str | None:
    """`keras.ops.dot_product_attention`, with a bias and a given scale."""
    graph, bound = site.op.graph, dict[str, str]()
    scores = ("AddV2", ("Mul", ("Einsum", "query", "key"), "scale"), "bias")
    pattern = ("Einsum", ("Softmax", scores), "value")
    if site.opset is not None and site.opset < _FIRST_OPSET_WITH_ATTENTION:
        return None
    if not matches(site.op.output[0], pattern, graph, bound):
        return None
    query, key, value, bias = (bound[name] for name in ("query", "key", "value", "bias"))
    einsums = [site.op, *(op for op in graph.find_output_consumers(key) if op.type == "Einsum")]
    if [op.get_attr_str("equation") for op in einsums] != ["BNTS,BSNH->BTNH", "BTNH,BSNH->BNTS"]:
        return None
    scale, shape = value_of(graph.get_node_by_output(bound["scale"])), site.shape(value) or [-1]
    if scale is None or scale.ndim or scale <= 0 or site.dtype(query) != np.float32:
        return None
    heads, depth = shape[-2:] if len(shape) == 4 else (-1, -1)
    if min(heads, depth) < 1 or site.shape(key) != shape or len(site.shape(bias) or []) != 4:
        return None
    rows = np.array([0, 0, heads * depth], np.int64)
    operands = [site.add("Reshape", x, rows) for x in (query, key, value)]
    # ONNX Runtime broadcasts over the batch and the heads only.
    lengths = [site.add("Shape", x, start=1, end=2) for x in (query, key)]
    operands.append(site.add("Expand", bias, site.add("Concat", *lengths, axis=0)))
    y = site.add("Attention", *operands, q_num_heads=heads, kv_num_heads=heads, scale=float(scale))
    return site.add("Reshape", y, np.array([0, 0, heads, depth], np.int64))


def _erfc(site: Site) -> str:
    (x,) = site.op.input
    return site.add("Sub", site.like(x, 1), site.add("Erf", x))


def _log1p(site: Site) -> str:
    (x,) = site.op.input
    return site.add("Log", site.add("Add", x, site.like(x, 1)))


def _expm1(site: Site) -> str:
    (x,) = site.op.input
    return site.add("Sub", site.add("Exp", x), site.like(x, 1))


def _floor_mod(site: Site) -> str | None:
    """tf2onnx rounds a quotient of integers towards zero, here and in FloorDiv."""
    return site.add("Mod", *site.op.input) if site.dtype(site.op.input[0]).kind == "i" else None


def _floor_div(site: Site) -> str | None:
    (x, y), remainder = site.op.input, _floor_mod(site)
    return remainder and site.add("Div", site.add("Sub", x, remainder), y)


def _gather(site: Site) -> str | None:
    """ONNX counts a negative index from the end, where TensorFlow refuses it."""
    table, ids, _ = site.op.input
    axis = site.value(2)
    if axis is None or site.value(1) is not None or site.op.get_attr_value("batch_dims", 0):
        return None
    refused = site.like(ids, np.iinfo(site.dtype(ids)).min)
    ids = site.add("Where", site.add("Less", ids, site.like(ids, 0)), refused, ids)
    return site.add("Gather", table, ids, axis=int(axis))


def _one_hot(site: Site) -> str | None:
    """ONNX's own node counts a negative index from the end too, and takes few dtypes."""
    ids, _, on, off = site.op.input
    depth, shape = site.value(1), site.shape(ids)
    if depth is None or shape is None or site.op.get_attr_value("axis") not in (-1, len(shape)):
        return None
    column = site.add(
        "Reshape", site.cast(ids, np.int64), np.array([0] * len(shape) + [1], np.int64)
    )
    is_hot = site.add("Equal", column, np.arange(int(depth), dtype=np.int64))
    if holds(site.op.inputs[2], 1) and holds(site.op.inputs[3], 0):
        return site.cast(is_hot, site.dtype(on))
    return site.add("Where", is_hot, on, off)


def _bucketize(site: Site) -> str | None:
    """The number of boundaries that a value is not below. NaN is below none, as in TensorFlow."""
    (x,), shape = site.op.input, site.shape(site.op.input[0])
    if shape is None:
        return None
    dtype = np.float64 if site.dtype(x) == np.float64 else np.float32
    boundaries = np.array(site.op.get_attr_value("boundaries", []), dtype)
    column = site.add("Reshape", site.cast(x, dtype), np.array([0] * len(shape) + [1], np.int64))
    passed = site.cast(site.add("Not", site.add("Less", column, boundaries)), np.int32)
    if site.op.graph.opset < 13:
        return site.add("ReduceSum", passed, axes=[-1], keepdims=0)
    return site.add("ReduceSum", passed, np.array([-1], np.int64), keepdims=0)


def _lookup(site: Site) -> str | None:
    handle, x, _ = site.op.input
    default = site.value(2)
    if handle not in site.tables or default is None:
        return None
    found = _label_encoder(site, x, *site.tables[handle], default.item())
    return found if default.dtype == object else site.cast(found, default.dtype)


def _equal(site: Site) -> str | None:
    """Texts can be compared only from opset 19 on."""
    x, word = site.op.input[0], site.value(1)
    if site.dtype(x).kind != "O" or word is None or word.ndim:
        return None
    is_equal = int(site.op.type == "Equal")
    return site.cast(_label_encoder(site, x, word[None], np.array([is_equal]), 1 - is_equal), bool)


def _label_encoder(site: Site, x: str, keys: np.ndarray, values: np.ndarray, default: Any) -> str:
    kinds = {"O": "string", "i": "int64", "f": "float"}
    key_kind, value_kind = kinds[keys.dtype.kind], kinds[values.dtype.kind]
    order = np.argsort(keys)  # a table's own order changes from run to run
    options = {
        f"keys_{key_kind}s": keys[order].tolist(),
        f"values_{value_kind}s": values[order].tolist(),
        f"default_{value_kind}": default,
    }
    x = site.cast(x, np.int64) if key_kind == "int64" else x
    return site.add("LabelEncoder", x, domain="ai.onnx.ml", **options)


def _tensordot(site: Site) -> str | None:
    """Dense makes rows of a sequence, multiplies them and reshapes. MatMul takes it as it is."""
    bound: dict[str, str] = {}
    pattern = ("MatMul", ("Reshape", "x", "rows"), "kernel")
    is_tensordot = re.search(r"(^|/)Tensordot(_\d+)?$", site.op.name)
    if not is_tensordot or not matches(site.op.input[0], pattern, site.op.graph, bound):
        return None
    x, kernel, y = map(site.shape, (bound["x"], bound["kernel"], site.op.output[0]))
    if not (x and kernel and y) or len(x) != len(y) or kernel != [x[-1], y[-1]] or -1 in kernel:
        return None
    return site.add("MatMul", bound["x"], bound["kernel"])


def _select(site: Site) -> str | None:
    """tf2onnx may multiply by 0 and 1 instead, which lets a NaN through."""
    if site.dtype(site.op.input[1]) not in (np.float32, np.float64, np.int32, np.int64):
        return None
    return site.add("Where", *site.op.input)


def _reshape(site: Site) -> str | None:
    """With one free axis, the shape need not be worked out on each call."""
    shape = site.shape(site.op.output[0])
    if shape is None or shape.count(-1) != 1 or 0 in shape:
        return None
    return site.add("Reshape", site.op.input[0], np.array(shape, np.int64))


def _mean(site: Site) -> str | None:
    pooled = _pooled(site, site.op)
    if pooled and site.op.get_attr_value("keep_dims", 0):
        return site.add("Transpose", pooled, perm=[0, 2, 3, 1])
    return pooled and site.add("Flatten", pooled)


def _mean_as_picture(site: Site) -> str | None:
    """Squeeze and excitation reshapes a mean for the next convolution."""
    shape = site.shape(site.op.output[0]) or []
    if len(shape) != 4 or shape[1:] != [1, 1, *(site.shape(site.op.input[0]) or [])[-1:]]:
        return None
    pooled = _pooled(site, site.op.inputs[0])
    return pooled and site.add("Transpose", pooled, perm=[0, 2, 3, 1])


def _pooled(site: Site, op: Node | None) -> str | None:
    """For a mean over rows and columns, ONNX Runtime has a kernel in its blocked layout."""
    if op is None or op.type != "Mean" or not holds(op.inputs[1], [1, 2]):
        return None
    x = op.input[0]
    if len(site.shape(x) or []) != 4 or site.dtype(x) != np.float32:
        return None
    return site.add("GlobalAveragePool", site.add("Transpose", x, perm=[0, 3, 1, 2]))


def _reverse(site: Site) -> str | None:
    axes, source = site.value(1), site.op.inputs[0]
    if axes is None:
        return None
    if source is not None and source.type == "ReverseV2" and holds(source.inputs[1], axes):
        return str(source.input[0])  # Bidirectional turns back what its second layer turned
    back = np.full(len(axes), -1, np.int64)
    end = np.full(len(axes), np.iinfo(np.int64).min)
    return site.add("Slice", site.op.input[0], back, end, axes.astype(np.int64), back)


# Each returns the tensor that replaces the op's output, or None to leave the op to tf2onnx.
_FORMS: dict[str, Callable[[Site], str | None]] = {
    "Bucketize": _bucketize,
    "Einsum": _attention,
    "Equal": _equal,
    "Erfc": _erfc,
    "Expm1": _expm1,
    "FloorDiv": _floor_div,
    "FloorMod": _floor_mod,
    "GatherV2": _gather,
    "Log1p": _log1p,
    "LookupTableFindV2": _lookup,
    "Mean": _mean,
    "Mul": _gelu,
    "NotEqual": _equal,
    "OneHot": _one_hot,
    "Reshape": lambda site: _tensordot(site) or _mean_as_picture(site) or _reshape(site),
    "ReverseV2": _reverse,
    "SelectV2": _select,
}
