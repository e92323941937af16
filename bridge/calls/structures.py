"""C# gives arrays by position or by name. A Keras model wants its own structure."""

from typing import Any, Literal, TypeAlias

import keras

from bridge.calls import preconditions
from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._files.saved_model import SavedModel
from keras_compat._keras import Layer, Model
from keras_compat._support import naming

# Arrays or tensors: one, several in order, or several by name.
Nest: TypeAlias = "Tensor | list[Nest] | tuple[Nest, ...] | dict[str, Nest]"


def input_names(model: Model) -> list[str] | None:
    return _names(_ends(model)[0], "input")


def output_names(model: Model) -> list[str] | None:
    return _names(_ends(model)[1], "output") or vars(model).get("output_names")


def name_outputs(model: Model, names: list[str]) -> None:
    if isinstance(model, keras.Function | keras.Sequential):
        raise ValueError(
            f"The outputs of {model.name} have the names of the layers that give them."
        )
    if not all(names) or len(set(names)) < len(names):
        raise ValueError(f"Each output needs a name of its own. Received: {names}")
    vars(model)["output_names"] = names  # where Keras looks for them, for losses and metrics


def unwrapped(values: Any) -> Any:
    return values[0] if isinstance(values, list) and len(values) == 1 else values


def end_of(layer: Layer, role: Literal["input", "output"]) -> Nest:
    """Keras gives a Sequential's only once it is called within another model."""
    if isinstance(layer, keras.Sequential) and not hasattr(layer, role):
        return getattr(layer, f"{role}s")
    return getattr(layer, role)


def _ends(model: Model) -> tuple[Nest, Nest]:
    return _keras.symbolic_ends(model) or (None, None)


def _names(end: Nest, kind: str) -> list[str] | None:
    return None if end is None else naming.of_leaves(end, naming.producers(end), kind)


def as_inputs(model: Model, values: Nest) -> Nest:
    structure, names = _ends(model)[0], input_names(model)
    inputs = _arrange(values, structure, names, "input", model)
    preconditions.require_values(model, inputs)
    if names:
        pairs = zip(keras.tree.flatten(structure), keras.tree.flatten(inputs), strict=True)
        for name, (expected, given) in zip(names, pairs, strict=True):
            # Keras casts between numbers. Between strings and numbers it fails deep in a graph.
            dtype = getattr(getattr(given, "dtype", None), "name", None)
            if dtype and (dtype == "string") != (expected.dtype == "string"):
                raise TypeError(f"The input {name} takes {expected.dtype}. Received: {dtype}.")
            if _is_one_image(given, expected):
                raise ValueError(
                    f"The input {name} takes a batch of shape {expected.shape}. Received: "
                    f"{given.shape}. For one example, add a first axis of length 1."
                )
    return inputs


def _is_one_image(given: Tensor, expected: Tensor) -> bool:
    """Once a model has run a batch, Keras would blame a tensor of unknown rank for it."""
    has_channels = len(expected.shape) == 4 and expected.shape[-1] != 1  # Keras adds a lone one
    return has_channels and getattr(given, "ndim", None) == 3


def as_targets(model: Model, values: Nest) -> Nest:
    structure, names = _ends(model)[1], output_names(model)
    structure = unwrapped(names) if structure is None else structure
    return _arrange(values, structure, names, "output", model)


def named_outputs(model: Model, outputs: Nest) -> list[tuple[str, Tensor]]:
    if isinstance(model, SavedModel):
        names = list(model.signatures[model.default_signature].outputs)
        return [(name, outputs[name] if isinstance(outputs, dict) else outputs) for name in names]
    names = naming.of_leaves(outputs, output_names(model), "output")
    return list(zip(names, keras.tree.flatten(outputs), strict=True))


def _arrange(
    values: Nest, structure: Nest, names: list[str] | None, role: str, model: Model
) -> Nest:
    if values is None or names is None:
        return unwrapped(values)
    if isinstance(values, dict):
        problems = [f"{role} {name!r} is missing" for name in names if name not in values]
        problems += [f"there is no {role} {name!r}" for name in values if name not in names]
        if problems:
            raise ValueError(f"For {model.name}, {' and '.join(problems)}. Expected: {names}.")
        values = list(map(values.get, names))
    flat = values if isinstance(values, list) else [values]
    if len(flat) == len(names):
        return keras.tree.pack_sequence_as(structure, flat)
    if role == "output":  # an output need not have a loss
        return values
    raise ValueError(
        f"{model.name} has {len(names)} input(s), {names}, but received {len(flat)}."
        + (f" Missing: {names[len(flat) :]}." if len(flat) < len(names) else "")
    )
