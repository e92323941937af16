"""Exports a model for serving, with its inputs and outputs under their own names."""

import contextlib
import json
import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_compat import _keras, _lowerings
from keras_compat._files import atomic, containers
from keras_compat._files.export import portability
from keras_compat._files.export.endpoint import Endpoint
from keras_compat._files.saved_model import DEFAULT_SIGNATURE
from keras_compat._keras import Model
from keras_compat._support import cluster


def export(
    model: Model,
    filepath: str | os.PathLike[str],
    format: str | None = None,
    verbose: bool | None = None,
    input_signature: Any = None,
    *,
    class_names: Iterable[str] | None = None,
    quantize: str | None = None,
    sample: Any = None,
    tolerance: float | None = None,
    **kwargs: Any,
) -> float | None:
    """Write an ONNX file if the path ends in `.onnx`, or else a SavedModel folder.

    Args:
        model: The model, which must be built.
        filepath: Where to write. What is there stays as it was if the export fails.
        format: One of Keras's formats, in place of the one that the path suggests.
        verbose: Whether to print a line at the end.
        input_signature: The specs of the model's arguments, as in Keras.
        class_names: The name of each class. By default, the model's `class_names` if it has any.
        quantize: "int8" stores an ONNX file's weights in a byte each. It needs a `sample`.
        sample: Real inputs, on which an ONNX file is checked in place of made-up ones.
        tolerance: How far `quantize` may move the answers, as a share of their size.
        **kwargs: Keras's options for the format, such as `opset_version`.

    Returns:
        With `quantize`, how far the answers on the sample moved.
    """
    if not cluster.is_chief(model):
        return None
    if format is None:
        format = "onnx" if os.fspath(filepath).lower().endswith(".onnx") else "tf_saved_model"
    if format != "onnx" and any(option is not None for option in (quantize, sample, tolerance)):
        raise ValueError("quantize, sample and tolerance are for ONNX. End the path in .onnx.")
    moved = None
    with portability.without_cudnn(model):
        if format == "onnx":
            # The ONNX libraries load only for those who use them.
            from keras_compat._files.export.onnx import building

            endpoint = Endpoint.of(model, input_signature, class_names)
            content, moved = building.build(endpoint, quantize, sample, tolerance, **kwargs)
            _write_file(content, filepath)
        elif format == "tf_saved_model":
            _write_saved_model(Endpoint.of(model, input_signature, class_names), filepath, **kwargs)
        else:
            is_one_file = format == "litert" and not _keras.is_remote_path(filepath)
            target = atomic.replacing(filepath) if is_one_file else contextlib.nullcontext(filepath)
            with _lowerings.suspended(), target as path:
                keras.Model.export(model, os.fspath(path), format, False, input_signature, **kwargs)
    if verbose:
        print(f"Exported {model.name} to {filepath}.")
    return moved


def onnx_bytes(model: Model) -> bytes:
    """The model's checked ONNX file. Raises `NotConvertibleError` if it has none."""
    from keras_compat._files.export.onnx import building

    with portability.without_cudnn(model):
        return building.build(Endpoint.of(model, None, None))[0]


def _write_file(content: bytes, filepath: str | os.PathLike[str]) -> None:
    if _keras.is_remote_path(filepath):
        tf.io.write_file(os.fspath(filepath), content)
        return
    Path(filepath).parent.mkdir(parents=True, exist_ok=True)
    with atomic.replacing(filepath) as scratch:
        scratch.write_bytes(content)


def _write_saved_model(endpoint: Endpoint, filepath: str | os.PathLike[str], **kwargs: Any) -> None:
    # TensorFlow makes a signature's input names identifiers. Both functions need the same ones.
    endpoint = endpoint.renamed(lambda name: re.sub(r"\W", "_", name))
    specs, metadata = endpoint.graph_specs, endpoint.metadata()
    archive = keras.export.ExportArchive()
    archive.track(endpoint.model)
    # Keras's own export has `serve`, and TFSMLayer looks for it.
    if endpoint.texts:
        archive.add_endpoint("serve", endpoint.graph, specs, **kwargs)
    else:
        archive.add_endpoint("serve", endpoint.nested, endpoint.arguments, **kwargs)
    archive.add_endpoint(DEFAULT_SIGNATURE, endpoint.graph, specs, **kwargs)
    with (
        contextlib.nullcontext(filepath)
        if _keras.is_remote_path(filepath)
        else atomic.replacing_folder(filepath, containers.SAVED_MODEL) as folder,
        portability.for_tensorflow(folder) as staged,
    ):
        archive.write_out(staged, verbose=False)
        names = [spec.name for spec in specs]
        record = {"inputs": names, "outputs": endpoint.output_names, **metadata}
        if endpoint.class_names is not None:
            record["class_names"] = endpoint.class_names
        tf.io.write_file(posixpath.join(staged, containers.ORDER_RECORD), json.dumps(record))
