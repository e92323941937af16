"""Keras 3 with fused layers and the gradient registry: `import keras_compat as keras`.

What this package does not change is Keras's own object.
"""

from typing import Any

from keras_compat import _keras, applications, callbacks, data, layers, models, ops, saving
from keras_compat.adoption import adopt
from keras_compat.explaining import explain
from keras_compat.models import Model, Sequential
from keras_compat.namespace import mirror as _mirror
from keras_compat.saving import load_model
from keras_compat.switch import is_accelerated, set_acceleration

__all__ = [
    "Model",
    "Sequential",
    "adopt",
    "applications",
    "callbacks",
    "data",
    "explain",
    "is_accelerated",
    "layers",
    "load_model",
    "models",
    "ops",
    "saving",
    "set_acceleration",
]
__all__ += [name for name in _mirror(globals(), _keras.keras) if name not in __all__]


def __getattr__(name: str) -> Any:
    if name == "__version__":  # scripts test it for Keras's version
        return _keras.keras.__version__
    raise AttributeError(f"Neither keras_compat nor Keras has {name!r}")
