"""Loads the binding into Python: the reverse of a C# program starting Python."""

import atexit
import functools
import importlib
import os
from typing import Any


@functools.cache
def load_assembly() -> Any:
    """Start .NET in this process, building the binding if need be, and return its namespace."""
    # Imported here, since an interpreter that C# starts need not have these.
    import pythonnet

    from bridge.tooling import building, sdk

    found = sdk.ensure()
    folder = building.build_binding(found)
    if sdk.lacks_icu():
        os.environ.setdefault("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
    config = folder / "KerasCompat.runtimeconfig.json"
    pythonnet.load("coreclr", dotnet_root=str(found.root), runtime_config=str(config))
    atexit.unregister(pythonnet.unload)  # it takes many seconds once TensorFlow is loaded
    importlib.import_module("clr").AddReference(str(folder / "KerasCompat.dll"))
    return importlib.import_module("KerasCompat")
