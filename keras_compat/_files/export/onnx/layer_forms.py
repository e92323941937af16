"""The layers that are traced as ONNX's own nodes, in place of the many ops that Keras uses."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from gradients._tf import Tensor
from keras_compat import _keras, _lowerings
from keras_compat._files.export.onnx import recurrent
from keras_compat._files.export.onnx.nodes import node, reshape_tail
from keras_compat._keras import Layer

# Any score vanishes beside it, so a query with no key to look at weighs all alike, as in Keras.
_MASKED_SCORE = -1e30


@dataclass(frozen=True)
class Form:
    """Stands in for a method of a layer.

    Attributes:
        compute: Takes the layer and the method's arguments. Returns None to leave a call to Keras.
        method: The name of the method.
        opset: The first opset that has its nodes.
        needs_float32: Whether a layer that computes in another dtype keeps Keras's method.
    """

    compute: Callable[..., Any]
    method: str = "call"
    opset: int = 1
    needs_float32: bool = True

    def or_else(self, layer: Layer, method: Callable[..., Any], /, *args: Any, **kw: Any) -> Any:
        tensors = filter(tf.is_tensor, keras.tree.flatten([args, kw]))
        is_plain = all(isinstance(x, tf.Tensor) and x.shape.rank is not None for x in tensors)
        result = self.compute(layer, *args, **kw) if is_plain else None
        return method(*args, **kw) if result is None else result


def form_of(layer: Layer, opset: int | None) -> Form | None:
    own_class = type(layer)
    for layer_class, form in _FORMS.items():
        if issubclass(own_class, layer_class) and _lowerings.computes_as(own_class, layer_class):
            fits_dtype = layer.compute_dtype == "float32" or not form.needs_float32
            fits_opset = opset is None or opset >= form.opset
            return form if fits_dtype and fits_opset and not layer.quantization_mode else None
    return None


def _layer_normalization(layer: Layer, inputs: Tensor) -> Tensor | None:
    rank = inputs.shape.rank
    axes = [axis % rank for axis in layer.axis]
    if layer.rms_scaling or inputs.dtype != tf.float32 or axes != list(range(axes[0], rank)):
        return None
    scale = tf.ones(inputs.shape[axes[0] :]) if layer.gamma is None else layer.gamma
    return node(
        "LayerNormalization",
        [inputs, scale, layer.beta],
        inputs.shape,
        axis=-len(axes),
        epsilon=float(layer.epsilon),
    )


def _batch_normalization(
    layer: Layer, inputs: Tensor, training: bool | None = None, mask: Tensor | None = None
) -> Tensor | None:
    """Between convolutions, ONNX Runtime keeps its blocked layout only through this node."""
    if training or inputs.shape.rank != 4 or layer.axis % 4 != 3 or inputs.dtype != tf.float32:
        return None
    x = tf.transpose(inputs, [0, 3, 1, 2])
    scale = layer.gamma if layer.scale else tf.ones(x.shape[1])
    offset = layer.beta if layer.center else tf.zeros(x.shape[1])
    operands = [x, scale, offset, layer.moving_mean, layer.moving_variance]
    y = node("BatchNormalization", operands, x.shape, epsilon=float(layer.epsilon))
    return tf.transpose(y, [0, 2, 3, 1])


def _convolution(layer: Layer, inputs: Tensor) -> Tensor | None:
    """For groups or channels first, Keras compiles with XLA anew on each call, and that prints."""
    axis = 1 if layer.data_format == "channels_first" else -1
    if (layer.groups, axis) == (1, -1) or min(max(layer.strides), max(layer.dilation_rate)) > 1:
        return None
    x = keras.ops.moveaxis(inputs, axis, -1) if axis == 1 else inputs
    if layer.padding == "causal":
        x = tf.pad(x, [[0, 0], [layer.dilation_rate[0] * (layer.kernel_size[0] - 1), 0], [0, 0]])
    padding = "SAME" if layer.padding == "same" else "VALID"
    y = tf.nn.convolution(x, layer.kernel, layer.strides, padding, dilations=layer.dilation_rate)
    if layer.use_bias:
        y += layer.bias
    return layer.activation(keras.ops.moveaxis(y, -1, axis) if axis == 1 else y)


def _einsum_dense(layer: Layer, inputs: Tensor, training: bool | None = None) -> Tensor | None:
    """An equation that sums the input's last axes against the kernel's first is a MatMul."""
    match = re.fullmatch(r"([\w.]+?)(\w+),\2(\w+)->\1\3", layer.equation)
    if match is None or inputs.dtype != tf.float32:
        return None
    kernel, summed = tf.convert_to_tensor(layer.kernel), len(match[2])
    kept, made = inputs.shape.rank - summed, kernel.shape[summed:]
    if layer.bias is not None and layer.bias.shape != tuple(made):
        return None
    depth = math.prod(kernel.shape[:summed])
    y = tf.matmul(reshape_tail(inputs, kept, [depth]), tf.reshape(kernel, [depth, -1]))
    if layer.bias is not None:
        y += tf.reshape(layer.bias, [-1])
    return layer.activation(reshape_tail(y, kept, made))


def _attention(
    layer: Layer,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None = None,
    training: bool | None = None,
    return_attention_scores: bool = False,
    use_causal_mask: bool = False,
) -> tuple[Tensor, None] | None:
    if training or return_attention_scores or query.shape.rank != 4:
        return None
    heads, depth = value.shape[2:]
    query, key, value = (reshape_tail(x, 2, [math.prod(x.shape[2:])]) for x in (query, key, value))
    mask = bias = None
    if attention_mask is not None:
        mask = tf.cast(attention_mask, tf.bool)
        while mask.shape.rank < 4:
            mask = tf.expand_dims(mask, -3)
        # ONNX Runtime broadcasts over the batch and the heads only.
        lengths = [tf.shape(x, tf.int64)[1:2] for x in (query, key)]
        bias = node(
            "Expand",
            [tf.where(mask, 0.0, _MASKED_SCORE), tf.concat(lengths, 0)],
            [*mask.shape[:2], query.shape[1], key.shape[1]],
        )
    y = node(
        "Attention",
        [query, key, value, bias],
        [*query.shape[:2], heads * depth],
        q_num_heads=heads,
        kv_num_heads=heads,
        is_causal=int(use_causal_mask),
    )
    if mask is not None and layer.dropout:
        # With a dropout rate Keras takes another path, on which a query with no key gives zeros.
        has_key = tf.transpose(tf.reduce_max(tf.cast(mask, tf.float32), -1), [0, 2, 1])
        y *= has_key if has_key.shape[2] == 1 else tf.repeat(has_key, depth, 2)
    return reshape_tail(y, 2, [heads, depth]), None


def _embedding(layer: Layer, inputs: Tensor) -> Tensor:
    """Gather takes and refuses the same ids as Keras does: -1 is the last row."""
    ids = inputs if inputs.dtype in (tf.int32, tf.int64) else tf.cast(inputs, tf.int32)
    rows = node("Gather", [layer.embeddings, ids], ids.shape.concatenate([layer.output_dim]))
    return tf.cast(rows, layer.compute_dtype)


def _lookup(layer: Layer, inputs: Tensor) -> Tensor | None:
    """With no index for unknown words Keras asserts, which ONNX cannot. But -1 fails a gather."""
    if layer.num_oov_indices or layer.invert:
        return None
    ids = getattr(type(layer), _keras.LOOKS_UP)(layer, inputs)
    return ids + tf.gather(tf.zeros(1, ids.dtype), tf.minimum(ids, 0))


CONVOLUTION = Form(_convolution)  # in TensorFlow's own ops, so it can also run
RECURRENT = Form(recurrent.steps, "inner_loop")
_FORMS: dict[type, Form] = {
    layers.Conv1D: CONVOLUTION,
    layers.Conv2D: CONVOLUTION,
    layers.LayerNormalization: Form(_layer_normalization, opset=17),
    layers.BatchNormalization: Form(_batch_normalization),
    layers.EinsumDense: Form(_einsum_dense),
    layers.MultiHeadAttention: Form(_attention, _keras.ATTENDS, opset=23),
    layers.Embedding: Form(_embedding, needs_float32=False),
    layers.StringLookup: Form(_lookup, _keras.LOOKS_UP, needs_float32=False),
    layers.IntegerLookup: Form(_lookup, _keras.LOOKS_UP, needs_float32=False),
    layers.LSTM: RECURRENT,
    layers.GRU: RECURRENT,
    layers.SimpleRNN: RECURRENT,
    layers.RNN: RECURRENT,
}
