"""Opens a model file of any format, from Keras 2 or 3."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import keras

from keras_compat import _keras
from keras_compat._files import (
    compiling,
    configs,
    containers,
    errors,
    foreign,
    frozen_graph,
    layer_lists,
    restoring,
    saved_model,
    seeds,
    streams,
    writing,
)
from keras_compat._files import weights as weight_files
from keras_compat._files.configs import Config, CustomObjects
from keras_compat._files.containers import Format
from keras_compat._files.errors import Refusal
from keras_compat._files.keras2 import architecture as keras2
from keras_compat._files.keras2 import weights as keras2_weights
from keras_compat._files.keras3 import architecture as keras3
from keras_compat._files.keras3 import h5_config
from keras_compat._keras import Model


def open_model(
    filepath: str | os.PathLike[str] | streams.Source,
    custom_objects: CustomObjects | None,
    compile: bool,
    safe_mode: bool,
    weights: str | os.PathLike[str] | None,
    max_bytes: int,
    inputs: Sequence[str] | None,
    outputs: Sequence[str] | None,
) -> Model:
    if not isinstance(filepath, str | os.PathLike | streams.Source):
        raise TypeError(f"Expected a path or a binary file object. Received: {filepath!r}")
    if isinstance(filepath, str | os.PathLike) and _is_left_to_keras(filepath):
        if weights is not None:
            raise ValueError(f"An architecture must be a local file. Received: {filepath}")
        return keras.saving.load_model(filepath, custom_objects, compile, safe_mode)

    is_path = isinstance(filepath, str | os.PathLike)
    request = _Request(
        name=filepath if is_path else getattr(filepath, "name", "the file object"),
        custom_objects=dict(custom_objects or {}),
        compile=compile,
        safe=safe_mode and _is_safe_by_default(),
        max_bytes=max_bytes,
        inputs=inputs,
        outputs=outputs,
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


def build_from_json(text: str, custom_objects: CustomObjects | None) -> Model:
    request = _Request("the JSON text", dict(custom_objects or {}), True, _is_safe_by_default(), 0)
    with errors.reading(request.name), _keras.SafeModeScope(request.safe):
        return _from_json(containers.parse_json(text), request)[0]


def _is_left_to_keras(path: str | os.PathLike[str]) -> bool:
    if not writing.is_local(path):
        return True
    # Keras takes any numbered folder for a step of Orbax, but TensorFlow Serving has them too.
    return _keras.is_orbax_checkpoint(path) and not any(Path(path).rglob(containers.SAVED_MODEL))


def _is_safe_by_default() -> bool:
    """`keras.config.enable_unsafe_deserialization` opts in for all files."""
    return _keras.in_safe_mode() is not False


@dataclasses.dataclass
class _Request:
    name: object
    custom_objects: CustomObjects
    compile: bool
    safe: bool
    max_bytes: int
    inputs: Sequence[str] | None = None
    outputs: Sequence[str] | None = None

    def admit(self, config: Config) -> None:
        keras3.use_supplied_lambdas(config, self.custom_objects)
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
def _as_path(source: str | os.PathLike[str] | streams.Source, request: _Request) -> Iterator[Path]:
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            path = containers.existing(source, "model")
        else:
            with errors.reading(request.name), errors.in_temporary_folder():
                path = stack.enter_context(streams.as_file(source, request.max_bytes))
        yield path


def _open(path: Path, request: _Request, has_weights: bool) -> tuple[Model, keras2.Layout | None]:
    kind = containers.format_of(path)
    if (request.inputs or request.outputs) and kind is not Format.FROZEN_GRAPH:
        raise Refusal("Inputs or outputs were named, but this is not a frozen graph")
    if kind is Format.JSON:
        model, layout = _from_json(containers.read_json(path, request.max_bytes), request)
        if not has_weights:
            _warn_no_weights(request)
        return model, layout
    if has_weights:
        raise Refusal("A weights file was given, but this is not a JSON architecture")
    if kind is Format.SAVED_MODEL:
        return saved_model.load(path, request.max_bytes, request.safe), None
    if kind is Format.FROZEN_GRAPH:
        ends = request.inputs, request.outputs
        return frozen_graph.load(path, *ends, request.max_bytes, request.safe), None
    if kind is Format.HDF5:
        with containers.open_hdf5(path, request.max_bytes) as file:
            model = _from_hdf5(file, path, request)
    else:
        with containers.keras_folder(path, request.max_bytes, request.safe) as folder:
            model = _from_keras_folder(folder, request)
    if isinstance(model, keras.Model):
        seeds.restore(model, path)
    return model, None


def _from_json(config: Config, request: _Request) -> tuple[Model, keras2.Layout | None]:
    configs.check_is_model(config)
    compile_config = config.pop("compile_config", None)
    request.admit(config)
    layout = None
    if "keras_version" in config or "module" not in config:
        version = str(config.get("keras_version", "2."))
        _check_version(version)
        model, layout = keras2.build(config, request.custom_objects, version)
    else:
        model = keras3.build(config, request.custom_objects)
    if layout is None:
        _compile_keras3(model, compile_config, request)
    else:
        _compile(model, compile_config, request)
    return model, layout


def _from_keras_folder(folder: Path, request: _Request) -> Model:
    config = containers.read_json(folder / containers.CONFIG)
    configs.check_is_model(config)
    compile_config = config.pop("compile_config", None)
    request.admit(config)
    version = containers.keras_version(folder)
    if version.startswith("2."):
        model, layout = keras2.build(config, request.custom_objects, version)
        with containers.open_hdf5(folder / containers.WEIGHTS, request.max_bytes) as file:
            keras2_weights.load(file, model, layout, folder / "assets")
            _restore_training(model, layout, compile_config, file, request)
        return model

    model = keras3.build(config, request.custom_objects, version)
    restoring.prepare(model, folder / containers.WEIGHTS)
    has_optimizer = not keras3.lacks_optimizer(compile_config)
    if has_optimizer:
        _compile_keras3(model, compile_config, request)
    restoring.load(model, folder / containers.WEIGHTS, folder / "assets")
    if not has_optimizer and request.compile:  # only now, or RMSprop would take another's state
        _compile_keras3(model, compile_config, request)
        warnings.warn(
            f"{request.name} does not name its optimizer, so the model has a new RMSprop.",
            stacklevel=2,
        )
    return model


def _from_hdf5(file: h5py.File, path: Path, request: _Request) -> Model:
    if "model_config" not in file.attrs:
        if layer_lists.find(file) is not None or {"vars", "layers"} & set(file):
            raise foreign.weights_only()
        raise Refusal("The HDF5 file holds no Keras model")
    config = containers.parse_json(file.attrs["model_config"])
    configs.check_is_model(config)
    request.admit(config)
    version = containers.text_of(file.attrs.get("keras_version", "2."))
    _check_version(version)
    layout = None
    if version.startswith("2."):
        model, layout = keras2.build(config, request.custom_objects, version)
    else:
        config = h5_config.with_modules(config, request.custom_objects)
        model = keras3.build(config, request.custom_objects, version)
        restoring.prepare(model, path)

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
    if layout is None:
        restoring.complete(model, path)
    _restore_training(model, layout, file.attrs.get("training_config"), file, request)
    return model


def _compile_keras3(model: Model, config: Config | None, request: _Request) -> None:
    if request.compile and config:
        with request.optional("compile state"):
            request.admit(config)
            keras3.compile_model(model, config, request.custom_objects)


def _compile(model: Model, saved: Config | str | None, request: _Request) -> Config | None:
    """From the config of Keras 2, or of any `.h5` file. Returns it if it has compiled the model."""
    if request.compile and saved:
        with request.optional("compile state"):
            config = saved if isinstance(saved, dict) else containers.parse_json(saved)
            request.admit(config)
            compiling.compile_model(model, config, request.custom_objects)
            return config
    return None


def _restore_training(
    model: Model,
    layout: keras2.Layout | None,
    saved: Config | str | None,
    file: h5py.File,
    request: _Request,
) -> None:
    config = _compile(model, saved, request)
    if config is None or not model.built:
        return
    with request.optional("optimizer state"):
        values = keras2_weights.optimizer_values(file)
        if values and layout is not None:
            entry = compiling.optimizer_entry(config)
            keras2_weights.restore_optimizer(model, layout, values, entry)
        elif values and (values[0] or len(values) > len(model.optimizer.variables)):  # it was built
            compiling.restore_keras3_optimizer(model, values)


def _check_version(version: str) -> None:
    if not version.startswith(("2.", "3.")):
        raise Refusal(f"Keras {version} wrote it, and only files of Keras 2 and 3 can be read")


def _warn_no_weights(request: _Request) -> None:
    warnings.warn(
        f"{request.name} holds no weights, only an architecture: the model is untrained.",
        stacklevel=2,
    )
