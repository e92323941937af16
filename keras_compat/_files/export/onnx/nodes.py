"""ONNX nodes written into a TensorFlow trace, for the converter to pass on as they are."""

import json
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from gradients._tf import Tensor

# This op takes any tensors and a text, and no optimizer looks into it. It is never run.
CARRIER = "PyFunc"
_PREFIX = "onnx:"


def nodes(
    op_type: str,
    inputs: Sequence[Tensor | None],
    outputs: Sequence[tf.TensorSpec],
    **attributes: Any,
) -> list[Tensor]:
    """The outputs of one node. None leaves out an optional input."""
    absent = [index for index, tensor in enumerate(inputs) if tensor is None]
    results: list[Tensor] = tf.raw_ops.PyFunc(
        input=[tensor for tensor in inputs if tensor is not None],
        token=_PREFIX + json.dumps([op_type, absent, attributes]),
        Tout=[spec.dtype for spec in outputs],
        name=op_type,
    )
    return [tf.ensure_shape(y, spec.shape) for y, spec in zip(results, outputs, strict=True)]


def node(op_type: str, inputs: Sequence[Tensor | None], shape: Any, **attributes: Any) -> Tensor:
    """The output of a node that has one, of its first input's dtype."""
    spec = tf.TensorSpec(shape, tf.convert_to_tensor(inputs[0]).dtype)
    return nodes(op_type, inputs, [spec], **attributes)[0]


def read(token: bytes) -> tuple[str, list[int], dict[str, Any]] | None:
    """The op type, absent inputs and attributes in a carrier's text. None for a user's own."""
    text = token.decode()
    return tuple(json.loads(text.removeprefix(_PREFIX))) if text.startswith(_PREFIX) else None


def reshape_tail(x: Tensor, kept: int, tail: Sequence[int]) -> Tensor:
    """Keeps the first axes and reshapes the rest. One that undoes the last costs nothing."""
    shape = [*x.shape[:kept], *tail]
    x = _before_reshape(x, kept)
    if x.shape.as_list() == shape:
        return x
    return node("Reshape", [x, tf.constant([0] * kept + list(tail), tf.int64)], shape)


def _before_reshape(x: Tensor, kept: int) -> Tensor:
    if not tf.is_symbolic_tensor(x) or x.op.type != "EnsureShape":
        return x
    op = x.op.inputs[0].op
    carried = read(op.get_attr("token")) if op.type == CARRIER else None
    if carried is None or carried[0] != "Reshape":
        return x
    moves_kept_axes = tf.get_static_value(op.inputs[1])[:kept].any()  # 0 keeps an axis
    return x if moves_kept_axes else op.inputs[0]
