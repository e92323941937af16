"""Loads a weights file into a model: all of it, or on an error none of it."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat.files import containers, errors, layer_lists, seeds
from keras_compat.files.containers import Format
from keras_compat.files.errors import Refusal
from keras_compat.files.keras2 import weights as keras2_weights
from keras_compat.files.keras2.architecture import Layout


def load_weights(
    model: Model,
    filepath: str | os.PathLike[str],
    skip_mismatch: bool = False,
    *,
    max_bytes: int = containers.MAX_BYTES,
    **kwargs: Any,
) -> None:
    """Takes Keras's arguments, and tells the format from the content."""
    if _keras.is_remote_path(filepath) or _keras.is_orbax_checkpoint(filepath):
        keras.Model.load_weights(model, filepath, skip_mismatch, **kwargs)
        return
    path = containers.existing(filepath, "weights file")
    if unknown := set(kwargs) - {"by_name", "objects_to_skip"}:
        raise ValueError(f"load_weights has no argument {', '.join(sorted(unknown))}.")
    if not model.built:
        raise ValueError(
            f"{model.name} is not built, so {path} cannot be loaded. "
            "Give the model an Input, or call it first."
        )
    if skip_mismatch:
        kwargs["skip_mismatch"] = True
    with errors.reading(path), _undone_on_error(model):
        read(model, path, max_bytes, None, **kwargs)


def read(model: Model, path: Path, max_bytes: int, layout: Layout | None, **options: Any) -> None:
    """`layout` comes with a model that was built from a Keras 2 architecture."""
    match containers.format_of(path):
        case Format.HDF5:
            _read_hdf5(model, path, max_bytes, layout, options)
        case Format.ARCHIVE | Format.KERAS_FOLDER:
            with containers.keras_folder(path, max_bytes, safe=True) as folder:
                _read_hdf5(model, folder / containers.WEIGHTS, max_bytes, layout, options)
        case Format.JSON:
            _check_shards(path, max_bytes)
            keras.Model.load_weights(model, path, **options)
        case Format.SAVED_MODEL:
            raise Refusal("A SavedModel is not a weights file", "Open it as a model.")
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
            return
        try:
            with _named(path, "weights.h5" if lists is not None else "a.weights.h5") as named:
                keras.Model.load_weights(model, named, **options)
        except ValueError:
            if is_keras3 or lists is not None or options:
                raise
            keras2_weights.load(file, model, Layout())  # whose attributes have other names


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


def _check_shards(path: Path, max_bytes: int) -> None:
    index = containers.read_json(path)
    if "weight_map" not in index:
        raise Refusal("The JSON is not an index of weight shards")
    # Keras opens the first shard by its usual name, whatever the index says.
    first = f"{path.stem.replace('.weights', '')}_00000.weights.h5"
    names = sorted({first, *keras.tree.flatten(index["weight_map"])})
    for name in names:
        if Path(name).name != name or not path.with_name(name).is_file():
            raise Refusal(f"The shard {name} is not beside its index")
    containers.check_folder(path.parent, names, max_bytes, safe=False)
    for name in names:
        containers.open_hdf5(path.with_name(name), max_bytes).close()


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
