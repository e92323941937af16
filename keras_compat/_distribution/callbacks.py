"""Which callbacks a worker runs, and the one that keeps the workers in step."""

import weakref
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import checkpoints, writing
from keras_compat._keras import Model
from keras_compat._support import cluster
from keras_compat._support.cluster import SAME_DATA
from keras_compat._training.feeding.arrays import shuffled

_WRITERS = (
    keras.callbacks.BackupAndRestore,
    keras.callbacks.CSVLogger,
    keras.callbacks.ModelCheckpoint,
    keras.callbacks.RemoteMonitor,
    keras.callbacks.TensorBoard,
)


_epochs: "weakref.WeakKeyDictionary[Model, int]" = weakref.WeakKeyDictionary()


def shuffled_for_this_epoch(model: Model, rows: Any) -> Any:
    """The order that an undistributed fit has. Keras's dataset would repeat the first epoch's."""
    epoch = tf.numpy_function(lambda: np.int64(_epochs[model]), [], tf.int64)
    return shuffled(rows, tf.reshape(epoch, []))


def for_this_worker(model: Model, callbacks: Any) -> Any:
    is_list = isinstance(callbacks, keras.callbacks.CallbackList)
    given = callbacks.callbacks if is_list else keras.tree.flatten(callbacks or [])
    if any(isinstance(callback, _InStep) for callback in given):  # the validation inside a fit
        return callbacks
    kept = [callback for callback in given if cluster.is_chief(model) or not _writes(callback)]
    return [*kept, _InStep()]


def _writes(callback: Any) -> bool:
    is_ours = isinstance(callback, checkpoints.BackupAndRestore)
    takes_part = is_ours and writing.is_local(callback.backup_dir)
    return isinstance(callback, _WRITERS) and not takes_part


class _InStep(keras.callbacks.Callback):  # type: ignore[misc]
    """Runs last. All start from the chief's state, and all stop when a callback stops one."""

    def on_train_begin(self, logs: Any = None) -> None:
        self._require_same_length()
        cluster.copy_chiefs_state(self.model)
        (epoch,) = cluster.from_chief(self.model, [_keras.first_epoch(self.model) or 0])
        _keras.start_fit_at(self.model, int(epoch) or None)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        _keras.start_fit_at(self.model, None)  # else the model's next fit would start there too
        _epochs[self.model] = epoch
        cluster.require_same(self.model, "the epoch", epoch, SAME_DATA)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.model.stop_training = cluster.anyone(self.model, self.model.stop_training)

    on_epoch_end = on_train_batch_end

    def on_predict_begin(self, logs: Any = None) -> None:
        self._require_same_length()

    def _require_same_length(self) -> None:
        length = {name: self.params.get(name) for name in ("epochs", "steps")}
        cluster.require_same(self.model, "the length of the run", length, SAME_DATA)
