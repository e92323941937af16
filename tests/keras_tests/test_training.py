"""`fit` differentiates through the registry, and otherwise is Keras's."""

import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

import gradients
import keras_compat as kc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(24, 5, 4)).astype("float32")
TOKENS = RANDOM.integers(0, 9, (24, 5))
Y = RANDOM.integers(0, 3, 24)
BLOCKED_TANH = {"Tanh": lambda op, grad: [tf.zeros_like(grad)]}


def convolutional(k):
    layers = k.layers
    return [
        k.Input((5, 4)),
        layers.Reshape((5, 4, 1)),
        layers.Conv2D(4, 3, padding="same", activation="tanh"),
        layers.LayerNormalization(),
        layers.MaxPooling2D(),
        layers.BatchNormalization(),
        layers.Flatten(),
        layers.Dropout(0.2, seed=1),
    ]


def recurrent(k):
    return [k.Input((5, 4)), k.layers.LSTM(4)]


def embedding(k):
    return [
        k.Input((5,), dtype="int32"),
        k.layers.Embedding(9, 4, mask_zero=True),
        k.layers.Bidirectional(k.layers.GRU(3)),
    ]


def dense(k):
    return [k.Input((5, 4)), k.layers.Dense(4, "tanh"), k.layers.Flatten()]


def build(k, body, **options):
    keras.utils.set_random_seed(0)
    model = k.Sequential([*body(k), k.layers.Dense(3)])
    loss = k.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(k.optimizers.SGD(0.05, momentum=0.9), loss, metrics=["accuracy"], **options)
    return model


def fit(model, x=X):
    """Returns, for each trainable weight, whether it moved."""
    before = [w.numpy() for w in model.trainable_weights]
    model.fit(x, Y, batch_size=10, epochs=2, shuffle=False, verbose=0)
    return [not np.array_equal(b, w) for b, w in zip(before, model.trainable_weights, strict=True)]


@pytest.mark.parametrize(
    ("body", "options"),
    [
        (convolutional, {}),
        (recurrent, {}),
        (embedding, {}),
        (dense, {"run_eagerly": True}),
        (dense, {"steps_per_execution": 2}),
        (recurrent, {"jit_compile": True}),
    ],
)
def test_without_an_override_fit_leaves_stock_keras_weights(body, options):
    ours, stock = build(kc, body, **options), build(keras, body, **options)
    for model in (ours, stock):
        assert all(fit(model, TOKENS if body is embedding else X))
    for a, e in zip(ours.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(a, e, atol=1e-5)
    for name, values in stock.history.history.items():
        np.testing.assert_allclose(ours.history.history[name], values, rtol=1e-5)


@pytest.mark.parametrize(
    "options", [{}, {"run_eagerly": True}, {"jit_compile": True}, {"steps_per_execution": 2}]
)
def test_an_override_changes_what_fit_learns(options):
    with gradients.override(BLOCKED_TANH):
        assert fit(build(kc, dense, **options)) == [False, False, True, True]


def test_an_override_reaches_inside_an_lstm():
    model = build(kc, recurrent)
    candidate = np.s_[:, 8:12]  # the gate that passes through tanh alone
    before = model.get_weights()[0]
    with gradients.override(BLOCKED_TANH):
        fit(model)
    after = model.get_weights()[0]
    np.testing.assert_array_equal(after[candidate], before[candidate])
    assert not np.array_equal(after, before)


def test_a_model_that_was_fitted_follows_each_change_of_rules():
    model = build(keras, dense)
    model.compile("sgd", model.loss)
    fit(model)
    kc.adopt(model)
    assert all(fit(model))
    with gradients.override(BLOCKED_TANH):
        assert fit(model) == [False, False, True, True]
        assert all(fit(build(keras, dense)))
    assert all(fit(model))


def test_an_override_reaches_the_replicas_of_a_strategy():
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        model = build(kc, dense)
        model.compile("sgd", model.loss)
    assert all(fit(model))
    with gradients.override(BLOCKED_TANH):
        assert fit(model) == [False, False, True, True]
    assert all(fit(model))


def subclass(base, train_step):
    class Custom(base):
        pass

    Custom.train_step = lambda self, data: train_step(self, super(Custom, self), data)
    inputs = keras.Input((5, 4))
    model = Custom(inputs, keras.Sequential(dense(keras)[1:])(inputs))
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return kc.adopt(model)


def step_with(tape_type):
    def train_step(model, parent, data):
        with tape_type() as tape:
            loss = model.compute_loss(y=data[1], y_pred=model(data[0]))
        model.optimizer.apply(tape.gradient(loss, model.weights), model.weights)
        return {"loss": loss}

    return train_step


@pytest.mark.parametrize(
    "train_step", [step_with(gradients.GradientTape), lambda _, parent, d: parent.train_step(d)]
)
def test_a_users_train_step_follows_the_rules_through_our_tape_or_super(train_step):
    with gradients.override(BLOCKED_TANH), warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        assert fit(subclass(kc.Model, train_step)) == [False, False]


def test_a_train_step_with_tensorflows_tape_is_honoured_and_warned_about():
    model = subclass(keras.Model, step_with(tf.GradientTape))
    assert all(fit(model))
    with gradients.override(BLOCKED_TANH), pytest.warns(match=r"Tanh cannot apply in subclass"):
        assert all(fit(model))
