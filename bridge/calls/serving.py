"""The signatures of a model that was loaded from a SavedModel folder."""

from typing import Any, TypeAlias

from bridge.calls.errors import StateError
from keras_compat._keras import Model
from keras_compat.files.saved_model import SavedModel

_Spec: TypeAlias = tuple[str, str, list[int | None] | None]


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
