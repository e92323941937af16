"""Opens a model file of any format, from Keras 2 or 3."""

import contextlib
import dataclasses
import io
import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat.files import (
    compiling,
    configs,
    containers,
    errors,
    keras3_h5,
    keras3_sharing,
    layer_lists,
    saved_model,
    seeds,
    writing,
)
from keras_compat.files import weights as weight_files
from keras_compat.files.configs import Config
from keras_compat.files.containers import Format
from keras_compat.files.errors import Refusal
from keras_compat.files.keras2 import architecture
from keras_compat.files.keras2 import weights as keras2_weights


def open_model(
    filepath: str | os.PathLike[str] | io.IOBase,
    custom_objects: dict[str, Any] | None,
    compile: bool,
    safe_mode: bool,
    weights: str | os.PathLike[str] | None,
    max_bytes: int,
) -> Model:
    if not isinstance(filepath, str | os.PathLike | io.IOBase):
        raise TypeError(f"Expected a path or a binary file object. Received: {filepath!r}")
    if not isinstance(filepath, io.IOBase) and (
        not writing.is_local(filepath) or _keras.is_orbax_checkpoint(filepath)
    ):
        if weights is not None:
            raise ValueError(f"An architecture must be a local file. Received: {filepath}")
        return keras.saving.load_model(filepath, custom_objects, compile, safe_mode)

    is_stream = isinstance(filepath, io.IOBase)
    request = _Request(
        name=getattr(filepath, "name", "the file object") if is_stream else filepath,
        custom_objects=dict(custom_objects or {}),
        compile=compile,
        safe=safe_mode and _is_safe_by_default(),
        max_bytes=max_bytes,
    )
    with _as_path(filepath, request) as path, _keras.SafeModeScope(request.safe):
        weights_path = None if weights is None else containers.existing(weights, "weights file")
        with errors.reading(request.name):
            model, layout = _open(path, request, weights_path is not None)
            if not isinstance(model, keras.Model):
                raise Refusal(f"It holds a {type(model).__name__}, not a model")
        if weights_path is not None:
            with errors.reading(weights_path):
                weight_files.read(model, weights_path, max_bytes, layout)
    return model


def build_from_json(text: str, custom_objects: dict[str, Any] | None) -> Model:
    request = _Request("the JSON text", dict(custom_objects or {}), True, _is_safe_by_default(), 0)
    with errors.reading(request.name), _keras.SafeModeScope(request.safe):
        return _from_json(containers.parse_json(text), request)[0]


def _is_safe_by_default() -> bool:
    """`keras.config.enable_unsafe_deserialization` opts in for all files."""
    return _keras.in_safe_mode() is not False


@dataclasses.dataclass
class _Request:
    name: object
    custom_objects: dict[str, Any]
    compile: bool
    safe: bool
    max_bytes: int

    def admit(self, config: Config) -> None:
        if self.safe:
            configs.check_is_safe(config)
        self.custom_objects = configs.with_saved_names(self.custom_objects, config)

    @contextlib.contextmanager
    def optional(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            errors.warn_not_restored(what, self.name, error)


@contextlib.contextmanager
def _as_path(source: Any, request: _Request) -> Iterator[Path]:
    if isinstance(source, str | os.PathLike):
        yield containers.existing(source, "model")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        with errors.reading(request.name), path.open("wb") as copy:
            if source.seekable():
                source.seek(0)  # as Keras does, so that a buffer just saved to loads
            while chunk := source.read(2**20):
                copy.write(chunk)
                containers.check_size(copy.tell(), request.max_bytes)
        yield path


def _open(
    path: Path, request: _Request, has_weights: bool
) -> tuple[Model, architecture.Layout | None]:
    kind = containers.format_of(path)
    if kind is Format.JSON:
        model, layout = _from_json(containers.read_json(path, request.max_bytes), request)
        if not has_weights:
            _warn_no_weights(request)
        return model, layout
    if has_weights:
        raise Refusal("A weights file was given, but this is not a JSON architecture")
    if kind is Format.SAVED_MODEL:
        return saved_model.load(path, request.max_bytes, request.safe), None
    if kind is Format.HDF5:
        with containers.open_hdf5(path, request.max_bytes) as file:
            model = _from_hdf5(file, request)
    else:
        with containers.keras_folder(path, request.max_bytes, request.safe) as folder:
            model = _from_keras_folder(folder, request)
    if isinstance(model, keras.Model):
        seeds.restore(model, path)
    return model, None


def _from_json(config: Config, request: _Request) -> tuple[Model, architecture.Layout | None]:
    configs.check_is_model(config)
    compile_config = config.pop("compile_config", None)
    request.admit(config)
    layout = None
    if "keras_version" in config or "module" not in config:
        _check_version(str(config.get("keras_version", "2.")))
        model, layout = architecture.build(config, request.custom_objects)
    else:
        model = keras.saving.deserialize_keras_object(config, request.custom_objects)
    if request.compile and compile_config:
        with request.optional("compile state"):
            request.admit(compile_config)
            if layout is not None:
                compiling.compile_model(model, compile_config, request.custom_objects)
            else:
                with keras.saving.custom_object_scope(request.custom_objects):
                    model.compile_from_config(compile_config)
    return model, layout


def _from_keras_folder(folder: Path, request: _Request) -> Model:
    config = containers.read_json(folder / containers.CONFIG)
    configs.check_is_model(config)
    compile_config = config.pop("compile_config", None)
    request.admit(config)
    if containers.written_by_keras2(folder):
        model, layout = architecture.build(config, request.custom_objects)
        with containers.open_hdf5(folder / containers.WEIGHTS, request.max_bytes) as file:
            keras2_weights.load(file, model, layout, folder / "assets")
            _restore_training(model, layout, compile_config, file, request)
        return model

    readers = keras3_sharing.readers(config)

    def load(compile: bool) -> Model:
        custom_objects = {**readers, **request.custom_objects}
        return keras.saving.load_model(str(folder), custom_objects, compile, request.safe)

    if not (request.compile and compile_config):
        return load(compile=False)
    try:
        request.admit(compile_config)
        return load(compile=True)
    except Exception as error:
        failure = error
    model = load(compile=False)  # raises if the fault was not in the compile state
    errors.warn_not_restored("compile state", request.name, failure)
    return model


def _from_hdf5(file: Any, request: _Request) -> Model:
    if "model_config" not in file.attrs:
        if layer_lists.find(file) is not None or "vars" in file:
            raise Refusal(
                "The file holds weights but no architecture",
                "Load it into a model, or pass it as the weights of a JSON architecture.",
            )
        raise Refusal("The HDF5 file holds no Keras model")
    config = containers.parse_json(file.attrs["model_config"])
    configs.check_is_model(config)
    request.admit(config)
    version = containers.text_of(file.attrs.get("keras_version", "2."))
    _check_version(version)
    layout = None
    if version.startswith("2."):
        model, layout = architecture.build(config, request.custom_objects)
    else:
        model = keras3_h5.build(config, request.custom_objects)

    lists = layer_lists.find(file)
    if lists is None or not layer_lists.holds_weights(lists):
        if model.weights or not model.built:
            _warn_no_weights(request)
    elif layout is not None:
        keras2_weights.load(file, model, layout)
    else:
        layer_lists.load(
            lists, model, model.layers, lambda it: it.trainable_weights + it.non_trainable_weights
        )
    _restore_training(model, layout, file.attrs.get("training_config"), file, request)
    return model


def _restore_training(
    model: Model, layout: architecture.Layout | None, saved: Any, file: Any, request: _Request
) -> None:
    if not request.compile or not saved:
        return
    with request.optional("compile state"):
        config = saved if isinstance(saved, dict) else containers.parse_json(saved)
        request.admit(config)
        compiling.compile_model(model, config, request.custom_objects)
    if not model.compiled or not model.built:
        return
    with request.optional("optimizer state"):
        values = keras2_weights.optimizer_values(file)
        if values and layout is not None:
            entry = compiling.optimizer_entry(config)
            keras2_weights.restore_optimizer(model, layout, values, entry)
        elif values and values[0]:  # the count of steps: before the first there is no state
            compiling.restore_keras3_optimizer(model, values)


def _check_version(version: str) -> None:
    if not version.startswith(("2.", "3.")):
        raise Refusal(f"Keras {version} wrote it, and only files of Keras 2 and 3 can be read")


def _warn_no_weights(request: _Request) -> None:
    warnings.warn(
        f"{request.name} holds no weights, only an architecture: the model is untrained.",
        stacklevel=2,
    )
