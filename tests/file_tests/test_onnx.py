"""ONNX Runtime gives the model's answers."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import keras_compat as kc
from keras_compat import layers
from tests.file_tests.support import assert_close


def dense(x):
    x = layers.Normalization(mean=[1, 0, -1, 0], variance=[1, 2, 3, 4])(x)
    return layers.LayerNormalization()(layers.Dense(5, "gelu")(x))


def convolutional(x):
    x = layers.BatchNormalization()(layers.Conv2D(3, 2, activation="relu")(x))
    return layers.Flatten()(layers.LayerNormalization(axis=[1, 3])(x))


def recurrent(x):
    return layers.GRU(2)(layers.LSTM(3, return_sequences=True)(x))


def attention(x):
    return layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 2)(x, x))


@pytest.mark.parametrize(
    ("body", "shape"),
    [(dense, (4,)), (convolutional, (4, 4, 2)), (recurrent, (5, 3)), (attention, (3, 4))],
)
def test_agreement_at_several_batch_sizes(tmp_path, body, shape):
    random = np.random.default_rng(0)
    inputs = kc.Input(shape, name="features")
    model = kc.Model(inputs, layers.Dense(2, name="score")(body(inputs)))
    model.set_weights([w + random.uniform(0, 0.3, w.shape) for w in model.get_weights()])
    lowered = ["call" in vars(layer) for layer in model.layers]
    model.export(tmp_path / "model.onnx", format="onnx")
    assert ["call" in vars(layer) for layer in model.layers] == lowered
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for batch_size in [1, 3, 64]:
        x = random.normal(size=(batch_size, *shape)).astype("float32")
        assert_close(session.run(["score"], {"features": x}), model(x))


def test_several_inputs_and_outputs_keep_their_names_and_order(tmp_path):
    b, a = kc.Input((2,), name="b"), kc.Input((2,), name="a")
    model = kc.Model([b, a], [layers.Add(name="sum")([b, a]), layers.Subtract(name="gap")([b, a])])
    model.export(tmp_path / "model.onnx", format="onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert [entry.name for entry in session.get_inputs()] == ["b", "a"]
    assert [entry.name for entry in session.get_outputs()] == ["sum", "gap"]
    x = np.ones((1, 2), "float32")
    assert_close(session.run(None, {"b": 3 * x, "a": x}), [4 * x, 2 * x])


def test_an_op_that_onnx_lacks_is_named_and_nothing_is_written(tmp_path):
    model = kc.Sequential([kc.Input((2,)), layers.Lambda(tf.math.digamma)])
    with pytest.raises(ValueError, match="no form of Digamma"):
        model.export(tmp_path / "model.onnx", format="onnx")
    assert not list(tmp_path.iterdir())
