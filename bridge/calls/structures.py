"""C# gives arrays by position or by name. A Keras model wants its own structure."""

from typing import Any

import keras

from keras_compat import _keras, naming
from keras_compat.files.saved_model import SavedModel


def input_names(model: Any) -> list[str] | None:
    return _names(_ends(model)[0], "input")


def output_names(model: Any) -> list[str] | None:
    return _names(_ends(model)[1], "output")


def _ends(model: Any) -> tuple[Any, Any]:
    return _keras.symbolic_ends(model) or (None, None)


def _names(end: Any, kind: str) -> list[str] | None:
    return None if end is None else naming.of_leaves(end, naming.producers(end), kind)


def as_inputs(model: Any, values: Any) -> Any:
    structure, names = _ends(model)[0], input_names(model)
    inputs = _arrange(values, structure, names, "input", model)
    if names:
        pairs = zip(keras.tree.flatten(structure), keras.tree.flatten(inputs), strict=True)
        for name, (expected, given) in zip(names, pairs, strict=True):
            # Keras casts between numbers. Between strings and numbers it fails deep in a graph.
            dtype = getattr(getattr(given, "dtype", None), "name", None)
            if dtype and (dtype == "string") != (expected.dtype == "string"):
                raise TypeError(f"The input {name} takes {expected.dtype}. Received: {dtype}.")
    return inputs


def as_targets(model: Any, values: Any) -> Any:
    return _arrange(values, _ends(model)[1], output_names(model), "output", model)


def named_outputs(model: Any, outputs: Any) -> list[tuple[str, Any]]:
    if isinstance(model, SavedModel):
        names = list(model.signatures[model.default_signature].outputs)
        return [(name, outputs[name] if len(names) > 1 else outputs) for name in names]
    names = naming.of_leaves(outputs, output_names(model), "output")
    return list(zip(names, keras.tree.flatten(outputs), strict=True))


def _arrange(values: Any, structure: Any, names: list[str] | None, role: str, model: Any) -> Any:
    if values is None or names is None:
        return values[0] if isinstance(values, list) and len(values) == 1 else values
    if isinstance(values, dict):
        problems = [f"{role} {name!r} is missing" for name in names if name not in values]
        problems += [f"there is no {role} {name!r}" for name in values if name not in names]
        if problems:
            raise ValueError(f"For {model.name}, {' and '.join(problems)}. Expected: {names}.")
        values = [values[name] for name in names]
    flat = values if isinstance(values, list) else [values]
    if len(flat) == len(names):
        return keras.tree.pack_sequence_as(structure, flat)
    if role == "output":  # an output need not have a loss
        return values
    raise ValueError(
        f"{model.name} has {len(names)} input(s), {names}, but received {len(flat)}."
        + (f" Missing: {names[len(flat) :]}." if len(flat) < len(names) else "")
    )
