import numpy as np
import pytest
import tensorflow as tf

import gradients
import keras_compat as kc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(2, 3, (2, 3, 4, 3)).astype("float32")
SCALE, OFFSET, MEAN, VARIANCE = RANDOM.uniform(0.5, 2, (4, 3)).astype("float32")
KNOWN = {"mean": MEAN, "variance": VARIANCE}


@pytest.mark.parametrize("wrap", [np.asarray, tf.constant, tf.Variable, kc.Variable])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"data_format": "NCHW", "epsilon": 0.1},
        {**KNOWN, "is_training": False},
        {**KNOWN, "exponential_avg_factor": 0.25},
    ],
)
def test_matches_tensorflow(wrap, options):
    expected = tf.compat.v1.nn.fused_batch_norm(X, SCALE, OFFSET, **options)
    actual = kc.ops.fused_batch_norm(wrap(X), wrap(SCALE), wrap(OFFSET), **options)
    for a, e in zip(actual, expected, strict=True):
        np.testing.assert_allclose(a, e, rtol=1e-6, strict=True)


def test_a_small_epsilon_is_raised_to_the_floor():
    x = X * 1e-3
    y = kc.ops.fused_batch_norm(x, SCALE, OFFSET, epsilon=1e-12)[0]
    centered = x - x.mean((0, 1, 2))
    expected = centered / np.sqrt(x.var((0, 1, 2)) + 1.001e-5) * SCALE + OFFSET
    np.testing.assert_allclose(y, expected, atol=1e-5)


def test_gradients_match_finite_differences():
    gradients.check(lambda *a: kc.ops.fused_batch_norm(*a)[0], X, SCALE, OFFSET)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": X.astype("float64")}, TypeError, "float64"),
        ({"x": X[0]}, ValueError, r"rank 4.*\(3, 4, 3\)"),
        ({"scale": SCALE[:2]}, ValueError, r"scale of shape \(3,\)"),
        ({"data_format": "CHWN"}, ValueError, "CHWN"),
        ({"is_training": False}, ValueError, "mean and variance are needed"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        kc.ops.fused_batch_norm(**{"x": X, "scale": SCALE, "offset": OFFSET, **arguments})
