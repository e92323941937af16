"""Texts as people hold them, in lists and NumPy arrays, of which Keras takes only a few kinds."""

from numbers import Real
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat._keras import Model


def as_tensors(model: Model, x: Any) -> Any:
    """`x` with a string tensor for each collection of texts. All else stays as it is."""
    if isinstance(x, list | tuple) and (ends := _keras.symbolic_ends(model)):
        inputs = keras.tree.flatten(ends[0])
        if len(inputs) == len(x) > 1:  # one item for each input, and so not rows of pairs
            return type(x)(map(_converted, x)) if type(x) in (list, tuple) else x
    return _converted(x)


def as_labels(y: Any) -> Any:
    """An array for a plain list of numbers, which people hold beside a list of texts."""
    is_flat = type(y) is list and y and all(isinstance(item, Real | np.bool_) for item in y)
    return np.array(y) if is_flat else y


def _converted(x: Any) -> Any:
    if type(x) is dict:
        return {name: _converted(value) for name, value in x.items()}
    if _starts_with_text(x):
        return _tensor(np.array(x, dtype=object))
    return type(x)(map(_converted, x)) if type(x) in (list, tuple) else x


def _starts_with_text(x: Any) -> bool:
    if isinstance(x, np.ndarray) or _keras.is_pandas(x):
        array = np.asarray(x[:1] if x.ndim else x)
        return array.size > 0 and all(isinstance(item, str | bytes) for item in array.flat)
    first = x
    while type(first) in (list, tuple) and first:
        first = first[0]
    return first is not x and isinstance(first, str | bytes)


def _tensor(texts: Any) -> tf.Tensor:
    for place, item in np.ndenumerate(texts):
        if not isinstance(item, str | bytes):
            raise ValueError(
                f"Row {place[0]} holds {item!r:.60} where a text is expected. Each row must be "
                "one text, or the same number of texts."
            )
    return tf.constant(texts, tf.string)
