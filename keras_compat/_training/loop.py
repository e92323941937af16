"""`fit`, `evaluate` and `predict` over arrays or a tf.data.Dataset. Keras's take the rest."""

import collections
import warnings
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._support import cluster
from keras_compat._training import frozen_prefix
from keras_compat._training.feeding.arrays import Arrays
from keras_compat._training.feeding.cursor import Cursor, Source
from keras_compat._training.feeding.streams import Stream
from keras_compat._training.hooks import Phase, watches_batches
from keras_compat._training.outputs import Joined
from keras_compat._training.step_function import StepFunction, StepRunner

Logs = dict[str, Any]


def fit(
    model: Model,
    x: Any,
    y: Any,
    batch_size: int | None,
    epochs: int,
    verbose: int | str,
    callbacks: Any,
    validation_split: float,
    validation_data: Any,
    shuffle: bool,
    class_weight: Any,
    sample_weight: Any,
    initial_epoch: int,
    validation_batch_size: int | None,
    validation_freq: int | list[int],
) -> Any:
    if validation_split and validation_data is None:
        (x, y, sample_weight), validation_data = _keras.train_validation_split(
            (x, y, sample_weight), validation_split
        )
    source = _source(x, y, sample_weight, batch_size, class_weight)
    held_out = None
    if validation_data is not None:
        held_out = keras.utils.unpack_x_y_sample_weight(validation_data)
        if not isinstance(held_out[0], tf.data.Dataset):  # converted once, not in each epoch
            held_out = keras.utils.unpack_x_y_sample_weight(Arrays.of(*held_out).data)
    callbacks = _listed(callbacks, model, verbose, source, epochs=epochs, add_history=True)

    model.stop_training = False
    model.make_train_function()
    callbacks.on_train_begin()
    logs = None
    first = _keras.first_epoch(model) or initial_epoch
    with frozen_prefix.remembering(model, epochs, source.batches):
        for epoch in range(first, epochs):
            model.reset_metrics()
            callbacks.on_epoch_begin(epoch)
            # All the epochs count, so that a fit that resumes chooses as the whole one did.
            cursor = source.start(epochs, epoch if shuffle else None)
            logs = dict(_final_logs(model, _calls(model, "train", cursor, callbacks)))
            if held_out and _keras.validates_in(model, epoch, validation_freq):
                scores = model.evaluate(
                    x=held_out[0],
                    y=held_out[1],
                    sample_weight=held_out[2],
                    batch_size=validation_batch_size or batch_size,
                    callbacks=callbacks,
                    return_dict=True,
                )
                logs.update((f"val_{name}", score) for name, score in scores.items())
            callbacks.on_epoch_end(epoch, logs)
            if model.stop_training:
                break
    if isinstance(model.optimizer, keras.Optimizer) and epochs > 0:
        model.optimizer.finalize_variable_values(model.trainable_weights)
    callbacks.on_train_end(logs=logs)
    return model.history


def evaluate(
    model: Model,
    x: Any,
    y: Any,
    batch_size: int | None,
    verbose: int | str,
    sample_weight: Any,
    callbacks: Any,
    return_dict: bool,
) -> Any:
    source = _source(x, y, sample_weight, batch_size)
    callbacks = _listed(callbacks, model, verbose, source)
    model.make_test_function()
    model.stop_evaluating = False
    callbacks.on_test_begin()
    model.reset_metrics()
    calls = _calls(model, "test", source.start(), callbacks)
    logs = _keras.pythonify_logs(_final_logs(model, calls))
    callbacks.on_test_end(logs)
    return logs if return_dict else _keras.in_order_of_metrics(model, logs)


def predict(
    model: Model,
    runner: StepRunner,
    x: Any,
    batch_size: int | None,
    verbose: int | str,
    callbacks: Any,
) -> Any:
    arrays = Arrays.of(x, batch_size=batch_size, resident=False)  # each row is read only once
    callbacks = _listed(callbacks, model, verbose, arrays)
    cursor = arrays.start()
    is_watched = watches_batches(callbacks, "predict")
    model.stop_predicting = False
    callbacks.on_predict_begin()
    joined = None
    while cursor.has_more and (joined is None or not model.stop_predicting):
        first_row = cursor.row
        callbacks.on_predict_batch_begin(cursor.position)
        outputs = runner.advance(cursor, 1 if is_watched or model.stop_predicting else None)
        if joined is None:
            joined = keras.tree.map_structure(lambda _: Joined(arrays.rows), outputs)
        for output, part in zip(*map(keras.tree.flatten, (joined, outputs)), strict=True):
            output.add(part, cursor.row - first_row)
        logs = {"outputs": outputs} if is_watched else {}  # Keras copies what is logged
        callbacks.on_predict_batch_end(cursor.position - 1, logs)
    callbacks.on_predict_end()
    return keras.tree.map_structure(Joined.result, joined)


def _source(
    x: Any, y: Any, sample_weight: Any, batch_size: int | None, class_weight: Any = None
) -> Source:
    if isinstance(x, tf.data.Dataset):
        return Stream(_keras.with_class_weights(x, class_weight))
    return Arrays.of(x, y, sample_weight, batch_size, class_weight)


def _calls(model: Model, phase: Phase, cursor: Cursor, callbacks: Any) -> Iterator[Logs]:
    is_watched = watches_batches(callbacks, phase)
    stop = "stop_training" if phase == "train" else "stop_evaluating"
    stride = model.steps_per_execution
    while cursor.has_more:
        first = cursor.position
        getattr(callbacks, f"on_{phase}_batch_begin")(first)
        function = getattr(model, f"{phase}_function")  # a callback may have replaced it
        # A stop that is asked for before a step takes effect after it.
        if (
            isinstance(function, StepFunction)
            and stride == 1
            and not (is_watched or getattr(model, stop))
        ):
            logs, last = function.advance(cursor, None), cursor.position - 1
        else:
            logs, last = function(cursor), first + stride - 1
        getattr(callbacks, f"on_{phase}_batch_end")(last, logs)
        yield logs
        if getattr(model, stop):
            return
    cluster.require_same_batch(model, [])


def _final_logs(model: Model, calls: Iterator[Logs]) -> Logs:
    last = collections.deque(calls, maxlen=1)
    if not last:
        warnings.warn("The dataset ran out of data: it gave no batch at all.", stacklevel=2)
    return _keras.metric_results_or(model, last[0] if last else {})


def _listed(
    callbacks: Any,
    model: Model,
    verbose: int | str,
    source: Source,
    epochs: int = 1,
    **more: Any,
) -> Any:
    if isinstance(callbacks, keras.callbacks.CallbackList):
        return callbacks
    return keras.callbacks.CallbackList(
        callbacks,
        add_progbar=verbose != 0,
        verbose=verbose,
        epochs=epochs,
        steps=source.batches,
        model=model,
        **more,
    )
