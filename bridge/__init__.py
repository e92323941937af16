"""The bridge between .NET and Keras: NDArray, the functions that C# calls, and the tools."""

from bridge.hosting import load_assembly
from bridge.ndarray import NDArray

__all__ = ["NDArray", "load_assembly"]


def __dir__() -> list[str]:
    return __all__
