"""Keras 3 with fused layers and the gradient registry: `import keras_compat as keras`.

What this package does not change is Keras's own object.
"""

import typing as _typing

from keras_compat import (
    _keras,
    applications,
    callbacks,
    data,
    layers,
    models,
    ops,
    pretrained,
    saving,
    utils,
    wrappers,
)
from keras_compat._adoption.adopting import adopt
from keras_compat._adoption.explaining import explain
from keras_compat._mirror import namespace as _namespace
from keras_compat._mirror import old_names as _old_names
from keras_compat._support.switch import is_accelerated, set_acceleration
from keras_compat.models import Model, Sequential
from keras_compat.saving import load_model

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
    "pretrained",
    "saving",
    "set_acceleration",
    "utils",
    "wrappers",
]
__all__ += [name for name in _namespace.mirror(globals(), _keras.keras) if name not in __all__]
_namespace.make_importable(f"{__name__}.src", _keras.keras.src)
_old_names.make_importable()


def __getattr__(name: str) -> _typing.Any:
    if name in ("__version__", "src"):  # scripts test the first for Keras's version
        return getattr(_keras.keras, name)
    raise AttributeError(f"Neither keras_compat nor Keras has {name!r}")
