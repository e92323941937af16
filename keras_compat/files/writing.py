"""Saving models and weights atomically, with Keras's arguments."""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras, cluster
from keras_compat._keras import Model
from keras_compat.files import atomic, containers, seeds
from keras_compat.files.exporting import export
from keras_compat.files.weights import load_weights


def save_model(
    model: Model, filepath: Any, overwrite: bool = True, zipped: bool | None = None, **kwargs: Any
) -> None:
    """Write a `.keras` or `.h5` file, or with `zipped=False` a folder."""
    if not cluster.is_chief(model):
        return
    if not is_local(filepath):
        keras.saving.save_model(model, filepath, overwrite, zipped, **kwargs)
        return
    name = Path(filepath).name
    if zipped is False and name.endswith(".keras"):
        raise ValueError(f"With zipped=False the path is a folder's, not a .keras file: {filepath}")
    if zipped is not False and not name.endswith((".keras", ".h5", ".hdf5")):
        raise ValueError(
            f"A model file's name must end in .keras or .h5. Received: {filepath}. "
            "For a SavedModel folder, export the model."
        )
    if not _may_write(filepath, overwrite):
        return
    if zipped is False:
        with atomic.replacing_folder(filepath, containers.CONFIG) as scratch:
            keras.saving.save_model(model, scratch, zipped=False, **kwargs)
        return
    if not name.endswith(".keras"):  # Keras makes the folder of an .h5 file only
        Path(filepath).parent.mkdir(parents=True, exist_ok=True)
    with atomic.replacing(filepath) as scratch:
        keras.saving.save_model(model, scratch, **kwargs)
        seeds.record(model, scratch)


def save_weights(
    model: Model,
    filepath: Any,
    overwrite: bool = True,
    max_shard_size: float | None = None,
    **kwargs: Any,
) -> None:
    """Write a `.weights.h5` file, or with `max_shard_size` an index and its shards."""
    if not cluster.is_chief(model):
        return
    endings = (".weights.h5",) if max_shard_size is None else ("weights.h5", "weights.json")
    # Keras refuses a wrong name before it writes anything.
    if not is_local(filepath) or not os.fspath(filepath).endswith(endings):
        keras.saving.save_weights(model, filepath, overwrite, max_shard_size, **kwargs)
    elif not _may_write(filepath, overwrite):
        return
    elif max_shard_size is None:
        with atomic.replacing(filepath) as scratch:
            keras.saving.save_weights(model, scratch, **kwargs)
            seeds.record(model, scratch)
    else:
        index = Path(filepath).with_suffix(".json")
        with atomic.scratch_beside(index) as folder:
            keras.saving.save_weights(model, folder / index.name, True, max_shard_size, **kwargs)
            _publish_shards(folder / index.name, index)


def _publish_shards(written: Path, index: Path) -> None:
    """The index names a complete set of shards at every moment.

    It first moves to the new shards under passing names, while the usual names are replaced.
    """
    shards = sorted(written.parent.glob("*.h5"))
    passing = {shard.name: f"{written.parent.name}-{shard.name}" for shard in shards}
    contents = json.loads(written.read_text())
    contents["weight_map"] = keras.tree.map_structure(passing.get, contents["weight_map"])
    interim = written.with_name("interim")
    interim.write_text(json.dumps(contents))
    if index.exists():
        for shard in shards:
            atomic.duplicate(shard, shard.with_name(passing[shard.name]))
        for name in passing.values():
            atomic.publish(written.with_name(name), index.with_name(name))
        atomic.publish(interim, index)
    for shard in shards:
        atomic.publish(shard, index.with_name(shard.name))
    atomic.publish(written, index)
    for name in passing.values():
        index.with_name(name).unlink(missing_ok=True)


def is_local(filepath: Any) -> bool:
    if not isinstance(filepath, str | os.PathLike):
        return False
    return not _keras.is_remote_path(filepath) and not str(filepath).startswith("hf://")


def _may_write(filepath: Any, overwrite: bool) -> bool:
    if overwrite or not Path(filepath).exists():
        return True
    return bool(_keras.ask_to_proceed_with_overwrite(os.fspath(filepath)))


def _unless_overridden(name: str, ours: Callable[..., Any]) -> Callable[..., Any]:
    """A method on the instance would otherwise hide the one that a subclass defines."""

    @functools.wraps(ours)
    def method(model: Model, *args: Any, **kwargs: Any) -> Any:
        own = getattr(type(model), name)
        return (ours if own is getattr(keras.Model, name) else own)(model, *args, **kwargs)

    return method


# What an adopted model has in place of Keras's methods.
MODEL_METHODS: dict[str, Callable[..., Any]] = {
    "save": _unless_overridden("save", save_model),
    "save_weights": _unless_overridden("save_weights", save_weights),
    "load_weights": _unless_overridden("load_weights", load_weights),
    "export": _unless_overridden("export", export),
}
