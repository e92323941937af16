"""Gradients that users take through whole models, against stock Keras under TensorFlow's tape."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import gradients
import keras_compat as kc

X = np.random.default_rng(0).normal(size=(4, 3, 2)).astype(np.float32)


def twins(make):
    """One model in stock Keras and in ours, with equal weights."""
    stock, ours = make(keras), make(kc)
    ours.set_weights(stock.get_weights())
    return stock, ours


def assert_all_close(actual, expected):
    for ours, stock in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, stock, rtol=1e-4, atol=1e-6)


def test_a_custom_gradient_may_return_anything_for_a_constant_argument():
    @tf.custom_gradient
    def reversed_gradient(x, first, second, third):
        return x * first * second * third, lambda dy: (-dy, 0.0, np.zeros(()), dy)

    def make(k):
        turn = k.layers.Lambda(lambda x: reversed_gradient(x, *tf.unstack([1.0, 2.0, 0.5])))
        model = k.Sequential([k.Input((3, 2)), k.layers.Dense(2), turn])
        model.compile("sgd", "mse")
        return model

    stock, ours = twins(make)
    before = stock.get_weights()[0]
    for model in (stock, ours):
        model.fit(X, X, shuffle=False, verbose=0)
    assert_all_close(ours.get_weights(), stock.get_weights())
    assert not np.allclose(before, stock.get_weights()[0])


@pytest.mark.parametrize("training", [False, True])
def test_an_eager_tape_around_a_function_that_differentiates_an_lstm(training):
    def penalty_gradients(tape_type, critic, wrap):
        def penalty(x):
            with tape_type() as tape:
                tape.watch(x)
                score = critic(x, training=training)
            return tf.reduce_mean((tf.norm(tape.gradient(score, x), axis=[1, 2]) - 1) ** 2)

        with tape_type() as tape:
            loss = wrap(penalty)(tf.constant(X))
        return tape.gradient(loss, critic.trainable_variables)

    stock, ours = twins(lambda k: k.Sequential([k.Input((3, 2)), k.layers.LSTM(2)]))
    assert_all_close(
        penalty_gradients(gradients.GradientTape, ours, tf.function),
        penalty_gradients(tf.GradientTape, stock, lambda f: f),
    )


@pytest.mark.parametrize("name", ["ConvLSTM1D", "Conv2D"])
def test_an_eager_gradient_with_channels_first_compiles_nothing(name, monkeypatch):
    """Keras makes a new XLA function for each such convolution, at each call."""

    def weight_gradients(k, tape_type, layout, x, weights=None):
        layer = getattr(k.layers, name)(3, 2, data_format=layout, bias_initializer="normal")
        model = k.Sequential([k.Input(x.shape[1:]), layer])
        model.set_weights(weights or model.get_weights())
        with tape_type() as tape:
            loss = tf.reduce_sum(tf.sin(model(x)))
        return tape.gradient(loss, model.trainable_variables), model.get_weights()

    x = np.random.default_rng(0).normal(size=(2, 2, 5, 4)).astype(np.float32)
    expected, weights = weight_gradients(keras, tf.GradientTape, "channels_last", x)
    x = np.moveaxis(x, -1, 2 if name == "ConvLSTM1D" else 1)
    calls, record = [], gradients.eager_functions.RecordedCall
    monkeypatch.setattr(
        gradients.eager_functions, "RecordedCall", lambda: calls.append(1) or record()
    )
    actual, _ = weight_gradients(kc, gradients.GradientTape, "channels_first", x, weights)
    assert_all_close(actual, expected)
    assert not calls
    if name == "Conv2D":
        weight_gradients(keras, gradients.GradientTape, "channels_first", x)
        assert calls


def test_cross_entropy_by_labels_that_broadcast():
    random = np.random.default_rng(0)
    for shapes in [((2, 3), (2, 1)), ((2, 3), (3,)), ((2, 1), (2, 3)), ((1, 3), (2, 3))]:
        logits, labels = (random.uniform(size=shape) for shape in shapes)
        gradients.check(
            lambda x, y: tf.raw_ops.SoftmaxCrossEntropyWithLogits(features=x, labels=y).loss,
            logits,
            labels,
        )
