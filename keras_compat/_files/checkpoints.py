"""Keras's checkpoint callbacks, with writes that a kill cannot tear and an exact resume."""

import contextlib
import os
import shutil
import warnings
from pathlib import Path
from types import MethodType
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import (
    atomic,
    errors,
    formats,
    layer_lists,
    notes,
    progress,
    stores,
    weights,
    writing,
)
from keras_compat._files.progress import Progress
from keras_compat._keras import Model
from keras_compat._support import cluster

Logs = dict[str, Any] | None

# A backup is the caller's own file, of a model that fits in memory.
_ANY_SIZE = 2**62


def arranged(callbacks: Any) -> Any:
    """The `callbacks` of a fit, with each backup after those whose state it keeps.

    Before them, it would restore what they then reset, and back up what they then change.
    """
    if isinstance(callbacks, keras.callbacks.CallbackList):
        callbacks.callbacks = arranged(callbacks.callbacks)
        return callbacks
    listed = list(keras.tree.flatten(callbacks))
    with_state = [it for it in listed if isinstance(it, progress.KINDS_WITH_STATE)]
    for backup in [it for it in listed if isinstance(it, BackupAndRestore)]:
        backup._with_state = with_state
        last = max(map(listed.index, [backup, *with_state]))
        listed.insert(last, listed.pop(listed.index(backup)))
    return listed


class ModelCheckpoint(keras.callbacks.ModelCheckpoint):  # type: ignore[misc]
    __doc__ = keras.callbacks.ModelCheckpoint.__doc__

    @property
    def model(self) -> Model:
        model = super().model
        return model if model is None or "save" in vars(model) else _SavingAtomically(model)


class _SavingAtomically:
    """Stands for a model that is not adopted, and that the callback should not change."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        ours = {"save": writing.save_model, "save_weights": writing.save_weights}
        if name in ours and not _keras.overrides(self._model, name):
            return MethodType(ours[name], self._model)
        return getattr(self._model, name)


class BackupAndRestore(keras.callbacks.BackupAndRestore):  # type: ignore[misc]
    """Backs a fit up as it runs, and resumes it when the same fit is started again.

    One file holds the weights, the optimizer, the random streams, the position and the state of
    `EarlyStopping`, `ReduceLROnPlateau` and `ModelCheckpoint`, so that they cannot disagree.

    Args:
        backup_dir: A folder that no other fit uses.
        save_freq: `"epoch"`, or the number of batches between backups.
        double_checkpoint: Whether to keep the backup before the last, for when that is damaged.
        delete_checkpoint: Whether to delete the backup when the fit ends.
    """

    def __init__(
        self,
        backup_dir: str | os.PathLike[str],
        save_freq: str | int = "epoch",
        double_checkpoint: bool = False,
        delete_checkpoint: bool = True,
    ) -> None:
        super().__init__(backup_dir, save_freq, double_checkpoint, delete_checkpoint)
        self._is_remote = not writing.is_local(backup_dir)
        self._latest = Path(backup_dir, "latest.weights.h5")
        self._previous = Path(backup_dir, "previous.weights.h5")
        self._epoch = self._batches_done = self._batches_unsaved = 0
        self._with_state: list[Any] = []

    def on_train_begin(self, logs: Logs = None) -> None:
        if self._is_remote:
            super().on_train_begin(logs)
            return
        if not self.model.built:
            raise ValueError(
                f"{self.model.name} is not built, so a backup could not be restored into it. "
                "Give it an Input, or call it before the fit."
            )
        self._batches_done = self._batches_unsaved = 0
        has_backup = cluster.is_chief(self.model) and self._latest.exists()
        saved = progress.from_chief(self.model, self._restore() if has_backup else None)
        if saved is None:
            return
        cluster.copy_chiefs_state(self.model)
        saved.give_to(self._with_state)
        has_stopped = any(getattr(it, "stopped_epoch", 0) for it in self._with_state)
        _keras.start_fit_at(self.model, self.params["epochs"] if has_stopped else saved.epoch)
        if saved.batches:
            self._batches_done = saved.batches
            self._pass_over(saved.batches, saved.metrics)

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        _keras.start_fit_at(self.model, None)  # else the model's next fit would start there too
        self._epoch = epoch

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        if self._is_remote:
            super().on_train_batch_end(batch, logs)
        elif self.save_freq != "epoch" and batch >= self._batches_done:
            self._batches_unsaved += batch + 1 - self._batches_done
            self._batches_done = batch + 1
            if self._batches_unsaved >= self.save_freq:
                self._back_up(self._epoch, self._batches_done)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._batches_done = 0
        if self._is_remote:
            super().on_epoch_end(epoch, logs)
        elif self.save_freq == "epoch":
            self._back_up(epoch + 1, 0)

    def on_train_end(self, logs: Logs = None) -> None:
        _keras.start_fit_at(self.model, None)
        if self._is_remote:
            super().on_train_end(logs)
        elif self.delete_checkpoint and cluster.is_chief(self.model):
            self._previous.unlink(missing_ok=True)
            self._latest.unlink(missing_ok=True)
            for left_by_a_kill in self._latest.parent.glob(f"{atomic.SCRATCH_PREFIX}*"):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            with contextlib.suppress(OSError):  # the folder stays if it holds other files
                self._latest.parent.rmdir()

    def _back_up(self, epoch: int, batches: int) -> None:
        self._batches_unsaved = 0
        reached = Progress.of(self.model, epoch, batches, self._with_state)
        if not cluster.is_chief(self.model):
            return
        self._latest.parent.mkdir(parents=True, exist_ok=True)
        if self.double_checkpoint and self._latest.exists():
            atomic.copy_over(self._latest, self._previous)
        with (
            atomic.replacing(self._latest) as scratch,
            formats.writing_weights(self.model, scratch) as store,
        ):
            reached.write(store)

    def _restore(self) -> Progress:
        if self.model.optimizer is not None and not self.model.optimizer.built:
            self.model.optimizer.build(self.model.trainable_variables)
        try:
            return self._read(self._latest)
        except ValueError as error:
            if not self._previous.exists():
                raise
            warnings.warn(f"{error} Resuming from {self._previous}.", stacklevel=2)
            saved = self._read(self._previous)
            self._latest.unlink()  # else it would become the next fallback
            return saved

    def _read(self, path: Path) -> Progress:
        weights.load_weights(self.model, path, max_bytes=_ANY_SIZE)
        with errors.reading(path), stores.reading(path) as store:
            return Progress.read(store)

    def _pass_over(self, batches: int, metrics: list[Any]) -> None:
        """`fit` can only start an epoch at its beginning, so the trained batches are drawn idly."""
        model, train = self.model, self.model.train_function
        trained = [*model.variables, *(model.optimizer.variables if model.optimizer else [])]
        for layer in _keras.all_layers(model):
            trained += notes.recurrent_states(layer)
        state = [variable.numpy() for variable in trained]
        history, remaining, logs = model.history, batches, None

        def restore() -> None:
            layer_lists.assign(trained, state, "The model")
            if len(metrics) == len(model.metrics_variables):
                layer_lists.assign(model.metrics_variables, metrics, "The metrics")

        def draw_without_training(iterator: Any) -> Any:
            nonlocal remaining, logs
            if model.history is not history:  # that fit ended early, and this is another
                model.train_function = train
                return train(iterator)
            if logs is None:
                # One real step, undone, builds the metrics and gives other callbacks their logs.
                logs = train(iterator)
                restore()
            else:
                for _ in range(model.steps_per_execution):
                    next(iterator, None)
            remaining -= model.steps_per_execution
            if remaining <= 0:
                model.train_function = train
                restore()  # a scheduler has seen these batches twice, and may have changed the rate
            return logs

        model.train_function = draw_without_training
