import numpy as np
import pytest
import tensorflow as tf

from keras_compat._support.copying import LARGE_BYTES, to_tensor


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", ">f4", ">i8", "complex64", "S2"])
def test_a_large_view_becomes_the_tensor_that_tensorflow_makes_and_shares_no_memory(dtype):
    array = np.tile(np.arange(4).astype(dtype), LARGE_BYTES // 4).reshape(2, -1).T
    expected, actual = tf.convert_to_tensor(array.copy()), to_tensor(array)
    array[...] = 1
    assert actual.dtype == expected.dtype
    assert tf.reduce_all(actual == expected)
