"""A model remembers the column behind an input in the name of an Identity layer.

A name outlives every way of saving and cloning, in stock Keras too.
"""

import json
import re
from typing import Any, Literal, cast, get_args
from urllib.parse import unquote

import keras

from keras_compat import _keras
from keras_compat._keras import Model

Kind = Literal["number", "precise", "date", "time", "text", "code"]

METADATA_KEY = "columns"
_MARK = re.compile(rf"({'|'.join(get_args(Kind))})\.column\.(.*)")


def marked(tensor: Any, column: str, kind: Kind) -> Any:
    escaped = re.sub(rb"\W", lambda byte: b"-%02X" % byte[0][0], column.encode()).decode()
    return keras.layers.Identity(name=f"{kind}.column.{escaped}", dtype="float32")(tensor)


def of_model(model: Model) -> dict[str, tuple[str, Kind]]:
    """The column and its kind, by the name of each input that has them, in order."""
    marks = {}
    for layer in _keras.all_layers(model):
        if isinstance(layer, keras.layers.Identity) and (mark := _MARK.fullmatch(layer.name)):
            column = unquote(mark[2].replace("-", "%"))
            marks[_keras.producer_name(layer.input)] = column, cast(Kind, mark[1])
    return {name: marks[name] for name in map(_keras.producer_name, inputs(model)) if name in marks}


def inputs(model: Model) -> list[Any]:
    """A subclass declares none."""
    ends = _keras.symbolic_ends(model)
    return list(keras.tree.flatten(ends[0])) if ends else []


def metadata(model: Model) -> dict[str, str]:
    """What an export says of its columns."""
    marks = {name: {"column": it, "kind": kind} for name, (it, kind) in of_model(model).items()}
    return {METADATA_KEY: json.dumps(marks)} if marks else {}
