"""Saving models and weights atomically, with Keras's arguments."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import atomic, containers, formats, h5_writing, streams
from keras_compat._keras import Model
from keras_compat._support import cluster, tracking


def save_model(
    model: Model, filepath: Any, overwrite: bool = True, zipped: bool | None = None, **kwargs: Any
) -> None:
    """Write a `.keras` or `.h5` file, or with `zipped=False` a folder.

    A binary file object in place of the path gets the content of a `.keras` file.
    """
    if not cluster.is_chief(model):
        return
    if not is_local(filepath) and not _is_stream(filepath):
        keras.saving.save_model(model, filepath, overwrite, zipped, **kwargs)
        return
    if unknown := set(kwargs) - {"include_optimizer", "save_format"}:
        raise ValueError(f"save has no argument {', '.join(sorted(unknown))}.")
    name = "model.keras" if _is_stream(filepath) else Path(filepath).name
    if zipped is False and name.endswith(".keras"):
        raise ValueError(f"With zipped=False the path is a folder's, not a .keras file: {filepath}")
    if zipped is False and Path(filepath, containers.SAVED_MODEL).exists():
        raise ValueError(f"{filepath} holds an export, which would be loaded in its place.")
    if zipped is not False and not name.endswith((".keras", ".h5", ".hdf5")):
        raise ValueError(
            f"A model file's name must end in .keras or .h5. Received: {filepath}. "
            "For a SavedModel folder, export the model."
        )
    if not _may_write(filepath, overwrite):
        return
    tracking.check_before_saving(model)
    if zipped is False:
        with atomic.replacing_folder(filepath, containers.CONFIG) as scratch:
            formats.write_folder(model, scratch)
    elif name.endswith(".keras"):
        with _replacing(filepath) as scratch:
            formats.write_archive(model, scratch)
    else:
        Path(filepath).parent.mkdir(parents=True, exist_ok=True)  # as Keras does, for .h5 alone
        with atomic.replacing(filepath) as scratch:
            h5_writing.write(model, scratch, kwargs.get("include_optimizer", True))


def save_weights(
    model: Model,
    filepath: Any,
    overwrite: bool = True,
    max_shard_size: float | None = None,
    **kwargs: Any,
) -> None:
    """Write a `.weights.h5` file, or with `max_shard_size` an index and its shards.

    A binary file object in place of the path gets the content of a `.weights.h5` file.
    """
    if not cluster.is_chief(model):
        return
    endings = (".weights.h5",) if max_shard_size is None else ("weights.h5", "weights.json")
    if _is_stream(filepath):
        if max_shard_size is not None:
            raise ValueError("Shards are several files, so a file object cannot hold them.")
    elif not is_local(filepath) or not os.fspath(filepath).endswith(endings):
        # Keras refuses a wrong name before it writes anything.
        keras.saving.save_weights(model, filepath, overwrite, max_shard_size, **kwargs)
        return
    if not _may_write(filepath, overwrite):
        return
    tracking.check_before_saving(model)
    if max_shard_size is None:
        with _replacing(filepath) as scratch:
            formats.write_weights(model, scratch, **kwargs)
    else:
        index = Path(filepath).with_suffix(".json")
        with atomic.scratch_beside(index) as folder:
            written = folder / index.name
            formats.write_weights(model, written, max_shard_size=max_shard_size, **kwargs)
            _publish_shards(written, index)


def _publish_shards(written: Path, index: Path) -> None:
    """The index names a complete set of shards at every moment.

    It first moves to the new shards under passing names, while the usual names are replaced.
    """
    shards = sorted(path for path in written.parent.iterdir() if path != written)
    for file in [written, *shards]:
        atomic.check_writable(index.with_name(file.name))
    passing = {shard.name: f"{written.parent.name}-{at:05}.h5" for at, shard in enumerate(shards)}
    if index.exists():
        contents = json.loads(written.read_text())
        contents["weight_map"] = keras.tree.map_structure(passing.get, contents["weight_map"])
        for shard in shards:
            atomic.copy_over(shard, index.with_name(passing[shard.name]))
        with atomic.replacing(index) as interim:
            interim.write_text(json.dumps(contents))
    for file in [*shards, written]:
        atomic.copy_over(file, index.with_name(file.name))
    for name in passing.values():
        index.with_name(name).unlink(missing_ok=True)


def _is_stream(filepath: Any) -> bool:
    return isinstance(filepath, streams.Sink) and not isinstance(filepath, os.PathLike)


def _replacing(filepath: Any) -> contextlib.AbstractContextManager[Path]:
    return streams.filling(filepath) if _is_stream(filepath) else atomic.replacing(filepath)


def is_local(filepath: Any) -> bool:
    return isinstance(filepath, str | os.PathLike) and not _keras.is_remote_path(filepath)


def _may_write(filepath: Any, overwrite: bool) -> bool:
    if overwrite or _is_stream(filepath) or not Path(filepath).exists():
        return True
    return bool(_keras.ask_to_proceed_with_overwrite(os.fspath(filepath)))
