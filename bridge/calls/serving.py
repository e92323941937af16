"""What `ToPredictor` needs, and the signatures of a model that was loaded from a SavedModel."""

import importlib.util
from pathlib import Path
from typing import Any, TypeAlias

from bridge.calls.runtime.errors import StateError
from bridge.calls.runtime.exclusion import exclusive
from keras_compat._files.export import exporting
from keras_compat._files.export.errors import NotConvertibleError
from keras_compat._files.saved_model import SavedModel
from keras_compat._keras import Model

_Spec: TypeAlias = tuple[str, str, list[int | None] | None]


def write_onnx(model: Model, path: str, insists: bool) -> bool:
    """False if the model does not convert. If the caller insists, that is an error."""
    try:
        with exclusive(model):
            content = exporting.onnx_bytes(model)
    except (NotConvertibleError, ImportError):  # an older environment has no ONNX libraries
        if insists:
            raise
        return False
    Path(path).write_bytes(content)
    return True


def onnx_runtime_folder() -> str:
    """The package folder that holds the ONNX Runtime with which an export is checked."""
    spec = importlib.util.find_spec("onnxruntime")
    assert spec and spec.origin
    return str(Path(spec.origin).parents[1])


def signatures(model: Model) -> list[tuple[str, list[_Spec], list[_Spec]]]:
    found = model.signatures if isinstance(model, SavedModel) else {}
    return [
        (name, _described(signature.inputs), _described(signature.outputs))
        for name, signature in found.items()
    ]


def call_signature(model: Model, name: str, inputs: dict[str, Any]) -> list[tuple[str, Any]]:
    if not isinstance(model, SavedModel):
        raise StateError(
            f"{model.name} has no signatures, since it was not loaded from a SavedModel folder. "
            "Use Predict."
        )
    return list(model.call_signature(name, inputs).items())


def _described(specs: dict[str, Any]) -> list[_Spec]:
    return [
        (name, spec.dtype.name, None if spec.shape.rank is None else spec.shape.as_list())
        for name, spec in specs.items()
    ]
