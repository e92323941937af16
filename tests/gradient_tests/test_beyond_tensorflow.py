"""Keras's functions that TensorFlow cannot differentiate, as users call them."""

from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

import gradients
import keras_compat as kc
from tests.gradient_tests.samples.images import HSV, RGB, TRANSFORMS

RANDOM = np.random.default_rng(0)
TALL, SQUARE = RANDOM.normal(size=(4, 2)), RANDOM.normal(size=(3, 3))
IMAGE = RANDOM.uniform(size=(1, 3, 3, 1)).astype(np.float32)
COLORS = np.reshape(RGB, (1, 2, 3, 3)).astype(np.float32)


def repeatable(layer):
    return lambda x: layer.transform_images(x, transformations[layer.name])


def spare_column(x):
    return ops.svd(x)[0][0, -1] ** 2


hue = keras.layers.RandomHue(0.1, (0, 1), name="hue", seed=1)
saturation = keras.layers.RandomSaturation((0.3, 0.4), (0, 1), name="saturation", seed=1)
transformations = {it.name: it.get_random_transformation(COLORS) for it in (hue, saturation)}

CASES = {
    "slice_update": (lambda x, y: ops.slice_update(x, (1, 0), y), SQUARE, TALL[:2]),
    "area": (lambda x: ops.image.resize(x, (2, 2), "area"), IMAGE),
    "lu_factor": (ops.lu_factor, SQUARE),
    "unique": (ops.unique, SQUARE),
    "qr": (lambda x: ops.qr(x, "complete"), TALL),
    "svd with one spare column": (spare_column, TALL[:3]),
    "svd without its spare columns": (lambda x: ops.svd(x)[0][:, :2] ** 2, TALL),
    "hsv_to_rgb": (ops.image.hsv_to_rgb, HSV[None]),
    "RandomHue": (repeatable(hue), COLORS),
    "RandomSaturation": (repeatable(saturation), COLORS),
    "transform": (ops.image.affine_transform, IMAGE, np.float32(TRANSFORMS[:1])),
}
QUICK = ("slice_update", "qr")


def gradient(tape_type, f, x):
    x = tf.constant(x)
    with tape_type() as tape:
        tape.watch(x)
        y = f(x)
    return tape.gradient(y, x)


@pytest.mark.parametrize("name", CASES)
def test_it_passes_finite_differences(name):
    gradients.check(*CASES[name])


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in CASES],
)
def test_it_passes_them_in_a_function_under_an_eager_tape(name):
    f, *inputs = CASES[name]
    gradients.check(tf.function(f, autograph=False), *inputs)


def test_tensorflows_tape_still_refuses_such_a_function():
    @tf.function
    def f(x):
        return tf.cond(x[0, 0] < 9, lambda: ops.lu_factor(x)[0], lambda: x)

    gradients.check(f, SQUARE)
    with pytest.raises(tf.errors.InvalidArgumentError, match="no gradient for this Lu"):
        gradient(tf.GradientTape, f, SQUARE)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
@pytest.mark.parametrize(
    ("f", "error"),
    [
        (spare_column, tf.errors.InvalidArgumentError),
        (lambda x: ops.view(x, "float32"), ValueError),
    ],
    ids=["svd", "view"],
)
def test_an_undefined_gradient_is_an_error_that_says_so(f, error, wrap):
    with pytest.raises(error, match="is undefined"):
        wrap(lambda: gradient(gradients.GradientTape, f, TALL))()


def linear_maps(random, dtype):
    """Half of the warps land on whole and half pixels, where the op's rounding decides."""
    size = random.integers(1, 8, 2).tolist()
    transform = random.integers(-4, 5, 8) * [0.5, 0.5, 2, 0.5, 0.5, 2, 0, 0]
    transform += random.integers(2) * random.normal(size=8) * [*[0.3] * 6, 0.02, 0.02]
    for mode in ("constant", "reflect", "wrap", "nearest"):
        for way in ("bilinear", "nearest"):
            yield partial(
                ops.image.affine_transform,
                transform=np.float32(transform),
                interpolation=way,
                fill_mode=mode,
            )
    yield lambda x: ops.cast(ops.image.resize(x, size, "area"), dtype)
    yield partial(ops.image.extract_patches, size=size, strides=size[1], padding="same")


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float16", 2e-2)])
def test_the_gradient_of_a_linear_map_of_images_is_its_adjoint(dtype, tolerance):
    random = np.random.default_rng(0)
    for _ in range(20 if dtype == "float32" else 2):
        x = random.uniform(size=(2, *random.integers(1, 7, 2), 2)).astype(dtype)
        for f in linear_maps(random, dtype):
            y = f(tf.constant(x)).numpy()
            seed = random.uniform(size=y.shape).astype(dtype)
            back = gradient(gradients.GradientTape, lambda x: f(x) * seed, x)  # noqa: B023
            pulled, pushed = (np.vdot(np.float64(a), b) for a, b in [(back, x), (y, seed)])
            assert pulled == pytest.approx(pushed, tolerance, tolerance), (f, x.shape)


@pytest.mark.slow
def test_fit_trains_what_comes_before_an_augmentation():
    layers = [kc.layers.Dense(3, "sigmoid"), kc.layers.RandomHue(0.1, (0, 1))]
    model = kc.Sequential([kc.Input((2, 3, 3)), *layers, kc.layers.RandomRotation(0.1)])
    model.compile("sgd", "mse")
    gray, before = np.zeros_like(COLORS), model.get_weights()[0]
    model.fit(np.concatenate([COLORS, gray]), np.concatenate([gray, COLORS]), verbose=0)
    assert 0 < np.abs(model.get_weights()[0] - before).max() < 1


def test_a_gamma_draw_keeps_its_quantile():
    def quantile(alpha):
        return tf.math.igamma(alpha, keras.random.gamma((3,), alpha, "float64", seed=1))

    alpha = np.array([0.7, 2.0, 9.0])
    np.testing.assert_allclose(gradient(gradients.GradientTape, quantile, alpha), 0, atol=1e-8)


def test_ops_grad_is_kerass_but_for_its_rules():
    def f(x, unused, scale=1):
        return scale * ops.sin(x["a"])

    arguments = {"a": keras.Variable([1.0, 2.0])}, [np.float32(3)]
    for argnums in (0, (-1, 0)):
        ours, stock = (k.ops.grad(f, argnums)(*arguments, scale=2) for k in (kc, keras))
        tf.nest.map_structure(np.testing.assert_allclose, ours, stock)
    for argnums, error in [(2, ValueError), ((0, -2), ValueError), ("0", TypeError)]:
        with pytest.raises(error, match="argnums"):
            kc.ops.grad(f, argnums)(*arguments)
    slope = kc.ops.grad(lambda x: ops.slice_update(x, (1,), 3 * x[:1]))(ops.ones(3))
    np.testing.assert_array_equal(slope, [4, 0, 1])
