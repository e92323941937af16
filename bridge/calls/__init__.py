"""The functions that C# calls. Their names are private to the assembly of the same version."""

import functools
import importlib
from typing import Any


def resolve(name: str) -> Any:
    """`models.fit` is in this package, and `kc.layers.Dense` is in keras_compat."""
    first, *rest = name.split(".")
    module = importlib.import_module("keras_compat" if first == "kc" else f"{__name__}.{first}")
    return functools.reduce(getattr, rest, module)
