"""Makes this package's modules mirror Keras's, so that a script can import it as `keras`."""

import sys
from types import ModuleType
from typing import Any


def mirror(namespace: dict[str, Any], original: ModuleType) -> list[str]:
    """Add to a module's globals each public name of Keras's module that it does not define.

    Returns all the public names, for `__all__`.
    """
    names = [name for name in vars(original) if not name.startswith("_") and name != "src"]
    for name in names:
        value = getattr(original, name)
        if namespace.setdefault(name, value) is value and isinstance(value, ModuleType):
            _make_importable(f"{namespace['__name__']}.{name}", value)
    return names


def _make_importable(alias: str, module: ModuleType) -> None:
    sys.modules[alias] = module
    for name, value in list(vars(module).items()):
        if isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}":
            _make_importable(f"{alias}.{name}", value)
