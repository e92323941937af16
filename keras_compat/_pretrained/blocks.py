"""Stock Keras layers, each applied to a symbolic tensor and filled from PyTorch's tensors.

`name` is the PyTorch module's, and sizes come from its tensors. Layers start at zero, since
random numbers would only be overwritten. There is no dropout: a frozen body must run without it,
and `training=False` on a nested model also reaches the layers that follow.
"""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf
from keras import KerasTensor, Layer, initializers, layers, ops

from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Array, Weights

Activation = str | Callable[[KerasTensor], KerasTensor] | None

# With fewer channels, oneDNN's gradient of a strided 1×1 kernel corrupts the heap under AVX-512.
_NARROW = 16


def _tanh_gelu(x: KerasTensor) -> KerasTensor:
    return ops.gelu(x, approximate=True)


_ACTIVATIONS: dict[str, Activation] = {
    **{name: name for name in ("gelu", "relu", "relu6", "silu", "swish", "mish", "tanh")},
    **dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), _tanh_gelu),
    "gelu_python": "gelu",
}


def activation_of(config: Settings, setting: str = "hidden_act") -> Activation:
    return config.choose(setting, "gelu", _ACTIVATIONS)


def layer_name(name: str) -> str:
    return name.replace(".", "_")


def dense(
    weights: Weights, name: str, x: KerasTensor, activation: Activation = None, *, bias: bool = True
) -> KerasTensor:
    values = _linear(weights, name, x.shape[-1], None, bias)
    layer = layers.Dense(
        values[0].shape[1],
        activation=None if callable(activation) else activation,
        use_bias=bias,
        kernel_initializer="zeros",
        name=layer_name(name),
    )
    y = _filled(layer, values, x)
    return activation(y) if callable(activation) else y


def layer_norm(weights: Weights, name: str, x: KerasTensor, epsilon: float) -> KerasTensor:
    values = [weights.take(f"{name}.{part}", x.shape[-1]) for part in ("weight", "bias")]
    return _filled(layers.LayerNormalization(epsilon=epsilon, name=layer_name(name)), values, x)


def embedding(
    weights: Weights, name: str, ids: KerasTensor, width: int | None = None
) -> KerasTensor:
    return rows_of(weights.take(f"{name}.weight", None, width), name, ids)


def rows_of(table: Array, name: str, ids: KerasTensor) -> KerasTensor:
    """A vocabulary can be most of a model, so its variable starts as the table, not at zero."""
    # convert_to_tensor would make a second copy on the way.
    pending = [tf.raw_ops.Identity(input=table)]  # emptied, since Keras may keep the initializer
    layer = layers.Embedding(
        *table.shape,
        embeddings_initializer=lambda shape, dtype: ops.cast(pending.pop(), dtype),
        name=layer_name(name),
    )
    rows = layer(ids)
    layer.embeddings_initializer = initializers.Zeros()  # one that can be saved
    return rows


def positions(sequences: KerasTensor) -> KerasTensor:
    """0, 1, 2... along each row of a (batch, length) tensor."""
    return ops.cumsum(ops.ones_like(sequences, dtype="int32"), axis=1) - 1


def self_attention(
    weights: Weights,
    name: str,
    projections: Sequence[str],
    x: KerasTensor,
    *,
    heads: int,
    mask: KerasTensor | None = None,
    bias: bool = True,
) -> KerasTensor:
    """`projections` names the modules for the query, the key, the value and the output.

    `mask` is (batch, 1, length). `bias` says whether the first three have one.
    """
    width = x.shape[-1]
    depth = head_depth(weights, width, heads)
    values: list[Array] = []
    for projection in projections[:3]:
        kernel, *offset = _linear(weights, f"{name}.{projection}", width, width, bias)
        values.append(kernel.reshape(width, heads, depth))
        values.append((offset[0] if bias else np.zeros(width, np.float32)).reshape(heads, depth))
    kernel, output_offset = _linear(weights, f"{name}.{projections[3]}", width, width, True)
    values += [kernel.reshape(heads, depth, width), output_offset]
    layer = layers.MultiHeadAttention(
        heads, depth, kernel_initializer="zeros", name=layer_name(name)
    )
    return _filled(layer, values, x, x, attention_mask=mask)


def head_depth(weights: Weights, width: int, heads: int) -> int:
    if width % heads:
        raise ValueError(f"{weights.source} has {heads} heads, which do not divide {width} units.")
    return width // heads


def convolution(
    weights: Weights,
    name: str,
    x: KerasTensor,
    stride: int = 1,
    *,
    pads: bool = True,
    bias: bool = False,
) -> KerasTensor:
    """`pads` adds half a kernel on every side. Keras's "same" is that only at stride 1."""
    kernel = weights.take(f"{name}.weight", None, None, None, None).transpose(2, 3, 1, 0)
    *size, depth, filters = kernel.shape
    if stride > 1 and size == [1, 1] and depth < _NARROW:
        x, stride = x[:, ::stride, ::stride], 1
    if pads and stride > 1 and size[0] > 1:
        x = layers.ZeroPadding2D(size[0] // 2, data_format="channels_last")(x)
    layer = layers.Conv2D(
        filters,
        size,
        stride,
        padding="same" if pads and stride == 1 else "valid",
        data_format="channels_last",
        groups=x.shape[-1] // depth,
        use_bias=bias,
        kernel_initializer="zeros",
        name=layer_name(name),
    )
    return _filled(layer, [kernel, weights.take(f"{name}.bias", filters)] if bias else [kernel], x)


def batch_norm(weights: Weights, name: str, x: KerasTensor) -> KerasTensor:
    parts = ("weight", "bias", "running_mean", "running_var")
    values = [weights.take(f"{name}.{part}", x.shape[-1]) for part in parts]
    layer = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=layer_name(name))
    return _filled(layer, values, x)


def _linear(weights: Weights, name: str, inputs: int, units: int | None, bias: bool) -> list[Array]:
    kernel = weights.take(f"{name}.weight", units, inputs).T
    return [kernel, weights.take(f"{name}.bias", kernel.shape[1])] if bias else [kernel]


def _filled(
    layer: Layer, values: Sequence[Array], *inputs: KerasTensor, **options: KerasTensor | None
) -> KerasTensor:
    output = layer(*inputs, **options)
    layer.set_weights(values)
    return output
