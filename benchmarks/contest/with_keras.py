"""The contestant that runs one Keras script, on stock Keras or on this package."""

import importlib
import time
from typing import Any

import keras

from benchmarks.contest import protocol
from benchmarks.contest.workloads import VOCABULARY


def build(k: Any, name: str, example: tuple[int, ...], **flags: Any) -> Any:
    layers = k.layers
    x = inputs = k.Input(example, dtype="int32" if name == "lstm" else "float32")
    optimizer = k.optimizers.SGD(0.01, momentum=0.9)
    if name == "mlp":
        x = layers.Dense(10)(layers.Dense(100, "relu")(layers.Dense(200, "relu")(x)))
    elif name == "lenet":
        for filters in (20, 50):
            x = layers.MaxPooling2D()(layers.Conv2D(filters, 5, activation="tanh")(x))
        x = layers.Dense(10)(layers.Dense(500, "tanh")(layers.Flatten()(x)))
    elif name == "batchnorm":
        for filters in (32, 64):
            x = layers.BatchNormalization()(layers.Conv2D(filters, 3, padding="same")(x))
            x = layers.MaxPooling2D()(layers.ReLU()(x))
        x = layers.Dense(10)(layers.Flatten()(x))
    elif name == "lstm":
        x = layers.LSTM(256, return_sequences=True)(layers.Embedding(VOCABULARY, 64)(x))
        x, optimizer = layers.Dense(VOCABULARY)(x), k.optimizers.Adam()
    elif name == "transformer":
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(128)(layers.Dense(512, "relu")(x)))
        x, optimizer = layers.Dense(10)(layers.GlobalAveragePooling1D()(x)), k.optimizers.Adam()
    else:
        x = layers.LayerNormalization()(x)
    model = k.Model(inputs, x)
    model.compile(optimizer, k.losses.SparseCategoricalCrossentropy(from_logits=True), **flags)
    return model


class Rounds(keras.callbacks.Callback):  # type: ignore[misc]
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.started = protocol.await_turn()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        protocol.answer(self.started)


class RoundsFromFirstBatch(Rounds):
    """Stock Keras at times idles for a second before an epoch's first batch. Leave that out."""

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch == 0:
            self.started = time.perf_counter()


class OneStep(keras.callbacks.Callback):  # type: ignore[misc]
    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.model.stop_training = True


def main() -> None:
    options, x, y = protocol.arguments()
    k = keras if options.stock else importlib.import_module("keras_compat")
    flags = {
        "jit_compile": options.jit or "auto",
        "steps_per_execution": options.steps_per_execution,
    }
    settings = {"batch_size": options.batch, "verbose": 0}
    few = slice(protocol.FEW_STEPS * options.batch)
    while True:
        model = build(k, options.model, x.shape[1:], **flags)
        if options.measure == "epochs" and options.model != "layernorm":
            rounds = RoundsFromFirstBatch() if options.stock else Rounds()
            model.fit(x, y, epochs=protocol.MANY_EPOCHS, callbacks=[rounds], **settings)
        while options.measure == "epochs":
            started = protocol.await_turn()
            model.predict(x, **settings)
            protocol.answer(started)
        started = protocol.await_turn()
        if options.measure == "first-step":
            model.fit(x, y, epochs=protocol.MANY_EPOCHS, callbacks=[OneStep()], **settings)
        else:
            model.fit(x[few], y[few], **settings)
        protocol.answer(started)


if __name__ == "__main__":
    main()
