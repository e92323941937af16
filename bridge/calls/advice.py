"""Warns of a fit that runs without an error, but cannot do what its caller meant."""

import contextlib
import math
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from bridge.calls.structures import Nest
from keras_compat._keras import Model

_trained_at_tracing: "weakref.WeakKeyDictionary[Model, set[int]]" = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def watching_trainable(model: Model, warns: bool) -> Iterator[None]:
    """The first step after compiling fixes which weights train."""
    if model.train_function is None:
        _trained_at_tracing.pop(model, None)
    elif warns and model in _trained_at_tracing and not model.run_eagerly:
        changed = _trained_at_tracing[model] ^ set(map(id, model.trainable_weights))
        if paths := [weight.path for weight in model.weights if id(weight) in changed]:
            warnings.warn(
                f"Trainable has changed for {len(paths)} weights of {model.name}, such as "
                f"{paths[0]}. That has no effect until you call Compile again.",
                stacklevel=2,
            )
    yield
    if model not in _trained_at_tracing and model.train_function is not None:
        _trained_at_tracing[model] = set(map(id, model.trainable_weights))


class NanWatch(keras.callbacks.Callback):  # type: ignore[misc]
    """Waits for the harm, since a layer or a loss may be meant to take NaN."""

    def __init__(self, **data: Nest) -> None:
        super().__init__()
        self._data = data
        self._is_first_epoch, self._has_warned = True, False

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        if not self._has_warned:
            self._has_warned = check_losses(logs, **self._data)
        # Some activations turn NaN into 0, and so hide it from the loss but not from the weights.
        if self._is_first_epoch and not self._has_warned and (place := _first_gap(self._data)):
            weights = self.model.trainable_weights
            if not all(keras.ops.all(keras.ops.isfinite(weight)) for weight in weights):
                _warn("Some weights are now NaN", place)
                self._has_warned = True
        self._is_first_epoch = False


def check_losses(logs: dict[str, Any], **data: Nest) -> bool:
    """Returns whether it has warned."""
    for name in ("loss", "val_loss"):
        if np.ndim(loss := logs.get(name, 0.0)) == 0 and not math.isfinite(loss):
            _warn(f"The {name} is {'NaN' if math.isnan(loss) else 'infinite'}", _first_gap(data))
            return True
    return False


def _warn(harm: str, place: str | None) -> None:
    remedy = (
        f"{place}. Fill in or drop such values"
        if place
        else "Look for NaN or infinity in the data, scale the inputs, or lower the learning rate"
    )
    warnings.warn(f"{harm}. {remedy}, and train again from fresh weights.", stacklevel=2)


def _first_gap(data: dict[str, Nest]) -> str | None:
    for name, array in _float_arrays(data):
        # These two copy nothing, and one of them is not finite if any value is not.
        if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
            index = np.unravel_index(np.argmin(np.isfinite(array)), array.shape)
            what = "NaN" if np.isnan(array[index]) else "infinite"
            return f"The value of {name} at {list(map(int, index))} is {what}"
    return None


def _float_arrays(data: dict[str, Nest]) -> Iterator[tuple[str, Any]]:
    for (name, *path), value in keras.tree.flatten_with_path(data):
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            yield name + "".join(f"[{key!r}]" for key in path), value
