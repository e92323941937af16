"""Fits that give the same numbers on one process, on several replicas and on several workers."""

import contextlib

import numpy as np
import tensorflow as tf

import gradients
import keras_compat as kc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(31, 6)).astype("float32")
Y = RANDOM.integers(0, 3, 31)
TOKENS = RANDOM.integers(0, 9, (31, 6))
HALVED_TANH = {"Tanh": lambda op, grad: [grad * (1 - op.outputs[0] ** 2) / 2]}


def classifier(strategy, *body, optimizer=None, reduction="mean"):
    """The body and the optimizer are functions, called inside the scope."""
    kc.utils.set_random_seed(0)
    with strategy.scope() if strategy else contextlib.nullcontext():
        model = kc.Sequential([kc.Input((6,)), *(make() for make in body), kc.layers.Dense(3)])
        model.compile(
            optimizer() if optimizer else kc.optimizers.SGD(0.1, momentum=0.9),
            kc.losses.SparseCategoricalCrossentropy(from_logits=True, reduction=reduction),
            metrics=["accuracy"],
        )
    return model


def hidden():
    return kc.layers.Dense(5, "tanh", kernel_regularizer="l2")


def outcome(model, **more):
    history = {name: np.array(values) for name, values in model.history.history.items()}
    return {**{f"weight {i}": w for i, w in enumerate(model.get_weights())}, **history, **more}


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(actual[name], value, rtol=0, atol=1e-5, err_msg=name)


def shuffled(strategy):
    """Batches of 15, 15 and 1: none divides evenly, and the last leaves a replica without rows."""
    clipped = lambda: kc.optimizers.Adam(0.05, global_clipnorm=0.1)  # noqa: E731
    model = classifier(strategy, hidden, kc.layers.LayerNormalization, optimizer=clipped)
    model.fit(X, Y, 15, epochs=3, validation_data=(X[:16], Y[:16]), verbose=0)
    return outcome(
        model,
        evaluation=model.evaluate(X, Y, 15, verbose=0),
        predictions=model.predict(X, 15, verbose=0),
        one_batch=model.predict_on_batch(X[:3]),
    )


def overridden(strategy):
    model = classifier(strategy, hidden)
    model.train_on_batch(X[:5], Y[:5])
    with gradients.override(HALVED_TANH):
        model.fit(X, Y, 16, shuffle=False, class_weight={0: 2, 1: 1, 2: 0.5}, verbose=0)
    return outcome(model)


def sparse_gradients_from_a_generator(strategy):
    model = classifier(
        strategy, lambda: kc.layers.Embedding(9, 4), kc.layers.Flatten, reduction="sum"
    )
    batches = ((TOKENS[i : i + 9], Y[i : i + 9]) for i in range(0, 27, 9))
    model.fit(batches, shuffle=False, verbose=0)
    return {name: value for name, value in outcome(model).items() if name != "loss"}


def seeded_dataset(strategy):
    model = classifier(strategy, hidden)
    dataset = tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(31, seed=1).batch(12)
    model.fit(dataset, epochs=2, shuffle=False, verbose=0)
    return outcome(model)


COMPARED = [shuffled, overridden, sparse_gradients_from_a_generator, seeded_dataset]


def resumable(strategy, *callbacks):
    model = classifier(strategy, hidden)
    model.fit(X, Y, 8, epochs=3, verbose=0, callbacks=callbacks)
    return model
