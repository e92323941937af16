"""Until 2.3, TensorFlow saved an operator between layers as one node of its graph."""

import inspect
from typing import Any

import tensorflow as tf
from google.protobuf import json_format  # type: ignore[import-untyped]

from gradients import _tf
from keras_compat._files.configs import Config
from keras_compat._files.errors import Refusal

_ABSENT = object()


def as_call(saved: Config, tensors: list[Any]) -> tuple[str, dict[str, Any]]:
    """The function of `tf` that computes the node, and its arguments by name."""
    node = json_format.ParseDict(saved["node_def"], tf.compat.v1.NodeDef())
    if (op := _tf.op_definition(node.op)) is None:
        raise Refusal(f"A layer has the op {node.op}, which this TensorFlow does not know")
    constants = {int(place): value for place, value in saved.get("constants", {}).items()}
    others = iter(tensors)
    operands = (constants[i] if i in constants else next(others) for i in range(len(node.input)))

    values = [
        [next(operands) for _ in range(node.attr[operand.number_attr].i)]
        if operand.number_attr
        else next(operands)
        for operand in op.input_arg
    ]
    values += [_plain(node.attr[name]) if name in node.attr else _ABSENT for name in _options(op)]
    # By place, since Python has other names for some.
    *names, _ = inspect.signature(getattr(tf.raw_ops, node.op)).parameters
    arguments = zip(names, values, strict=True)
    return f"raw_ops.{node.op}", {name: value for name, value in arguments if value is not _ABSENT}


def _options(op: Any) -> list[str]:
    """The attributes that do not follow from the operands, those with a default last."""
    implied = {name for it in op.input_arg for name in (it.type_attr, it.number_attr)}
    stated = [attribute for attribute in op.attr if attribute.name not in implied]
    return [it.name for it in sorted(stated, key=lambda it: it.HasField("default_value"))]


def _plain(attribute: Any) -> Any:
    match attribute.WhichOneof("value"):
        case "type":
            return tf.as_dtype(attribute.type).name
        case "s":
            return attribute.s.decode()
        case "list":
            return [*attribute.list.i, *attribute.list.f]
        case "shape":
            return tf.TensorShape(attribute.shape).as_list()
        case kind:
            return getattr(attribute, kind)
