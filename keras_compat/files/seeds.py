"""Keeps the state of dropout's random streams, which Keras leaves out of its files.

It goes where stock Keras does not look: an archive's comment, or an extra HDF5 dataset.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from keras_compat._keras import Model

_KEY = "keras_compat_seeds"
_LONGEST_ZIP_COMMENT = 65_535


def record(model: Model, path: Path) -> None:
    states = [variable.numpy().tolist() for variable in _variables(model)]
    if not states:
        return
    if h5py.is_hdf5(path):
        with h5py.File(path, "r+") as file:
            file[_KEY] = np.array(states)
    elif len(comment := json.dumps({_KEY: states}).encode()) <= _LONGEST_ZIP_COMMENT:
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = comment


def restore(model: Model, path: Path) -> None:
    """Call it on a file that has passed the checks in `containers`."""
    variables = _variables(model)
    states = _recorded(path) if variables and path.is_file() else []
    # Weights also fit a model with more or fewer dropout layers, which keeps its own streams.
    if len(states) == len(variables):
        for variable, state in zip(variables, states, strict=True):
            variable.assign(state)


def _recorded(path: Path) -> Any:
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            return file[_KEY][()] if _KEY in file else []
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if archive.comment.startswith(f'{{"{_KEY}"'.encode()):
                return json.loads(archive.comment)[_KEY]
    return []


def _variables(model: Model) -> list[Any]:
    return [variable for variable in model.variables if variable.name == "seed_generator_state"]
