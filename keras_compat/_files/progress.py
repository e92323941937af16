"""How far a fit has come: its position, its metrics, and what its callbacks have counted."""

import collections
import dataclasses
import json
from typing import Any

import keras
import numpy as np

from keras_compat._files import stores
from keras_compat._files.errors import Refusal
from keras_compat._keras import Model
from keras_compat._support import cluster

_GROUP = "keras_compat_progress"
_BEST_WEIGHTS = "keras_compat_best"

_COUNTERS = {
    keras.callbacks.EarlyStopping: ("best", "best_epoch", "stopped_epoch", "wait"),
    keras.callbacks.ReduceLROnPlateau: ("best", "cooldown_counter", "wait"),
    keras.callbacks.ModelCheckpoint: ("best",),
}
KINDS_WITH_STATE = tuple(_COUNTERS)


@dataclasses.dataclass
class Progress:
    epoch: int
    batches: int  # done in that epoch
    metrics: list[Any]
    # Both by the key of a callback.
    counters: dict[str, dict[str, Any]]
    best_weights: dict[str, list[Any]]

    @classmethod
    def of(cls, model: Model, epoch: int, batches: int, callbacks: list[Any]) -> "Progress":
        # Reading a metric sums it over the workers, so all of them must.
        metrics = [variable.numpy() for variable in model.metrics_variables]
        progress = cls(epoch, batches, metrics, {}, {})
        for key, (callback, names) in _by_key(callbacks).items():
            values = {name: np.asarray(getattr(callback, name, 0)).tolist() for name in names}
            progress.counters[key] = values
            if weights := getattr(callback, "best_weights", None):
                progress.best_weights[key] = weights
        return progress

    def give_to(self, callbacks: list[Any]) -> None:
        for key, (callback, names) in _by_key(callbacks).items():
            if key in self.counters:
                vars(callback).update({name: self.counters[key][name] for name in names})
            if key in self.best_weights:
                callback.best_weights = self.best_weights[key]

    def write(self, store: Any) -> None:
        group = store.h5_file.create_group(_GROUP)
        group.attrs.update(epoch=self.epoch, batches=self.batches)
        group.attrs["callbacks"] = json.dumps(self.counters)
        for index, value in enumerate(self.metrics):
            group[str(index)] = value
        for at, key in enumerate(self.counters):
            stores.put(store, f"{_BEST_WEIGHTS}/{at}", self.best_weights.get(key, []))

    @classmethod
    def read(cls, store: Any) -> "Progress":
        if _GROUP not in store.h5_file:
            raise Refusal("Another callback wrote the backup")
        group = store.h5_file[_GROUP]
        metrics = [group[str(index)][()] for index in range(len(group))]
        counters = json.loads(group.attrs.get("callbacks", "{}"))  # release 0.1 kept none
        epoch, batches = int(group.attrs["epoch"]), int(group.attrs["batches"])
        progress = cls(epoch, batches, metrics, counters, {})
        for at, key in enumerate(counters):
            if weights := stores.take(store, f"{_BEST_WEIGHTS}/{at}"):
                progress.best_weights[key] = weights
        return progress


def from_chief(model: Model, progress: Progress | None) -> Progress | None:
    """Every worker resumes from the backup that the chief alone has read."""
    if not cluster.has_peers(model):
        return progress
    facts = progress and [progress.epoch, progress.batches, progress.counters]
    keys = list(progress.best_weights) if progress else []
    (text,) = cluster.from_chief(model, [json.dumps([facts, keys])])
    facts, keys = json.loads(str(text))
    if not facts:
        return None
    metrics = cluster.from_chief(model, progress.metrics if progress else [])
    best = {
        key: cluster.from_chief(model, progress.best_weights[key] if progress else [])
        for key in keys
    }
    return Progress(facts[0], facts[1], metrics, facts[2], best)


def _by_key(callbacks: list[Any]) -> dict[str, tuple[Any, tuple[str, ...]]]:
    """A key outlasts a change in the order of the list, and not one in what is monitored."""
    found = {}
    counts: collections.Counter[str] = collections.Counter()
    for callback in callbacks:
        for kind, names in _COUNTERS.items():
            if isinstance(callback, kind):
                role = f"{kind.__name__} {callback.monitor} {callback.mode}"
                counts[role] += 1
                found[f"{role} {counts[role]}"] = callback, names
    return found
