"""Writes the formats of Keras 3, with our notes, at a path that nobody reads yet."""

import collections
import contextlib
import json
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import containers, notes, stores, vocabularies
from keras_compat._keras import Layer, Model

ASSETS = "assets"


def write_archive(model: Model, path: Path) -> None:
    # Through the disk, since a copy of a large model may not fit in memory.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        folder = Path(scratch)
        write_folder(model, folder)
        members = [folder / containers.METADATA, folder / containers.CONFIG]
        members += [folder / containers.WEIGHTS, *sorted((folder / ASSETS).rglob("*"))]
        with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
            for member in filter(Path.is_file, members):
                archive.write(member, member.relative_to(folder))


def write_folder(model: Model, folder: Path) -> None:
    if not model.built and not model.weights:
        warnings.warn(f"{model.name} is not built, so it is saved without weights.", stacklevel=2)
    layers = stores.places({"": model})
    (folder / ASSETS).mkdir()
    metadata = {"keras_version": keras.version(), "date_saved": time.strftime("%Y-%m-%d@%H:%M:%S")}
    (folder / containers.METADATA).write_text(json.dumps(metadata), "utf-8")
    compiled = [(layer, _compile_config(layer)) for layer in layers.values() if _scales(layer)]
    with (
        vocabularies.for_stock_keras(layers, has_assets=True),
        stores.overriding("get_compile_config", compiled),
    ):
        config = _keras.saved_config(model, _shared(layers))
        (folder / containers.CONFIG).write_text(json.dumps(config), "utf-8")
        with stores.writing(folder / containers.WEIGHTS) as store:
            notes.write(layers, store)
            _keras.save_state(model, store, stores.Assets(folder / ASSETS), set())


def _shared(layers: stores.Places) -> list[Layer]:
    """Those with weights that several layers hold. A file has the weights once."""
    held = (child for layer in layers.values() for child in _keras.direct_layers(layer))
    return [
        layer for layer, count in collections.Counter(held).items() if count > 1 and layer.weights
    ]


def _scales(layer: Layer) -> bool:
    return isinstance(getattr(layer, "optimizer", None), keras.optimizers.LossScaleOptimizer)


def _compile_config(model: Model) -> Callable[[], dict[str, Any]]:
    """Keras saves the optimizer that it was given, but the state of the one that it made of it."""
    config = model.get_compile_config()
    if config and "optimizer" in config:
        config["optimizer"] = keras.saving.serialize_keras_object(model.optimizer)
    return lambda: config


@contextlib.contextmanager
def writing_weights(
    model: Model,
    path: Path,
    max_shard_size: float | None = None,
    objects_to_skip: Iterable[object] | None = None,
) -> Iterator[Any]:
    """Writes the weights, then yields the open store for whatever goes with them."""
    if not model.built and not model.weights:
        raise ValueError(
            f"{model.name} is not built, so it has no weights to save. "
            "Give the model an Input, or call it first."
        )
    skipped = set(map(id, objects_to_skip or ()))
    with stores.writing(path, max_shard_size) as store:
        notes.write(stores.places({"": model}, skipped), store)
        _keras.save_state(model, store, None, skipped)
        yield store


def write_weights(model: Model, path: Path, **options: Any) -> None:
    with writing_weights(model, path, **options):
        pass
