"""Loads a weights file into a model: all of it, or on an error none of it."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import keras

from keras_compat import _keras
from keras_compat._files import (
    containers,
    errors,
    layer_lists,
    names,
    notes,
    restoring,
    seeds,
    stores,
    streams,
)
from keras_compat._files.containers import Format
from keras_compat._files.errors import Refusal
from keras_compat._files.keras2 import weights as keras2_weights
from keras_compat._files.keras2.architecture import Layout
from keras_compat._keras import Model


def load_weights(
    model: Model,
    filepath: str | os.PathLike[str] | streams.Source,
    skip_mismatch: bool = False,
    *,
    max_bytes: int = containers.MAX_BYTES,
    **kwargs: Any,
) -> None:
    """Load the weights of a file, a folder or a binary file object. The content tells the format.

    Args:
        model: A built model.
        filepath: A path or a binary file object.
        skip_mismatch: Whether to pass over a layer whose saved weights do not fit, with a warning.
        max_bytes: The most that the content may take once unpacked: 8 GiB.
        **kwargs: `by_name=True` gives each layer the weights saved under its name, if there are
            any. `objects_to_skip` lists layers to leave alone.
    """
    source: contextlib.AbstractContextManager[Path]
    if isinstance(filepath, streams.Source) and not isinstance(filepath, os.PathLike):
        name, source = "the file object", streams.as_file(filepath, max_bytes)
    elif _keras.is_remote_path(filepath) or _keras.is_orbax_checkpoint(filepath):
        keras.Model.load_weights(model, filepath, skip_mismatch, **kwargs)
        return
    else:
        path = containers.existing(filepath, "weights file")
        name, source = str(path), contextlib.nullcontext(path)
    if unknown := set(kwargs) - {"by_name", "objects_to_skip"}:
        raise ValueError(f"load_weights has no argument {', '.join(sorted(unknown))}.")
    if not model.built:
        raise ValueError(
            f"{model.name} is not built, so {name} cannot be loaded. "
            "Give the model an Input, or call it first."
        )
    options = {key: value for key, value in kwargs.items() if value}
    if skip_mismatch:
        options["skip_mismatch"] = True
    with errors.reading(name), source as path, _undone_on_error(model):
        read(model, path, max_bytes, None, **options)


def read(model: Model, path: Path, max_bytes: int, layout: Layout | None, **options: Any) -> None:
    """`layout` comes with a model that was built from a Keras 2 architecture."""
    match containers.format_of(path):
        case Format.HDF5:
            _read_hdf5(model, path, max_bytes, layout, options)
        case Format.ARCHIVE | Format.KERAS_FOLDER:
            with containers.keras_folder(path, max_bytes, safe=True) as folder:
                _read_hdf5(model, folder / containers.WEIGHTS, max_bytes, layout, options)
        case Format.JSON:
            shards = _checked_shards(path, max_bytes)
            with stores.reading(path, is_index=True) as store:
                _read_store(model, store, shards, **options)
        case Format.SAVED_MODEL:
            raise Refusal("A SavedModel is not a weights file", "Open it as a model.")
        case _:
            raise Refusal("It is not a weights file", "Open it as a model.")
    if not options.get("by_name"):
        seeds.restore(model, path)


def _read_hdf5(
    model: Model, path: Path, max_bytes: int, layout: Layout | None, options: dict[str, Any]
) -> None:
    with containers.open_hdf5(path, max_bytes) as file:
        lists = layer_lists.find(file)
        if lists is None and not any("vars" in name.split("/") for name in _paths(file)):
            raise Refusal("The HDF5 file holds no Keras weights")
        # Keras 3 writes each layer's name beside its weights.
        is_keras3 = "vars" in file and "name" in file["vars"].attrs
        if lists is not None:
            is_keras3 = containers.text_of(lists.attrs.get("keras_version")).startswith("3.")
        if layout is not None and not is_keras3:
            keras2_weights.load(file, model, layout)
        elif lists is not None:
            _read_lists(model, path, lists, options)
        else:
            try:
                with stores.reading(path) as store:
                    _read_store(model, store, [path], **options)
            except ValueError:
                if is_keras3 or options:
                    raise
                keras2_weights.load(file, model, Layout())  # whose attributes have other names


def _read_store(
    model: Model, store: Any, files: list[Path], by_name: bool = False, **options: Any
) -> None:
    with h5py.File(files[0], "r") as first:
        saved = notes.read(first)
    roots = names.match(model, files) if by_name else {"": model}
    restoring.load_weights(model, roots, store, saved, **options)


def _read_lists(model: Model, path: Path, lists: Any, options: dict[str, Any]) -> None:
    if "objects_to_skip" in options:
        raise Refusal("objects_to_skip does not apply to the layout of an .h5 model file")
    if options.get("by_name"):
        names.check_any([layer for layer in model.layers if layer.name in lists], list(lists))
    with _named(path, "weights.h5") as named:
        keras.Model.load_weights(model, named, **options)
    with stores.reading(path) as store:
        if (saved := notes.read(store.h5_file)) and not options:
            restoring.add_notes(model, stores.places({"": model}), store, saved, is_partial=False)


def _paths(file: Any) -> list[str]:
    paths: list[str] = []
    file.visit(paths.append)
    return paths


@contextlib.contextmanager
def _named(path: Path, name: str) -> Iterator[Path]:
    """Keras tells the two HDF5 layouts apart by the file's name."""
    with tempfile.TemporaryDirectory() as folder:
        alias = Path(folder, name)
        try:
            alias.symlink_to(path.resolve())
        except OSError:  # Windows allows links only to some users
            shutil.copyfile(path, alias)
        yield alias


def _checked_shards(path: Path, max_bytes: int) -> list[Path]:
    index = containers.read_json(path)
    if "weight_map" not in index:
        raise Refusal("The JSON is not an index of weight shards")
    # Keras opens the first shard by its usual name, whatever the index says.
    first = f"{path.stem.replace('.weights', '')}_00000.weights.h5"
    listed = sorted(set(keras.tree.flatten(index["weight_map"]))) or [first]
    shards = sorted({first, *listed})
    for name in shards:
        if Path(name).name != name or not path.with_name(name).is_file():
            raise Refusal(f"The shard {name} is not beside its index")
    containers.check_folder(path.parent, shards, max_bytes, safe=False)
    for name in shards:
        containers.open_hdf5(path.with_name(name), max_bytes).close()
    return [path.with_name(name) for name in listed]


@contextlib.contextmanager
def _undone_on_error(model: Model) -> Iterator[None]:
    optimizer = getattr(model, "optimizer", None)
    variables = [*model.variables, *(optimizer.variables if optimizer else [])]
    before = [variable.numpy() for variable in variables]
    try:
        yield
    except BaseException:
        for variable, value in zip(variables, before, strict=True):
            variable.assign(value)
        layer_lists.refresh_copies(model)
        raise
