"""From equal weights, our loop leaves stock Keras's History, weights and optimizer state."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.keras_tests.comparing import (
    RANDOM,
    ROWS,
    TOKENS,
    X,
    Y,
    assert_same_training,
    classifier,
    dense,
    fit,
    how,
    used_xla,
)


def masked_both_ways(layers):
    both_ways = layers.Bidirectional(layers.LSTM(3, return_sequences=True))
    both_ways.supports_masking = True  # as ours has by itself
    return [
        keras.Input((5,), dtype="int32"),
        layers.Embedding(9, 4, mask_zero=True),
        both_ways,
        layers.GRU(3, go_backwards=True),
    ]


def stateful(layers):
    return [
        keras.Input(batch_shape=(8, 5, 4)),
        layers.LSTM(3, stateful=True, return_sequences=True, dropout=0.3),
        layers.GRU(3, stateful=True),
    ]


def restrained(layers):
    return [
        keras.Input((5, 4)),
        layers.Dense(4, "relu", trainable=False),
        layers.BatchNormalization(),
        layers.Dense(
            4,
            kernel_regularizer="l2",
            activity_regularizer=keras.regularizers.L1(1e-3),
            kernel_constraint=keras.constraints.MaxNorm(0.5),
        ),
        layers.Dropout(0.3),
        layers.Flatten(),
    ]


def embedding(layers):
    return [keras.Input((5,), dtype="int32"), layers.Embedding(9, 4), layers.Flatten()]


def convolutional(layers):
    return [
        keras.Input((5, 4)),
        layers.Reshape((5, 4, 1)),
        layers.Conv2D(4, 3, padding="same"),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.MaxPooling2D(),
        layers.Conv2D(4, 2, activation="tanh", padding="same"),
        layers.GroupNormalization(2),
        layers.Flatten(),
    ]


def clipped_on_a_schedule():
    rate = keras.optimizers.schedules.ExponentialDecay(0.05, 3, 0.5, staircase=True)
    return keras.optimizers.SGD(rate, momentum=0.9, global_clipnorm=0.5, weight_decay=0.01)


def averaged():
    return keras.optimizers.Adam(0.01, use_ema=True, ema_momentum=0.8, clipvalue=0.1)


# Each case joins features that do not hide one another, since a case costs two compilations.
CASES = {
    "masks, bidirectional, backward": (masked_both_ways, None, {"x": TOKENS}),
    "stateful, dropout": (stateful, None, {"x": X[:24], "y": Y[:24]}),
    "frozen, regularizers, constraints, clipping, schedule, class weights": (
        restrained,
        clipped_on_a_schedule,
        {"class_weight": {0: 0.5, 1: 1, 2: 3}, "validation_split": 0.25},
    ),
    "sparse gradients, EMA, sample weights": (
        embedding,
        averaged,
        {
            "x": TOKENS,
            "sample_weight": RANDOM.uniform(size=ROWS),
            "validation_data": (TOKENS[:11], Y[:11], RANDOM.uniform(size=11)),
            "validation_batch_size": 3,
        },
    ),
    "convolutions and normalization": (convolutional, None, {"validation_data": (X, Y)}),
}


@pytest.mark.parametrize("case", CASES)
def test_history_and_weights_match_with_and_without_xla(case):
    layers, optimizer, options = CASES[case]
    stock = classifier(keras, layers, optimizer)
    fit(stock, **options)
    for long in (False, True):
        ours = classifier(kc, layers, optimizer)
        fit(ours, long=long, **options)
        assert how(ours).startswith("fit: our loop")
        kind = "; XLA for single layers" if layers is convolutional else "; XLA, since"
        assert (kind if long else "; no XLA") in how(ours)
        assert_same_training(ours, stock)


def two_towers(k):
    keras.utils.set_random_seed(0)
    sequence, extra = k.Input((5, 4), name="sequence"), k.Input((2,), name="extra")
    attended = k.layers.MultiHeadAttention(2, 3, dropout=0.1)(sequence, sequence)
    attended = k.layers.LayerNormalization()(sequence + attended)
    joined = k.layers.Concatenate()([k.layers.Flatten()(attended), extra])
    outputs = {"kind": k.layers.Dense(3, "softmax")(joined), "size": k.layers.Dense(1)(joined)}
    model = k.Model({"sequence": sequence, "extra": extra}, outputs)
    losses = {"kind": "sparse_categorical_crossentropy", "size": "mse"}
    model.compile(k.optimizers.SGD(0.01), losses, metrics={"kind": "accuracy", "size": "mae"})
    return model


def test_named_inputs_and_outputs_match_in_fit_evaluate_and_predict():
    x = {"sequence": X.astype("float64"), "extra": tf.constant(X[:, 0, :2])}
    y = {"kind": Y, "size": X[:, 1, 1]}
    ours, stock = two_towers(kc), two_towers(keras)
    for model in (ours, stock):
        fit(model, x, y)
    assert used_xla(ours), how(ours)
    assert_same_training(ours, stock)
    options = {"batch_size": 8, "verbose": 0}
    np.testing.assert_allclose(*(m.evaluate(x, y, **options) for m in (ours, stock)), rtol=1e-5)
    actual, expected = (model.predict(x, **options) for model in (ours, stock))
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], atol=1e-5, strict=True)


def test_a_long_evaluation_compiles_and_matches():
    x, y = np.tile(X, (100, 1, 1)), np.tile(Y, 100)
    ours, stock = classifier(kc, dense), classifier(keras, dense)
    actual = ours.evaluate(x, y, batch_size=1, verbose=0, return_dict=True)
    assert used_xla(ours, "evaluate")
    assert actual == pytest.approx(stock.evaluate(X, Y, verbose=0, return_dict=True), rel=1e-4)


def test_datasets_match_with_class_weights_and_validation():
    batches = tf.data.Dataset.from_tensor_slices((X, Y)).batch(8)
    ours, stock = classifier(kc, dense), classifier(keras, dense)
    for model in (ours, stock):
        fit(model, batches, None, validation_data=batches.take(2), class_weight={0: 1, 1: 2, 2: 3})
    assert how(ours).startswith("fit: our loop") and used_xla(ours), how(ours)
    assert_same_training(ours, stock)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_dataset_of_arrays_in_memory_gives_its_own_batches_over_several_fits(is_shuffled):
    ours, stock = classifier(kc, dense), classifier(keras, dense)
    for model in (ours, stock):
        rows = kc.data.from_arrays(X, Y, np.linspace(0, 2, ROWS))
        rows = rows.shuffle(seed=1) if is_shuffled else rows
        train, held_out = (part.batch(4).prefetch() for part in rows.split(0.9)[0].split(0.7))
        for data in (train, rows.batch(rows.cardinality() // 3), train):
            fit(model, data, None, validation_data=held_out)
    assert used_xla(ours), how(ours)
    assert_same_training(ours, stock)


def test_a_stream_of_unknown_length_compiles_once_its_shape_has_kept_coming():
    batches = tf.data.Dataset.from_tensor_slices((X, Y)).batch(13).repeat(1000)
    batches = batches.filter(lambda *_: True)
    ours, stock = (classifier(k, dense, lambda: keras.optimizers.SGD(1e-3)) for k in (kc, keras))
    for model in (ours, stock):
        model.fit(batches, verbose=0, shuffle=False)
    assert used_xla(ours), how(ours)
    assert_same_training(ours, stock)
