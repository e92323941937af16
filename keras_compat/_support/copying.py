"""Makes a tensor of a NumPy array with one copy. TensorFlow's conversion holds two at once."""

import ctypes
from typing import Any

import numpy as np
import tensorflow as tf

LARGE_BYTES = 1 << 20


def to_tensor(array: Any) -> Any:
    """A tensor with its own memory. What is no NumPy array is returned as it is.

    Importing the memory through DLPack would need no copy, but aborts unless it is aligned to 64
    bytes, as few arrays are, and would have TensorFlow's threads wait for the GIL.
    """
    if not isinstance(array, np.ndarray):
        return array
    if array.nbytes < LARGE_BYTES or array.dtype.kind not in "biufc" or not tf.executing_eagerly():
        return tf.convert_to_tensor(array.copy())
    dtype = array.dtype.newbyteorder("=")
    with tf.device("CPU:0"):
        tensor = tf.fill(array.shape, np.zeros((), dtype))
    address = np.asarray(memoryview(tensor)).ctypes.data
    memory: Any = (ctypes.c_char * array.nbytes).from_address(address)
    np.frombuffer(memory, dtype).reshape(array.shape)[...] = array
    return tensor
