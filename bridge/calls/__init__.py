"""The functions that C# calls. Their names are private to the assembly of the same version."""

import functools
import importlib
from typing import Any


def resolve(name: str) -> Any:
    """`models.fit` is in this package, and `kc.layers.Dense` is in keras_compat."""
    first, *rest = name.split(".")
    if first == "kc":
        function: Any = functools.reduce(getattr, rest, importlib.import_module("keras_compat"))
        from bridge.calls import preconditions  # not before start-up has set TensorFlow's variables

        return preconditions.checked(name, function)
    module = f"{first}.{rest.pop(0)}" if first == "runtime" else first
    return functools.reduce(getattr, rest, importlib.import_module(f"{__name__}.{module}"))
