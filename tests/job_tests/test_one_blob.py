import keras
import numpy as np
import pytest

import gradients
import keras_compat as kc

RANDOM = np.random.default_rng(0)


def test_the_values_that_tiny_cuda_nn_gives():
    encoded = kc.layers.OneBlob(4)(np.array([[0.125, 0.3]], "float32"))
    expected = [0.79296875, 0.103515625, 0, 0.103515625, 0.31744, 0.674, 0.00856, 0]
    np.testing.assert_allclose(encoded, [expected], atol=1e-6)


@pytest.mark.parametrize("n_bins", [1, 3, 32])
def test_each_code_sums_to_one_and_wraps_around(n_bins):
    layer = kc.layers.OneBlob(n_bins)
    codes = np.reshape(layer(RANDOM.random((5, 7, 2))), (5, 7, 2, n_bins))
    np.testing.assert_allclose(codes.sum(-1), 1, atol=1e-6)
    np.testing.assert_allclose(layer(np.zeros((1, 1))), layer(np.ones((1, 1))), atol=1e-6)
    assert layer(keras.Input((None, 2))).shape == (None, None, 2 * n_bins)


def test_its_gradient_agrees_with_finite_differences():
    gradients.check(kc.layers.OneBlob(4, dtype="float64"), RANDOM.random((3, 2)))


def test_half_precision_rounds_the_code_and_not_the_coordinate():
    x = RANDOM.random((50, 1)).astype("float32")
    half = kc.layers.OneBlob(256, dtype="mixed_float16")(x)
    assert half.dtype == "float16"
    np.testing.assert_allclose(half, kc.layers.OneBlob(256)(x), atol=5e-4)


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_it_loads_without_custom_objects(tmp_path, name):
    model = kc.Sequential([kc.Input((2,)), kc.layers.OneBlob(5), kc.layers.Dense(1)])
    model.save(tmp_path / name)
    x = RANDOM.random((4, 2))
    np.testing.assert_array_equal(kc.load_model(tmp_path / name)(x), model(x))


@pytest.mark.parametrize("n_bins", [0, 2.5, True, "4"])
def test_a_bad_number_of_bins_is_refused(n_bins):
    with pytest.raises(ValueError, match="n_bins must be a whole number"):
        kc.layers.OneBlob(n_bins)
