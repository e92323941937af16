"""A model's pickle, which like Keras's holds a `.keras` archive."""

import io
import sys
from typing import Any

from keras_compat import _keras
from keras_compat._files import formats, loading, streams
from keras_compat._keras import Model


def reduce(model: Model) -> tuple[Any, ...]:
    if type(model).__reduce__ is not _keras.KerasSaveable.__reduce__:
        return tuple(model.__reduce__())
    archive = io.BytesIO()
    with streams.filling(archive) as scratch:
        formats.write_archive(model, scratch)
    return unpickle, (archive,)


def unpickle(archive: io.BytesIO) -> Model:
    """Pickles name this function. A pickle is a program, so safe mode would guard nothing."""
    return loading.open_model(
        archive,
        custom_objects=None,
        compile=True,
        safe_mode=False,
        weights=None,
        max_bytes=sys.maxsize,
        inputs=None,
        outputs=None,
    )
