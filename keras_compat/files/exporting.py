"""Exports a model for serving, with its inputs and outputs under their own names."""

import contextlib
import dataclasses
import os
import re
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_compat import _keras, cluster, lowerings, naming
from keras_compat._keras import Model
from keras_compat.files import atomic, containers, onnx_conversion
from keras_compat.files.saved_model import DEFAULT_SIGNATURE, SavedModel


def export(
    model: Model,
    filepath: str | os.PathLike[str],
    format: str = "tf_saved_model",
    verbose: bool | None = None,
    input_signature: Any = None,
    **kwargs: Any,
) -> None:
    """Write a SavedModel folder, or with `format="onnx"` an ONNX file. Takes Keras's arguments."""
    if not cluster.is_chief(model):
        return
    is_remote = _keras.is_remote_path(filepath)
    if format == "tf_saved_model":
        archive = _archive(_Endpoint.of(model, input_signature), **kwargs)
        if is_remote:
            archive.write_out(filepath, verbose=False)
        else:
            with atomic.replacing_folder(filepath, containers.SAVED_MODEL) as scratch:
                archive.write_out(str(scratch), verbose=False)
    elif format == "onnx" and not is_remote:
        endpoint = _Endpoint.of(model, input_signature)
        # The converter misreads the fused normalization op in training mode.
        with lowerings.suspended():
            converted = onnx_conversion.convert(endpoint.by_name, endpoint.specs, **kwargs)
        Path(filepath).parent.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(filepath) as scratch:
            scratch.write_bytes(converted)
    else:
        is_one_file = format == "litert" and not is_remote
        target = atomic.replacing(filepath) if is_one_file else contextlib.nullcontext(filepath)
        with lowerings.suspended(), target as path:
            keras.Model.export(model, os.fspath(path), format, False, input_signature, **kwargs)
    if verbose:
        print(f"Exported {model.name} to {filepath}.")


@dataclasses.dataclass
class _Endpoint:
    """The model as a function from named tensors to named tensors."""

    model: Model
    arguments: list[Any]  # specs, nested as the model takes them
    output_names: list[str] | None

    @classmethod
    def of(cls, model: Model, input_signature: Any) -> "_Endpoint":
        ends = _keras.symbolic_ends(model)
        input_names = output_names = None
        if ends:
            input_names, output_names = map(naming.producers, ends)
        if isinstance(model, SavedModel):
            signature = model.signatures[model.default_signature]
            input_names, output_names = list(signature.inputs), list(signature.outputs)
            input_signature = input_signature or [list(signature.inputs.values())]
        if not model.built:
            raise ValueError(
                f"{model.name} is not built. Give it an Input or call it, then export."
            )
        if input_signature is None:
            given = [ends[0]] if ends else _keras.get_input_signature(model)
        else:
            given = list(input_signature)
        specs = [_keras.make_tf_tensor_spec(spec) for spec in keras.tree.flatten(given)]
        if input_signature is None and ends and _is_stateful(model):
            # Its state has a row for each example, so the batch size cannot vary.
            specs = [tf.TensorSpec(x.shape, x.dtype) for x in keras.tree.flatten(given)]
        names = naming.of_leaves(given, input_names, "input")
        if input_signature is not None:
            names = [spec.name or name for spec, name in zip(specs, names, strict=True)]
        named = [tf.TensorSpec(s.shape, s.dtype, n) for s, n in zip(specs, names, strict=True)]
        return cls(model, keras.tree.pack_sequence_as(given, named), output_names)

    @property
    def specs(self) -> list[Any]:
        return list(keras.tree.flatten(self.arguments))

    def nested(self, *arguments: Any) -> Any:
        # Left to their default, the random image layers would augment what is served.
        return self.model(*arguments, training=False)

    def by_name(self, *tensors: Any) -> dict[str, Any]:
        outputs = self.nested(*keras.tree.pack_sequence_as(self.arguments, tensors))
        names = naming.of_leaves(outputs, self.output_names, "output")
        return dict(zip(names, keras.tree.flatten(outputs), strict=True))


def _is_stateful(model: Model) -> bool:
    return any(getattr(layer, "stateful", False) for layer in _keras.all_layers(model))


def _archive(endpoint: _Endpoint, **kwargs: Any) -> Any:
    # TensorFlow makes a signature's input names identifiers. Both functions need the same ones.
    arguments = keras.tree.map_structure(
        lambda spec: tf.TensorSpec(spec.shape, spec.dtype, re.sub(r"\W", "_", spec.name)),
        endpoint.arguments,
    )
    archive = keras.export.ExportArchive()
    archive.track(endpoint.model)
    # Keras's own export has `serve`, and TFSMLayer looks for it.
    archive.add_endpoint("serve", endpoint.nested, arguments, **kwargs)
    archive.add_endpoint(
        DEFAULT_SIGNATURE, endpoint.by_name, keras.tree.flatten(arguments), **kwargs
    )
    return archive
