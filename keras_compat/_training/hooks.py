"""Tells whether a callback needs to see each batch."""

from typing import Any, Literal

import keras

Phase = Literal["train", "test", "predict"]


class SamplingCallback(keras.callbacks.Callback):  # type: ignore[misc]
    """Its batch hooks need to run often, but not for every batch."""


def watches_batches(callbacks: Any, phase: Phase) -> bool:
    if type(callbacks) is not keras.callbacks.CallbackList:
        return True
    return any(_watches(callback, phase) for callback in callbacks.callbacks)


def _watches(callback: Any, phase: Phase) -> bool:
    if isinstance(callback, SamplingCallback):
        return False
    names = [f"on_{phase}_batch_begin", f"on_{phase}_batch_end"]
    if phase == "train":
        names += ["on_batch_begin", "on_batch_end"]
    return any(not _can_skip_batches(callback, name) for name in names)


def _can_skip_batches(callback: Any, hook: str) -> bool:
    function = getattr(getattr(callback, hook, None), "__func__", None)
    if function is getattr(keras.callbacks.ProgbarLogger, hook):
        return True
    if function is getattr(keras.callbacks.Callback, hook):
        return True
    # Of Keras's or ours: a user's subclass may do anything in its hook.
    is_built_in = getattr(function, "__module__", "").startswith(("keras.", "keras_compat."))
    saves = isinstance(callback, keras.callbacks.ModelCheckpoint | keras.callbacks.BackupAndRestore)
    return saves and is_built_in and callback.save_freq == "epoch"
