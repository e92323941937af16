"""`keras.callbacks`. Checkpoints are atomic."""

from typing import Any

import keras

from keras_compat._files.checkpoints import BackupAndRestore as BackupAndRestore
from keras_compat._files.checkpoints import ModelCheckpoint as ModelCheckpoint
from keras_compat._mirror.namespace import mirror

__all__ = mirror(globals(), keras.callbacks)


def __getattr__(name: str) -> Any:
    return getattr(keras.callbacks, name)
