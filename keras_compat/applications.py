"""`keras.applications`. Every model that it makes is adopted."""

import sys
from types import ModuleType
from typing import Any

import keras

from keras_compat._adoption.adopting import adopting
from keras_compat._mirror.namespace import mirror


def _mirror_adopting(namespace: dict[str, Any], original: ModuleType) -> list[str]:
    for name, value in vars(original).items():
        if name[0].isupper():
            namespace[name] = adopting(value)
        elif isinstance(value, ModuleType):
            family = namespace[name] = ModuleType(f"{__name__}.{name}")
            sys.modules[family.__name__] = family
            _mirror_adopting(vars(family), value)
    return mirror(namespace, original)


__all__ = _mirror_adopting(globals(), keras.applications)


def __getattr__(name: str) -> Any:
    return getattr(keras.applications, name)
