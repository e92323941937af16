"""Fits one recipe with our package and with stock Keras, and compares every number."""

import keras
import numpy as np

import keras_compat as kc

RANDOM = np.random.default_rng(0)
ROWS = 26  # with batches of 8, the last is short
X = RANDOM.normal(size=(ROWS, 5, 4)).astype("float32")
TOKENS = RANDOM.integers(0, 9, (ROWS, 5))
Y = RANDOM.integers(0, 3, ROWS)


def classifier(k, layers, optimizer=None, **options):
    keras.utils.set_random_seed(0)
    model = k.Sequential([*layers(k.layers), k.layers.Dense(3)])
    model.compile(
        optimizer() if optimizer else k.optimizers.SGD(0.05, momentum=0.9),
        k.losses.SparseCategoricalCrossentropy(from_logits=True),
        **{"metrics": ["accuracy"], **options},
    )
    return model


def dense(layers):
    return [keras.Input((5, 4)), layers.Dense(4, "tanh"), layers.Flatten()]


class StopAfter(keras.callbacks.Callback):
    def __init__(self, epochs):
        super().__init__()
        self.epochs = epochs

    def on_epoch_end(self, epoch, logs=None):
        self.model.stop_training = epoch + 1 >= self.epochs


def fit(model, x=X, y=Y, *, long=True, callbacks=(), **options):
    """Two epochs. A long fit asks for so many that XLA pays, and is stopped."""
    options = {"batch_size": 8, "shuffle": False, "verbose": 0, **options}
    epochs = 100_000 if long else 2
    return model.fit(x, y, epochs=epochs, callbacks=[StopAfter(2), *callbacks], **options)


def how(model, method="fit"):
    return next(line for line in kc.explain(model).splitlines() if line.startswith(method))


def used_xla(model, method="fit"):
    return "; XLA, since" in how(model, method)


def assert_same_training(ours, stock):
    assert list(ours.history.history) == list(stock.history.history)
    for name, values in stock.history.history.items():
        np.testing.assert_allclose(ours.history.history[name], values, rtol=1e-5, err_msg=name)
    pairs = zip(ours.variables, stock.variables, strict=True)
    for a, e in [*pairs, *zip(ours.optimizer.variables, stock.optimizer.variables, strict=True)]:
        np.testing.assert_allclose(a.numpy(), e.numpy(), rtol=1e-5, atol=1e-5, err_msg=e.path)
