"""Has `fit` read a dataset of unknown length to its end in every epoch.

Keras counts the batches of the first epoch and takes no more than that from later ones, so a
longer epoch would lose its tail. It does not count when it has been told a length of 0.
"""

import copy
from typing import Any

import keras
import tensorflow as tf

from keras_compat import _keras
from keras_compat.data import Dataset


class _Uncounted(Dataset):
    def cardinality(self) -> tf.Tensor:
        return tf.constant(0, tf.int64)


class _UnknownSteps(keras.callbacks.Callback):  # type: ignore[misc]
    """The callbacks share one dict, so the progress bar and the user's do not see the 0."""

    def set_params(self, params: dict[str, Any]) -> None:
        params["steps"] = None
        super().set_params(params)


def read_to_the_end(model: _keras.Model, batches: Dataset, options: dict[str, Any]) -> Dataset:
    is_unknown = batches.cardinality() == tf.data.UNKNOWN_CARDINALITY
    if not is_unknown or "steps_per_epoch" in options or _keras.is_distributed(model):
        return batches
    options["callbacks"] = [_UnknownSteps(), *options.get("callbacks", [])]
    uncounted = copy.copy(batches)
    uncounted.__class__ = _Uncounted
    return uncounted
