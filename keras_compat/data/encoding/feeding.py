"""A table, or a data frame, as the arrays that a model takes."""

import re
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._support import class_names
from keras_compat.data.encoding import columns
from keras_compat.data.tables.labels import Numbering
from keras_compat.data.tables.table import Table, from_frame

_DISTANCES = {"mse", "mae", "meansquarederror", "meanabsoluteerror", "huber", "logcosh"}
_SCALE_FREE = tuple(
    getattr(keras.optimizers, name) for name in ("Adam", "Adamax", "Lion", "Nadam", "RMSprop")
)
_LARGE_LABEL = 10


def unpack(model: Model, method: str, arguments: dict[str, Any]) -> None:
    """Puts arrays in place of the tables among the arguments of `fit`, `evaluate` or `predict`."""
    table, held_out = arguments["x"], arguments.get("validation_data")
    arguments["x"] = inputs(model, table)
    takes_labels = isinstance(table, Table) and method != "predict" and arguments.get("y") is None
    if takes_labels and (table.has_labels or getattr(model, "loss", None) is not None):
        arguments["y"] = _labels(model, table)
        if method == "fit" and not table.class_names:
            _start_at_scale(model, arguments["y"])
        elif method == "fit" and getattr(model, "class_names", None) is None:
            class_names.give(model, table.class_names)
    if isinstance(held_out, Table):
        arguments["validation_data"] = inputs(model, held_out), _labels(model, held_out)
    elif isinstance(held_out, tuple | list) and held_out:
        arguments["validation_data"] = (inputs(model, held_out[0]), *held_out[1:])


def inputs(model: Model, x: Any) -> Any:
    """Nested as the model takes them. All but tables, and frames for an encoding, pass through."""
    is_frame = _keras.is_pandas(x) and x.ndim == 2
    if not is_frame and not isinstance(x, Table):
        return x
    wanted = columns.of_model(model)
    if is_frame:
        if not any(column.kind for column in wanted):
            return x
        keys = {str(key): key for key in x.columns}
        x = from_frame({name: x[keys[name]] for name in _found(wanted, list(keys))})
    arrays = keras.tree.map_structure(_fed, by_input(wanted, x))
    ends = _keras.symbolic_ends(model)
    return keras.tree.pack_sequence_as(ends[0], arrays) if ends else arrays[0]


def by_input(wanted: Sequence[columns.Column], table: Table) -> list[NDArray[Any]]:
    """Each input takes the column of its name. A lone one that names none takes `table.x`."""
    is_lone = len(wanted) == 1 and not wanted[0].kind and wanted[0].dtype != "string"
    if not wanted or (
        is_lone and wanted[0].name.lower() not in map(str.lower, table.feature_names)
    ):
        return [table.x]
    names = _found(wanted, table.feature_names)
    return [column.values(table[name]) for column, name in zip(wanted, names, strict=True)]


def _found(wanted: Sequence[columns.Column], names: list[str]) -> list[str]:
    others = {column.name for column in wanted}
    return [column.find(names, others) for column in wanted]


def _fed(array: NDArray[Any]) -> Any:
    if array.dtype != object:
        return array
    with tf.init_scope():  # Keras takes no NumPy array of strings
        return tf.constant(array, tf.string)


def _labels(model: Model, table: Table) -> NDArray[Any]:
    """A class has the number that the model gives it, whichever others the table has."""
    known = class_names.of(model)
    if not table.class_names or known is None:
        return table.y
    numbers = np.array(list(map(Numbering(known), table.class_names)), np.int32)
    if (numbers < 0).all() and len(numbers) == len(known):  # the user has renamed them
        return table.y
    labels: NDArray[np.int32] = numbers[table.y]
    if (labels < 0).any():
        stranger = table.class_names[table.y[labels.argmin()]]
        raise ValueError(f"The label {stranger!r} is not among the model's classes, {known}.")
    return labels


def _start_at_scale(model: Model, labels: NDArray[Any]) -> None:
    """Steps of a thousandth would take thousands of epochs to reach a house's price.

    So a last Dense that was never trained starts at the labels' mean, and with their spread.
    """
    ends, loss = _keras.symbolic_ends(model), getattr(model, "loss", None)
    name = getattr(loss, "name", getattr(loss, "__name__", loss))
    outputs = keras.tree.flatten(ends[1]) if ends else []
    if len(outputs) != 1 or re.sub(r"[_\d]", "", str(name).lower()) not in _DISTANCES:
        return
    last, targets = _keras.producer(outputs[0])[0], labels.reshape(len(labels), -1).astype(float)
    is_linear = type(last) is keras.layers.Dense and last.activation is keras.activations.linear
    if not (is_linear and last.use_bias and last.trainable and last.units == targets.shape[1]):
        return
    if last.lora_enabled or np.any(last.bias.numpy()) or np.mean(targets**2) <= _LARGE_LABEL**2:
        return
    last.bias.assign(targets.mean(axis=0))
    # Only earlier layers can make up for a large kernel, and under SGD they would diverge.
    has_earlier = any(type(it) is type(last) and it is not last for it in _keras.all_layers(model))
    if has_earlier and isinstance(model.optimizer, _SCALE_FREE):
        last.kernel.assign(last.kernel.numpy() * np.maximum(targets.std(axis=0), 1))
