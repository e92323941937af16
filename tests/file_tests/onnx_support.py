"""Exports a model, and looks at the file through ONNX Runtime."""

import collections

import keras
import numpy as np
import onnx
import tensorflow as tf

import keras_compat as kc
from keras_compat import layers
from keras_compat._files.export.onnx.runtime import onnxruntime  # with its telemetry off


class Exported:
    def __init__(self, model, folder, **options):
        self.model, self.path = model, folder / "model.onnx"
        self.moved = model.export(self.path, **options)
        onnx.checker.check_model(self.path)
        self.file = onnx.load(self.path)
        settings = onnxruntime.SessionOptions()
        settings.log_severity_level = 4
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        settings.optimized_model_filepath = str(folder / "as_run.onnx")
        onnxruntime.InferenceSession(self.path, settings)
        self.nodes, self.nodes_run = counted(self.file), counted(onnx.load(folder / "as_run.onnx"))
        settings = onnxruntime.SessionOptions()
        settings.log_severity_level = 4
        self.session = onnxruntime.InferenceSession(self.path, settings)

    def run(self, *inputs):
        names = [entry.name for entry in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, inputs, strict=True)))

    def assert_agrees(self, *inputs, tolerance=1e-5):
        tensors = [tf.constant(x) for x in inputs]
        expected = self.model(tensors if len(tensors) > 1 else tensors[0], training=False)
        pairs = zip(self.run(*inputs), keras.tree.flatten(expected), strict=True)
        for entry, (actual, right) in zip(self.session.get_outputs(), pairs, strict=True):
            right = np.asarray(right)
            assert (actual.shape, actual.dtype) == (right.shape, right.dtype), entry.name
            if right.dtype == object:
                assert actual.tolist() == right.astype(bytes).astype(str).tolist(), entry.name
            else:
                np.testing.assert_allclose(actual, right, tolerance, tolerance, err_msg=entry.name)


def counted(file):
    return collections.Counter(node.op_type for node in file.graph.node)


def stirred(model):
    """With no bias left at 0 and no scale at 1, where a mix-up would not show."""
    random = np.random.default_rng(0)
    for weight in model.weights:
        if weight.dtype == "float32":
            weight.assign(
                weight + random.uniform(0, 0.3, weight.shape) / np.prod(weight.shape[:-1])
            )
    return model


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def encoder(blocks, width=32, words=100):
    ids = kc.Input((None,), dtype="int32")
    x = layers.Embedding(words, width)(ids)
    for _ in range(blocks):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, width // 4)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(x)))
    return kc.Model(ids, layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))
