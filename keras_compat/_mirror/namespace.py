"""Makes this package's modules mirror Keras's, so that a script can import it as `keras`."""

import sys
from types import ModuleType
from typing import Any


def mirror(namespace: dict[str, Any], original: ModuleType) -> list[str]:
    """Add to a module's globals each public name of Keras's module that it does not define.

    Returns all the public names, for `__all__`. `dir` then shows those alone.
    """
    names = [name for name in vars(original) if not name.startswith("_") and name != "src"]
    namespace["__dir__"] = lambda: list(namespace.get("__all__", names))
    for name in names:
        value = getattr(original, name)
        if namespace.setdefault(name, value) is value and isinstance(value, ModuleType):
            make_importable(f"{namespace['__name__']}.{name}", value)
    return names


def make_importable(alias: str, module: ModuleType) -> None:
    """The module and those in it, under another name."""
    sys.modules[alias] = module
    prefix = f"{module.__name__}."
    for name, inner in list(sys.modules.items()):
        if name.startswith(prefix):
            sys.modules[f"{alias}.{name.removeprefix(prefix)}"] = inner
