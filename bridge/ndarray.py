"""An array whose `equals` is exact and lawful, and whose `==` is TensorFlow's."""

import cmath
import sys
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

_CLR_DTYPES = {
    "Boolean": "bool",
    "SByte": "int8",
    "Int16": "int16",
    "Int32": "int32",
    "Int64": "int64",
    "Byte": "uint8",
    "UInt16": "uint16",
    "UInt32": "uint32",
    "UInt64": "uint64",
    "Single": "float32",
    "Double": "float64",
    "String": "object",
    "Half": "float16",
    "Complex": "complex128",
}


class NDArray:
    """A copy of `values`. Python's numbers default to float32 and int32, as in TensorFlow."""

    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = None  # so that `numpy_array == ndarray` comes here too

    def __init__(self, values: Any, dtype: Any = None) -> None:
        self._values = _new_array(values, dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @property
    def dtype(self) -> str:
        return "string" if self._values.dtype == object else self._values.dtype.name

    @property
    def ndim(self) -> int:
        return self._values.ndim

    @property
    def size(self) -> int:
        return self._values.size

    def numpy(self) -> Array:
        """The same memory, as a NumPy array. Strings are UTF-8 bytes, as in TensorFlow."""
        return self._values

    def equals(self, other: object) -> bool:
        """Exact equality with an array, tensor, CLR array, list, number, bool or string.

        NaN equals NaN, nothing broadcasts, and nothing raises.
        """
        values = self._values
        if isinstance(other, bool | int | float | complex | str | bytes | np.generic):
            return values.size == 1 and _element_equals(values.flat[0], other)
        if isinstance(other, list):
            return self._equals_list(other)
        if isinstance(other, NDArray | np.ndarray) or _is_tensor(other):
            try:
                return _arrays_equal(values, _text_as_bytes(np.asarray(other)))
            except (TypeError, ValueError, NotImplementedError):  # a placeholder, or mixed objects
                return False
        if (clr_values := _from_clr(other)) is not None:
            return _arrays_equal(values.ravel() if clr_values.ndim == 1 else values, clr_values)
        return False

    def _equals_list(self, other: list[Any]) -> bool:
        def matches(values: Any, items: Any) -> bool:
            if not isinstance(values, np.ndarray):
                return _element_equals(values, items)
            return (
                isinstance(items, list)
                and len(items) == len(values)
                and all(map(matches, values, items))
            )

        if any(isinstance(item, list) for item in other):
            return self.ndim > 1 and matches(self._values, other)
        return matches(self._values.ravel(), other)

    def __eq__(self, other: object) -> Any:
        return False if other is None else self._compare("equal", other)

    def __ne__(self, other: object) -> Any:
        return True if other is None else self._compare("not_equal", other)

    def _compare(self, op: str, other: object) -> "NDArray":
        import tensorflow as tf

        mine = tf.constant(self._values, tf.string if self.dtype == "string" else None)
        if isinstance(other, NDArray):
            other = tf.constant(other._values, tf.string if other.dtype == "string" else None)
        return NDArray(getattr(tf, op)(mine, other))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"An array of shape {self.shape} is neither true nor false. "
                "Use equals(), all() or any()."
            )
        return bool(self._values.flat[0])

    def all(self) -> bool:
        return bool(self._values.all())

    def any(self) -> bool:
        return bool(self._values.any())

    def tolist(self) -> Any:
        return self._values.tolist()

    def reshape(self, *shape: Any) -> "NDArray":
        return _view(self._values.reshape(*shape))

    def __getitem__(self, index: Any) -> "NDArray":
        # The ellipsis keeps a single element a view.
        parts = index if isinstance(index, tuple) else (index,)
        return _view(self._values[parts if any(p is ... for p in parts) else (*parts, ...)])

    def __setitem__(self, index: Any, values: Any) -> None:
        self._values[index] = _new_array(values, self.dtype)

    def __len__(self) -> int:
        return len(self._values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._values, dtype, copy=copy)

    def __repr__(self) -> str:
        text = np.array2string(self._values, separator=", ", prefix="NDArray(")
        return f"NDArray({text}, dtype={self.dtype!r})"


def _view(values: Array) -> NDArray:
    view = NDArray.__new__(NDArray)
    view._values = values
    return view


def _new_array(values: Any, dtype: Any) -> Array:
    name = getattr(dtype, "name", dtype)
    if name is not None and name not in ("string", "str", "object", str):
        return np.array(values, name)
    array = np.array(values)
    if array.dtype.kind in "USO" or name is not None:
        return _text_as_bytes(np.array(values, object))
    if not hasattr(values, "dtype"):
        if array.dtype == np.float64:
            return array.astype(np.float32)
        if array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32)):
            return array.astype(np.int32)
    return array


def _text_as_bytes(array: Array) -> Array:
    if array.dtype.kind not in "USOT":
        return array
    texts = np.empty(array.shape, object)
    for index, text in np.ndenumerate(array):
        if not isinstance(text, str | bytes):
            raise TypeError(f"Expected only numbers, or only strings. Received: {text!r}")
        texts[index] = _utf8(text)
    return texts


def _utf8(text: str | bytes) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)


def _arrays_equal(left: Array, right: Array) -> bool:
    if left.dtype.name != right.dtype.name or left.shape != right.shape:
        return False
    if left.dtype.kind == "c":
        return _arrays_equal(left.real, right.real) and _arrays_equal(left.imag, right.imag)
    return bool(((left == right) | ((left != left) & (right != right))).all())


def _element_equals(element: Any, other: object) -> bool:
    if isinstance(other, np.generic):
        other = other.item()
    if isinstance(element, bytes):
        return isinstance(other, str | bytes) and element == _utf8(other)
    if isinstance(element, np.bool_) or isinstance(other, bool):
        return isinstance(element, np.bool_) and other is bool(element)
    if not isinstance(other, int | float | complex):
        return False
    if isinstance(element, np.integer):
        return int(element) == other  # Python compares an int with a float exactly
    if other.imag != 0 and not isinstance(element, np.complexfloating):
        return False
    try:
        with np.errstate(over="ignore", under="ignore"):
            rounded = np.asarray(other.real if other.imag == 0 else other).astype(element.dtype)
        overflowed = bool(np.isinf(rounded)) and not cmath.isinf(other)
    except OverflowError:
        return False
    return not overflowed and _arrays_equal(np.asarray(element), rounded)


def _is_tensor(value: object) -> bool:
    tf = sys.modules.get("tensorflow")
    return tf is not None and tf.is_tensor(value) and hasattr(value, "__array__")


def _from_clr(value: Any) -> Array | None:
    system = sys.modules.get("System")
    if system is None or not isinstance(value, system.Array):
        return None
    element = value.GetType().GetElementType().Name
    items = list(value)
    if element not in _CLR_DTYPES or (element == "String" and None in items):
        return None
    if element == "Half":
        bits = np.array([system.BitConverter.HalfToUInt16Bits(item) for item in items], "uint16")
        items = bits.view("float16").tolist()
    elif element == "Complex":
        items = [complex(item.Real, item.Imaginary) for item in items]
    shape = [value.GetLength(axis) for axis in range(value.Rank)]
    return _text_as_bytes(np.array(items, _CLR_DTYPES[element]).reshape(shape))
