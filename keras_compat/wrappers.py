"""`keras.wrappers`. The model that one fits is adopted."""

from typing import Any

import keras

from keras_compat import _keras
from keras_compat._adoption.adopting import adopting
from keras_compat._mirror.namespace import mirror


def _adopting(wrapper: type) -> Any:
    method = adopting(getattr(wrapper, _keras.MAKES_WRAPPED_MODEL))
    body = {_keras.MAKES_WRAPPED_MODEL: method, "__doc__": wrapper.__doc__, "__module__": __name__}
    return type(wrapper.__name__, (wrapper,), body)


SKLearnClassifier = _adopting(keras.wrappers.SKLearnClassifier)
SKLearnRegressor = _adopting(keras.wrappers.SKLearnRegressor)
SKLearnTransformer = _adopting(keras.wrappers.SKLearnTransformer)

__all__ = mirror(globals(), keras.wrappers)
