"""What an export needs in order to be made on any machine, and served on another."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from keras_compat import _keras
from keras_compat._keras import Model


@contextlib.contextmanager
def without_cudnn(model: Model) -> Iterator[None]:
    """With a GPU in sight, Keras would trace a recurrent layer to an op that no CPU runs."""
    layers = [layer for layer in _keras.all_layers(model) if getattr(layer, "use_cudnn", False)]
    with contextlib.ExitStack() as undoing:
        for layer in layers:
            undoing.callback(setattr, layer, "use_cudnn", layer.use_cudnn)
            layer.use_cudnn = False
        yield


@contextlib.contextmanager
def for_tensorflow(folder: str | os.PathLike[str]) -> Iterator[str]:
    """A folder that TensorFlow can fill, whose files end up in `folder`.

    On Windows, TensorFlow takes a path that is not ASCII for no directory. The user's temporary
    folder may have such a path too, so the one that all users share is taken.
    """
    if sys.platform != "win32" or os.fspath(folder).isascii() or _keras.is_remote_path(folder):
        yield os.fspath(folder)
        return
    with tempfile.TemporaryDirectory(dir=os.environ["PROGRAMDATA"]) as scratch:
        yield str(Path(scratch, "model"))
        shutil.copytree(Path(scratch, "model"), folder, dirs_exist_ok=True)
