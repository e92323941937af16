"""Files that the real Keras 2 wrote, for any test that needs them.

For each NAME in `keras2_writer.MODELS` the folder holds NAME.keras, NAME.h5 and NAME.npz. The last
has the inputs (x0, x1, ...) and Keras 2's predictions for them (y0, y1, ...).
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock


def write_keras2_files(folder, *names):
    """Writes the named models, or all of them, in one child process."""
    folder.mkdir(parents=True, exist_ok=True)
    writer = Path(__file__).with_name("keras2_writer.py")
    command = [sys.executable, writer, folder, *names]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr[-4000:]
    return folder


@pytest.fixture(scope="session")
def keras2_files(tmp_path_factory):
    """The folder of all the files, written once in a run. Do not change what it holds."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "keras2"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            (write_keras2_files(folder) / "complete").touch()
    return folder


def recorded(folder, name, prefix):
    """The inputs ("x"), predictions ("y"), or predictions after one more step ("trained")."""
    with np.load(folder / f"{name}.npz") as arrays:
        return [arrays[key] for key in arrays if key.startswith(prefix)]
