"""The order of a SavedModel's inputs and outputs, which a signature does not keep."""

import dataclasses
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import containers
from keras_compat._files.errors import Refusal, damaged


@dataclasses.dataclass(frozen=True)
class Order:
    inputs: list[str] | None  # None where nothing tells it
    outputs: list[str]
    class_names: list[str] | None = None
    class_activation: str | None = None


def recorded(folder: Path, signature: Any) -> Order | None:
    """What our export wrote beside the default signature, if the folder has that."""
    path = folder / containers.ORDER_RECORD
    if signature is None or not path.is_file():
        return None
    try:
        record = containers.read_json(path)
        classes = record.get("class_names"), record.get("class_activation")
        order = Order(record["inputs"], record["outputs"], *classes)
        names = sorted(record["inputs"]), sorted(record["outputs"])
    except (Refusal, KeyError, TypeError) as error:
        raise damaged(containers.ORDER_RECORD, error) from error
    if names != (sorted(input_specs(signature)), sorted(signature.structured_outputs)):
        raise Refusal(
            f"{containers.ORDER_RECORD} names other inputs or outputs than the model has",
            "Delete it if it is left from an earlier export.",
        )
    return order


def guessed(loaded: Any, signature_name: str) -> Order:
    signature = loaded.signatures[signature_name]
    return Order(
        _input_order(loaded, list(input_specs(signature))),
        _output_order(loaded, signature_name, sorted(signature.structured_outputs)),
    )


def input_specs(signature: Any) -> dict[str, Any]:
    return dict(signature.structured_input_signature[1])


def _input_order(loaded: Any, names: list[str]) -> list[str] | None:
    """A function that Keras saves beside the signatures takes the inputs in order."""
    if len(names) <= 1:
        return names
    for trace in getattr(_keras.whole_model_function(loaded), "concrete_functions", []):
        specs = tf.nest.flatten(trace.structured_input_signature)
        order = [getattr(spec, "name", "") for spec in specs]
        if sorted(order) == sorted(names):
            return order
    return None


def _output_order(loaded: Any, signature_name: str, names: list[str]) -> list[str]:
    """Release 0.1 traced the model twice, to the same nodes: as it is nested, and by name."""
    in_order = _sources(_keras.whole_model_function(loaded))
    by_name = _sources(getattr(loaded, signature_name, None))
    if len(by_name) == len(names) and sorted(by_name) == sorted(in_order):
        return sorted(names, key=lambda name: in_order.index(by_name[names.index(name)]))
    # So that output_2 comes before output_10.
    return sorted(names, key=lambda name: len(name) if name.startswith("output_") else 0)


def _sources(function: Any) -> list[str]:
    """What each result of a saved function is, behind the Identity that returns it."""
    traces = getattr(function, "concrete_functions", [])
    outputs = traces[0].graph.outputs if traces else []
    return [(output.op.inputs or [output])[0].name for output in outputs]
