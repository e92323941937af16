"""NumPy arrays to and from .NET's memory."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from bridge.ndarray import Array
from keras_compat._support.copying import LARGE_BYTES, to_tensor

make_bytes = bytes
make_complex = complex

_WIDENED = {"bfloat16": "float32", "complex64": "complex128"}


def copy_from(address: int, dtype: str, shape: Sequence[int]) -> Array:
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


class _Loan:
    """Pinned .NET memory. NumPy keeps this object for as long as any view of it lives."""

    def __init__(self, interface: dict[str, Any], release: Callable[[], None]) -> None:
        self.__array_interface__ = interface
        self._release = release

    def __del__(self) -> None:
        self._release()


def borrow(
    address: int,
    dtype: str,
    shape: Sequence[int],
    strides: Sequence[int],
    release: Callable[[], None],
) -> Array:
    element = np.dtype(dtype)
    interface = {
        "version": 3,
        "data": (address, True),  # read-only
        "typestr": element.str,
        "shape": tuple(shape),
        "strides": tuple(stride * element.itemsize for stride in strides),
    }
    return np.asarray(_Loan(interface, release))


def large_to_tensors(values: Any) -> Any:
    """All of them or none, since an eager layer refuses a mix. Strings are tensors already."""

    def convert(value: Any) -> Any:
        return to_tensor(value) if isinstance(value, np.ndarray) else value

    flat = keras.tree.flatten(values)
    if any(tf.is_tensor(value) or getattr(value, "nbytes", 0) >= LARGE_BYTES for value in flat):
        return keras.tree.map_structure(convert, values)
    return values


def from_strings(texts: list[str | bytes], shape: Sequence[int]) -> Any:
    """A tensor, since Keras takes no NumPy array of strings."""
    with tf.init_scope():
        return tf.constant(texts, tf.string, shape)


def for_dotnet(value: Any) -> Array:
    """Contiguous, in a dtype that .NET has, and without a copy where that is so already."""
    if keras.backend.is_keras_tensor(value) or tf.is_symbolic_tensor(value):
        raise RuntimeError(
            "This tensor is a placeholder and has no values: a model or a graph is being built. "
            "Compute with Ops here, and read values from the result of Predict or an eager call."
        )
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(value)
    elif isinstance(value, tf.RaggedTensor):
        value = value.to_tensor()
    elif isinstance(value, tf.IndexedSlices | tf.Variable | keras.Variable | int | float):
        return for_dotnet(tf.convert_to_tensor(value))
    array = np.asarray(value, order="C")
    if array.dtype.kind in "SU":  # NumPy's own strings lose the NULs that they end in
        return np.array(value.numpy() if tf.is_tensor(value) else value, object)
    if array.dtype == bool:  # NumPy takes any byte but 0 for true, and .NET compares the bytes
        return array.view("uint8").astype(bool)
    return array.astype(_WIDENED[array.dtype.name]) if array.dtype.name in _WIDENED else array


def describe(array: Array) -> tuple[str, tuple[int, ...], int]:
    dtype = "string" if array.dtype.kind in "USOT" else array.dtype.name
    return dtype, array.shape, array.ctypes.data


def flat_list(array: Array) -> list[Any]:
    return list(array.flat)


def string_bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")


def dtype_name(dtype: Any) -> str:
    return str(getattr(dtype, "name", dtype))
