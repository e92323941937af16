"""What a C# layer keeps beyond the layers and metrics in its own fields.

That is variables, seed generators and optimizers, and any part inside a record or helper object.
They are saved apart from the rest, because files of release 0.1 lack them and must still load.
"""

import re
import warnings
from collections.abc import Callable, Iterable
from typing import Protocol, TypeAlias

import keras
import numpy as np

from bridge.ndarray import Array
from keras_compat import _keras
from keras_compat._keras import Layer

Part: TypeAlias = (
    keras.Layer | keras.Metric | keras.Variable | keras.random.SeedGenerator | keras.Optimizer
)
FindParts = Callable[[], dict[str, Part]]

_ATTRIBUTE = "held_parts"
_MARK = "held"
_PREFIX = "part_"
_OUTSIDE = -1


class Store(Protocol):
    """Keras's view of a group in a weights file."""

    def keys(self) -> Iterable[str]: ...
    def __getitem__(self, key: str) -> Array: ...
    def __setitem__(self, key: str, value: Array) -> None: ...


class HeldParts(keras.Layer):  # type: ignore[misc]
    """A layer that is never called. It lets Keras train and save the parts as it does any."""

    def __init__(self, owner: Layer, find: FindParts, parts: dict[str, Part]) -> None:
        super().__init__(name=_ATTRIBUTE)
        # Past Keras's tracking, and inside functions, where its saving does not look.
        self.__dict__.update(_owner=lambda: owner, _find=find, _names=set(parts), _skipped=set())
        for name, part in parts.items():
            setattr(self, name, part)
        self.built = True

    def __dir__(self) -> Iterable[str]:
        """Keras loads whatever this lists, once, right after `load_own_variables`."""
        skipped, self.__dict__["_skipped"] = self._skipped, set()
        return [name for name in super().__dir__() if name not in skipped]

    def optimizers(self) -> dict[str, keras.Optimizer]:
        """Looked for each time, since a model is often given them after it is built."""
        return {name: it for name, it in self._find().items() if isinstance(it, keras.Optimizer)}

    def save_own_variables(self, store: Store) -> None:
        store[_MARK] = np.array(True)
        for name, variable in self._bare_variables().items():
            store[name] = variable.numpy()
        for name, optimizer in self.optimizers().items():
            _save_optimizer(optimizer, self._owner().weights, store, name)

    def load_own_variables(self, store: Store) -> None:
        saved = set(store.keys())
        if _MARK not in saved:
            self._skipped.update(self._names)
            _warn_not_in_file(self._owner(), [*self._names, *self.optimizers()])
            return
        for name, variable in self._bare_variables().items():
            variable.assign(store[name])
        for name, optimizer in self.optimizers().items():
            if name in saved:
                _load_optimizer(optimizer, self._owner().weights, store, name)

    def _bare_variables(self) -> dict[str, keras.Variable]:
        parts = {name: getattr(self, name) for name in sorted(self._names)}
        return {name: part for name, part in parts.items() if isinstance(part, keras.Variable)}


def finder(in_fields: FindParts) -> FindParts:
    """Gives the parts names that a file can hold, whatever a dictionary's keys were."""

    def key(name: str) -> str:
        return _PREFIX + re.sub(r"\W", lambda match: f"-{ord(match[0])}-", name)

    # A metric that is only a name so far comes as a string.
    return lambda: {key(name): it for name, it in in_fields().items() if isinstance(it, Part)}


def keep_optimizers(owner: Layer, find: FindParts) -> None:
    """Has them saved, without adding to the owner's layers."""
    owner.__dict__[_ATTRIBUTE] = HeldParts(owner, find, {})


def gather(owner: Layer, find: FindParts) -> None:
    """Starts afresh, so that the order of the weights does not depend on when it ran before."""
    if earlier := owner.__dict__.pop(_ATTRIBUTE, None):
        _keras.untrack(owner, earlier)
    found = find()
    parts = _not_yet_held(owner, found)
    if parts:
        holder = HeldParts(owner, find, parts)
        if not owner.trainable:
            holder.trainable = False
        setattr(owner, _ATTRIBUTE, holder)
    elif earlier or any(isinstance(part, keras.Optimizer) for part in found.values()):
        keep_optimizers(owner, find)


def optimizers(owner: Layer) -> list[keras.Optimizer]:
    holder = vars(owner).get(_ATTRIBUTE)
    return list(holder.optimizers().values()) if holder else []


def members(layer: Layer) -> set[int]:
    """The ids of the layer and of every part in it but optimizers."""
    layers = _keras.all_layers(layer)
    metrics = [metric for inner in layers for metric in inner.metrics]
    return set(map(id, [*layers, *metrics, *layer.variables]))


def identity(part: Part) -> int:
    """A layer lists its seed generators only by their state."""
    return id(part.state if isinstance(part, keras.random.SeedGenerator) else part)


def _not_yet_held(owner: Layer, parts: dict[str, Part]) -> dict[str, Part]:
    """A helper may also point back at the model around its owner, which is no part of it."""
    held = members(owner)
    return {
        name: part
        for name, part in parts.items()
        if identity(part) not in held
        and not isinstance(part, keras.Optimizer)
        and not (isinstance(part, keras.Layer) and owner in _keras.all_layers(part))
    }


def _save_optimizer(
    optimizer: keras.Optimizer, weights: list[keras.Variable], store: Store, name: str
) -> None:
    """Not left to Keras, which saves an object only once: it may be the compiled one too."""
    positions = {id(weight): i for i, weight in enumerate(weights)}
    trained = [positions.get(id(variable), _OUTSIDE) for variable in _keras.trained_by(optimizer)]
    store[name] = np.array(trained, "int64")
    for i, variable in enumerate(optimizer.variables):
        store[f"{name}.{i}"] = variable.numpy()


def _load_optimizer(
    optimizer: keras.Optimizer, weights: list[keras.Variable], store: Store, name: str
) -> None:
    # It has nowhere to put its state until it knows which variables it trains.
    trained = np.asarray(store[name]).tolist()
    if trained and _OUTSIDE not in trained and not optimizer.built:
        optimizer.build([weights[position] for position in trained])
    keys = [key for key in list(store.keys()) if key.startswith(f"{name}.")]
    optimizer.load_own_variables({key.removeprefix(f"{name}."): store[key] for key in keys})


def _warn_not_in_file(owner: Layer, names: list[str]) -> None:
    if fields := ", ".join(sorted(name.removeprefix(_PREFIX) for name in names)):
        warnings.warn(
            f"The file has nothing under {fields} of {owner.name}: release 0.1 did not save such "
            "fields. Unless the model has those parts elsewhere too, they are not restored.",
            stacklevel=2,
        )
