"""The models that serving.py times, in stock Keras with random weights, and their plain ONNX."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_compat._keras import Model, keras

_WORDS = 20_000
layers = keras.layers


def mlp() -> Model:
    hidden = [layers.Dense(units, "relu") for units in (200, 100)]
    return keras.Sequential([keras.Input((784,)), *hidden, layers.Dense(10)])


def recurrent(layer: Callable[[], Any]) -> Model:
    words = [keras.Input((100,), dtype="int32"), layers.Embedding(_WORDS, 128)]
    return keras.Sequential([*words, layer(), layers.Dense(2)])


def encoder(tokens: int) -> Model:
    """Six blocks of width 384, the size of MiniLM."""
    ids = keras.Input((tokens,), dtype="int32")
    positions = keras.ops.cumsum(keras.ops.ones_like(ids), axis=1)
    x = layers.Embedding(30_522, 384)(ids) + layers.Embedding(512, 384)(positions)
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(384)(layers.Dense(1536, "gelu")(x)))
    return keras.Model(ids, layers.GlobalAveragePooling1D()(x))


MODELS: dict[str, Callable[[], Model]] = {
    "MLP": mlp,
    "GRU": functools.partial(recurrent, lambda: layers.GRU(128)),
    "LSTM": functools.partial(recurrent, lambda: layers.Bidirectional(layers.LSTM(128))),
    "encoder": functools.partial(encoder, 128),
    "MobileNetV2": lambda: keras.applications.MobileNetV2(weights=None),
    "ResNet50": lambda: keras.applications.ResNet50(weights=None),
}


def examples(model: Model, rows: int) -> NDArray[Any]:
    (spec,) = model.inputs
    random, shape = np.random.default_rng(0), (rows, *spec.shape[1:])
    if spec.dtype == "int32":
        return random.integers(_WORDS, size=shape, dtype="int32")
    return random.random(shape, dtype="float32")


def plain_onnx(model: Model) -> bytes:
    """What tf2onnx alone makes of it, but for Erfc, with which no runtime would open the file."""
    onnx, tf2onnx = map(importlib.import_module, ("onnx", "tf2onnx"))
    specs = [tf.TensorSpec(x.shape, x.dtype, "x") for x in model.inputs]
    call = tf.function(lambda x: model(x, training=False), input_signature=specs, autograph=False)
    converted, _ = tf2onnx.convert.from_function(call, specs, opset=17)
    nodes = converted.graph.node
    for index in reversed([i for i, node in enumerate(nodes) if node.op_type == "Erfc"]):
        (y,) = nodes[index].output
        nodes[index].op_type, nodes[index].output[0] = "Erf", f"{y}_erf"
        nodes.insert(index + 1, onnx.helper.make_node("Sub", [f"{y}_one", f"{y}_erf"], [y]))
        converted.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(1), f"{y}_one"))
    return bytes(converted.SerializeToString())
