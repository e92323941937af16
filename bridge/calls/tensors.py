"""Tensors, variables, raw ops and compiled functions."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from bridge._private import EagerTensor, element_count
from gradients import _tf
from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._support import copying

mask_of = _keras.get_keras_mask


def weigh(value: Any) -> int:
    """About how many bytes a handle keeps alive."""
    if type(value) is EagerTensor:
        return int(element_count(value) * value.dtype.size)
    return weigh(value.values) if isinstance(value, tf.IndexedSlices) else 0


def flatten(value: Any) -> list[Any]:
    return list(keras.tree.flatten(value if isinstance(value, list | tuple | dict) else [value]))


def as_tensor(value: Any) -> Tensor:
    """C# passes a number as itself, so that it can take the other operand's dtype."""
    return value if hasattr(value, "dtype") else tf.convert_to_tensor(value)


def unwrap_variables(values: list[Any]) -> list[Any]:
    """Keras's ops take its own variable alone, but in a list only TensorFlow's.

    This must not read them: it runs before the caller's tapes are entered.
    """
    return [x.value if isinstance(x, keras.Variable) else x for x in values]


def from_array(array: Any) -> Tensor:
    if tf.executing_eagerly():
        return copying.to_tensor(array)
    with tf.init_scope():  # a constant of the graph being traced would be useless after it
        return copying.to_tensor(array)


def shape_of(value: Any) -> list[int | None]:
    return list(as_tensor(value).shape)


def dtype_of(value: Any) -> Any:
    return as_tensor(value).dtype


def has_values(value: Any) -> bool:
    return tf.executing_eagerly() and not (
        keras.backend.is_keras_tensor(value) or tf.is_symbolic_tensor(value)
    )


def index(value: Any, parts: Sequence[Any]) -> Tensor:
    key = tuple(slice(*p) if isinstance(p, tuple) else ... if p == "..." else p for p in parts)
    return (value if keras.backend.is_keras_tensor(value) else tf.convert_to_tensor(value))[key]


def make_variable(initial: Any, trainable: bool, name: str | None) -> Any:
    tensor = tf.convert_to_tensor(initial)
    return keras.Variable(tensor, dtype=tensor.dtype.name, trainable=trainable, name=name)


def raw_op(name: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
    definition, function = _tf.op_definition(name), getattr(tf.raw_ops, name, None)
    if definition is None or function is None:
        raise ValueError(f"TensorFlow has no op named {name!r}.")
    known = [attribute.name for attribute in definition.attr]
    if unknown := [key for key in attributes if key not in known]:
        raise ValueError(f"{name} has no attribute {unknown[0]!r}. It has: {', '.join(known)}.")
    accepted = list(inspect.signature(function).parameters)
    arguments = dict(zip(accepted, _group_inputs(definition, inputs), strict=False))
    arguments.update((key, value) for key, value in attributes.items() if key in accepted)
    outputs = function(**arguments)
    return [] if outputs is None or isinstance(outputs, tf.Operation) else outputs


def _group_inputs(definition: Any, inputs: list[Any]) -> list[Any]:
    """The lists among an op's inputs share equally what its single inputs leave."""
    is_list = [bool(arg.number_attr or arg.type_list_attr) for arg in definition.input_arg]
    spare, lists = len(inputs) - is_list.count(False), is_list.count(True)
    if spare < 0 or (spare % lists if lists else spare):
        names = ", ".join(arg.name for arg in definition.input_arg)
        raise ValueError(f"{definition.name} takes the inputs ({names}). Received {len(inputs)}.")
    remaining = (tf.convert_to_tensor(x) if hasattr(x, "dtype") else x for x in inputs)
    return [
        [next(remaining) for _ in range(spare // lists)] if many else next(remaining)
        for many in is_list
    ]


def compile_function(function: Callable[..., Any], jit_compile: bool) -> Any:
    return tf.function(
        lambda *inputs: function(*inputs),
        autograph=False,
        jit_compile=jit_compile,
        reduce_retracing=True,
    )


def run_function(function: Any, inputs: Sequence[Any]) -> Any:
    # A Python number would be traced anew for each value.
    tensors = [tf.convert_to_tensor(value) for value in inputs]
    # Some of a graph's fused kernels abort on an empty tensor, and there is little to compute.
    if any(type(x) is EagerTensor and element_count(x) == 0 for x in tensors):
        return function.python_function(*tensors)
    return function(*tensors)
