"""The workloads' models, in `k`, which is stock Keras or this package."""

import importlib
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.contest.workloads import CLASSES, MINILM, Workload


def build(k: Any, workload: Workload, **flags: Any) -> Any:
    if workload.model == "minilm":
        model = _minilm(k)
    else:
        inputs = k.Input(workload.example, dtype="int32" if workload.words else "float32")
        model = k.Model(inputs, _MODELS[workload.model](k, inputs, workload))
    optimizer = k.optimizers.Adam(1e-4) if workload.adam else k.optimizers.SGD(0.01, momentum=0.9)
    model.compile(optimizer, k.losses.SparseCategoricalCrossentropy(from_logits=True), **flags)
    return model


def _mlp(k: Any, x: Any, _: Workload) -> Any:
    return k.layers.Dense(CLASSES)(k.layers.Dense(100, "relu")(k.layers.Dense(200, "relu")(x)))


def _lenet(k: Any, x: Any, _: Workload) -> Any:
    for filters in (20, 50):
        x = k.layers.MaxPooling2D()(k.layers.Conv2D(filters, 5, activation="tanh")(x))
    return k.layers.Dense(CLASSES)(k.layers.Dense(500, "tanh")(k.layers.Flatten()(x)))


def _batchnorm(k: Any, x: Any, _: Workload) -> Any:
    for filters in (32, 64):
        x = k.layers.BatchNormalization()(k.layers.Conv2D(filters, 3, padding="same")(x))
        x = k.layers.MaxPooling2D()(k.layers.ReLU()(x))
    return k.layers.Dense(CLASSES)(k.layers.Flatten()(x))


def _lstm(k: Any, x: Any, workload: Workload) -> Any:
    x = k.layers.LSTM(256, return_sequences=True)(k.layers.Embedding(workload.words, 64)(x))
    return k.layers.Dense(workload.words)(x)


def _bidirectional(k: Any, x: Any, workload: Workload) -> Any:
    x = k.layers.Bidirectional(k.layers.LSTM(128))(k.layers.Embedding(workload.words, 128)(x))
    return k.layers.Dense(CLASSES)(x)


def _block(k: Any, x: Any, activation: str, dropout: float) -> Any:
    def added(x: Any, y: Any) -> Any:
        return k.layers.LayerNormalization()(x + (k.layers.Dropout(dropout)(y) if dropout else y))

    width = x.shape[-1]
    x = added(x, k.layers.MultiHeadAttention(4, width // 4, dropout=dropout)(x, x))
    return added(x, k.layers.Dense(width)(k.layers.Dense(4 * width, activation)(x)))


def _transformer(k: Any, x: Any, _: Workload) -> Any:
    return k.layers.Dense(CLASSES)(k.layers.GlobalAveragePooling1D()(_block(k, x, "relu", 0)))


def _encoder(k: Any, x: Any, workload: Workload) -> Any:
    x = k.layers.Embedding(workload.words, 256)(x)
    for _ in range(4):
        x = _block(k, x, "gelu", 0.1)
    return k.layers.Dense(CLASSES)(k.layers.GlobalAveragePooling1D()(x))


def _resnet(k: Any, x: Any, _: Workload) -> Any:
    def convolved(x: Any, filters: int, size: int, stride: int = 1) -> Any:
        convolution = k.layers.Conv2D(filters, size, stride, "same", use_bias=False)
        return k.layers.BatchNormalization()(convolution(x))

    x = k.layers.ReLU()(convolved(x, 32, 3))
    for filters, stride in ((32, 1), (32, 1), (64, 2), (64, 1), (128, 2), (128, 1)):
        y = convolved(k.layers.ReLU()(convolved(x, filters, 3, stride)), filters, 3)
        x = k.layers.ReLU()(y + (convolved(x, filters, 1, stride) if stride > 1 else x))
    return k.layers.Dense(CLASSES)(k.layers.GlobalAveragePooling2D()(x))


def _mobilenet(k: Any, x: Any, workload: Workload) -> Any:
    body = k.applications.MobileNetV2(x.shape[1:], include_top=False, weights=None, pooling="avg")
    body.trainable = workload.model != "frozen"
    return k.layers.Dense(CLASSES)(k.layers.Dropout(0.2)(body(x)))


def _minilm(k: Any) -> Any:
    """Ours takes texts. Stock Keras opens the same layers from a file, and takes ids."""
    pretrained = importlib.import_module("keras_compat").pretrained
    model = pretrained.load(MINILM, class_names=map(str, range(CLASSES)))
    pretrained.unfreeze(model)
    if hasattr(k, "pretrained"):
        return model
    with tempfile.TemporaryDirectory() as folder:
        pretrained.id_model(model).save(file := Path(folder, "ids.keras"))
        return k.models.load_model(file)


_MODELS = {
    "mlp": _mlp,
    "lenet": _lenet,
    "batchnorm": _batchnorm,
    "lstm": _lstm,
    "transformer": _transformer,
    "layernorm": lambda k, x, _: k.layers.LayerNormalization()(x),
    "mobilenet": _mobilenet,
    "frozen": _mobilenet,
    "resnet": _resnet,
    "encoder": _encoder,
    "bidirectional": _bidirectional,
}
