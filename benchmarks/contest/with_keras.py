"""The contestant that runs one Keras script, on stock Keras or on this package."""

import importlib
import time
from typing import Any

import keras
import tensorflow as tf

from benchmarks.contest import keras_models, protocol
from benchmarks.contest.workloads import MINILM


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


def _tokenized(texts: Any, y: Any, batch: int) -> tf.data.Dataset:
    """Stock Keras at its best: tokenized beforehand, and each batch padded to its own longest."""
    pretrained = importlib.import_module("keras_compat").pretrained
    model = pretrained.load(MINILM)
    starts = range(0, len(texts), batch)
    batches = [(pretrained.tokenize(model, texts[i : i + batch]), y[i : i + batch]) for i in starts]
    specs = tf.nest.map_structure(lambda x: tf.TensorSpec([None] * x.ndim, x.dtype), batches[0])
    dataset = tf.data.Dataset.from_generator(lambda: batches, output_signature=specs)
    return dataset.apply(tf.data.experimental.assert_cardinality(len(batches))).cache()


def main() -> None:
    options, workload, x, y = protocol.arguments()
    k = keras if options.stock else importlib.import_module("keras_compat")
    flags = {
        "jit_compile": options.jit or "auto",
        "steps_per_execution": options.steps_per_execution,
    }
    settings = {"batch_size": workload.batch, "verbose": 0}
    few = slice(protocol.FEW_STEPS * workload.batch)
    while True:
        model = keras_models.build(k, workload, **flags)
        if options.measure == "epochs" and workload.model != "layernorm":
            rounds = RoundsFromFirstBatch() if options.stock else Rounds()
            data = (x, y)
            if options.stock and workload.model == "minilm":
                data = (_tokenized(x, y, workload.batch), None)
            elif options.dataset:
                data = (k.data.from_arrays(*data).shuffle().batch(workload.batch), None)
            model.fit(*data, epochs=protocol.MANY_EPOCHS, callbacks=[rounds], **settings)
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
