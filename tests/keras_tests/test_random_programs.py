"""Random short programs give stock Keras's numbers, whenever the compiled forms set in."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from keras_compat._training.compiling import choice
from tests.keras_tests.comparing import TOKENS, X, Y


class Scaled(keras.Layer):
    """Its Python state goes into a trace, and each trace leaves a mark on the numbers."""

    factor, traces = 1.0, 0

    def call(self, x):
        self.traces += not tf.executing_eagerly()
        return x * (self.factor + self.traces / 20)


def dense(layers):
    return X, [layers.Dense(4, "relu"), layers.BatchNormalization(), layers.Dropout(0.2)]


def tokens(layers):
    return TOKENS, [layers.Embedding(9, 4), layers.LayerNormalization(), layers.Dense(2, "selu")]


def recurrent(layers):
    return X, [layers.GRU(3)]


def convolutional(layers):
    front = [layers.Reshape((5, 4, 1)), layers.Conv2D(2, 2, use_bias=False)]
    return X, [*front, layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D()]


def run(k, body, seed):
    """What each call gave, then the weights and the optimizer's state."""
    draw = random.Random(seed)
    keras.utils.set_random_seed(seed)
    inputs, layers = body(k.layers)
    scaled = Scaled()
    ends = k.Input(inputs.shape[1:], dtype=inputs.dtype), k.layers.Flatten(), k.layers.Dense(3)
    model = k.Sequential([ends[0], *layers, scaled, *ends[1:]])
    loss = k.losses.SparseCategoricalCrossentropy(from_logits=True)

    def compile_it():
        model.compile(k.optimizers.SGD(0.02, draw.choice([0.0, 0.5])), loss, metrics=["accuracy"])

    def batch():
        rows, convert = draw.choice([8, 8, 5]), draw.choice([np.asarray, tf.constant])
        return convert(inputs[:rows]), convert(Y[:rows])

    def data():
        rows, size = draw.choice([24, 26]), draw.choice([8, 8, 6])
        x, y = inputs[:rows], Y[:rows]
        batches = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(rows, seed).batch(size)
        return draw.choice(
            [
                {"x": x, "y": y, "batch_size": size},
                {"x": tf.constant(x), "y": y, "batch_size": size},
                {"x": x, "y": y, "batch_size": size, "sample_weight": np.linspace(0, 2, rows)},
                {"x": batches},
            ]
        )

    def fit():
        held_out = draw.choice([None, batch()])
        options = {"epochs": draw.randint(1, 3), "shuffle": False, "validation_data": held_out}
        return model.fit(**data(), **options, verbose=0).history

    def freeze():
        layer = draw.choice([layer for layer in layers if layer.weights])
        layer.trainable = not layer.trainable

    calls = [
        fit,
        fit,
        lambda: model.evaluate(**data(), verbose=0),
        lambda: model.predict(data()["x"], verbose=0, batch_size=draw.choice([8, 32])),
        lambda: [model.train_on_batch(*it) for it in [batch()] * draw.randint(1, 8)],
        lambda: [model.test_on_batch(*it) for it in [batch()] * draw.randint(1, 8)],
        lambda: model.predict_on_batch(batch()[0]),
        lambda: setattr(scaled, "factor", draw.uniform(0.5, 1.5)),
        freeze,
        compile_it,
    ]
    compile_it()
    results = [call() for call in [fit, *draw.choices(calls, k=7), fit]]
    return model, [results, [v.numpy() for v in [*model.variables, *model.optimizer.variables]]]


BODIES = [dense, tokens, recurrent, convolutional]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "seed", [1, 3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 2, *range(4, 12)))]
)
def test_a_random_program_gives_stock_keras_numbers(seed, monkeypatch):
    # Compiling then pays from the first step, or else from about the sixth.
    monkeypatch.setattr(choice, "_COMPILE_SECONDS", 0.003 * (seed % 3 > 0))
    monkeypatch.setattr(choice, "_COMPILE_SECONDS_AN_OP", 0)
    monkeypatch.setattr(choice, "_HEAVY_STEP_SECONDS", 0)
    (ours, actual), (_, expected) = (run(k, BODIES[seed % 4], seed) for k in (kc, keras))
    assert "did not compile" not in kc.explain(ours)
    keras.tree.assert_same_paths(actual, expected)
    pairs = zip(keras.tree.flatten_with_path(actual), keras.tree.flatten(expected), strict=True)
    for (path, a), e in pairs:
        if e is not None:
            np.testing.assert_allclose(a, e, rtol=1e-4, atol=1e-5, err_msg=str(path))
