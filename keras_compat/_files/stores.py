"""Where Keras puts each layer's weights and assets in its files, and the stores that hold them."""

import collections
import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import hdf5_writer
from keras_compat._keras import Layer

# Layers by their places, such as "layers/dense_1". The model's own place is "".
Places = dict[str, Layer]


def places(roots: Places, skipped: Iterable[int] = ()) -> Places:
    """The roots and every layer in them. A shared layer is at the first place that reaches it."""
    found: Places = {}
    seen: dict[int, object] = dict.fromkeys(skipped)  # kept alive, so that no id is used twice

    def visit(place: str, part: object) -> None:
        if id(part) in seen:
            return
        seen[id(part)] = part
        if isinstance(part, keras.Layer):
            found[place] = part
        for name, child in _children(part):
            visit(f"{place}/{name}" if place else name, child)

    for place, root in roots.items():
        visit(place, root)
    return found


def _children(part: Any) -> Iterator[tuple[str, object]]:
    kinds = (_keras.KerasSaveable, list, dict, tuple)
    if isinstance(part, _keras.KerasSaveable):
        yield from (pair for pair in _keras.saved_attributes(part) if isinstance(pair[1], kinds))
        return
    counts: collections.Counter[str] = collections.Counter()
    for item in part.values() if isinstance(part, dict) else part:
        if isinstance(item, kinds):
            is_container = not isinstance(item, _keras.KerasSaveable)
            name = "container" if is_container else _keras.to_snake_case(type(item).__name__)
            yield (f"{name}_{counts[name]}" if counts[name] else name), item
            counts[name] += 1


class _Guarded:
    h5_file: hdf5_writer.File

    def _get_h5_file(self, path: Path, mode: str = "w") -> hdf5_writer.File:
        return hdf5_writer.File(path, mode)

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)  # type: ignore[misc]
        self.h5_file.raise_failure()  # now, before the rest of the model is held in memory


class _WeightWriter(_Guarded, _keras.WeightStore):  # type: ignore[misc]
    pass


class _ShardWriter(_Guarded, _keras.ShardStore):  # type: ignore[misc]
    pass


def writing(path: Path, max_shard_size: float | None = None) -> contextlib.closing[Any]:
    if max_shard_size is None:
        return contextlib.closing(_WeightWriter(path, mode="w"))
    return contextlib.closing(_ShardWriter(path, max_shard_size, mode="w"))


def reading(path: Path, is_index: bool = False) -> contextlib.closing[Any]:
    """Call it on a file that has passed the checks in `containers`."""
    return contextlib.closing((_keras.ShardStore if is_index else _keras.WeightStore)(path))


def put(store: Any, place: str, arrays: Iterable[Any]) -> None:
    group = store.make(place)
    for index, array in enumerate(arrays):
        group[str(index)] = array


def take(store: Any, place: str) -> list[Any]:
    group = store.get(place)
    return [group[str(index)] for index in range(len(group))]


class Assets(_keras.AssetStore):  # type: ignore[misc]
    """Keras's own store takes a backslash in the folder's name for a separator."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def make(self, place: str) -> str:
        (self._folder / place).mkdir(parents=True, exist_ok=True)
        return str(self._folder / place)

    def get(self, place: str) -> str | None:
        return str(self._folder / place) if not place or self.has_path(place) else None

    def has_path(self, place: str) -> bool:
        return (self._folder / place).exists()


@contextlib.contextmanager
def overriding(method: str, replacements: Iterable[tuple[Layer, Any]]) -> Iterator[None]:
    """For a while, each of these layers has a function in place of one of its methods."""
    with contextlib.ExitStack() as stack:
        for layer, function in replacements:
            if method not in vars(layer):
                vars(layer)[method] = function
                stack.callback(vars(layer).pop, method)
        yield
