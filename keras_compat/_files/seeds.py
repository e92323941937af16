"""Reads the state of dropout's random streams from the files of release 0.1.

They hold it in an archive's comment, or in an extra HDF5 dataset. Later files have it in `notes`.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import h5py

from keras_compat._files import containers
from keras_compat._keras import Model

_KEY = "keras_compat_seeds"


def restore(model: Model, path: Path) -> None:
    """Call it on a file that has passed the checks in `containers`."""
    variables = _variables(model)
    states = _recorded(path) if variables else []
    # Weights also fit a model with more or fewer dropout layers, which keeps its own streams.
    if len(states) == len(variables):
        for variable, state in zip(variables, states, strict=True):
            variable.assign(state)


def _recorded(path: Path) -> Any:
    kind = containers.format_of(path)
    if kind is containers.Format.HDF5:
        with h5py.File(path, "r") as file:
            return file[_KEY][()] if _KEY in file else []
    if kind is containers.Format.ARCHIVE:
        with zipfile.ZipFile(path) as archive:
            if archive.comment.startswith(f'{{"{_KEY}"'.encode()):
                return json.loads(archive.comment)[_KEY]
    return []


def _variables(model: Model) -> list[Any]:
    return [variable for variable in model.variables if variable.name == "seed_generator_state"]
