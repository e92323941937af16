"""However late a form is chosen, and whatever the data holds, a program does as in Keras."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

import keras_compat as kc
from keras_compat._training.compiling import executables, plan
from tests.keras_tests.comparing import (
    X,
    Y,
    assert_same_training,
    classifier,
    dense,
    fit,
    how,
    used_xla,
)


def test_freezing_without_compiling_does_not_stop_a_run_that_later_compiles():
    model = classifier(kc, dense)
    model.train_on_batch(X, Y)
    model.trainable = False
    model.fit(X, Y, verbose=0)  # another structure, so Keras traces it frozen
    for _ in range(1500):
        model.train_on_batch(X, Y)
        if used_xla(model):
            break
    before = model.get_weights()[0]
    model.train_on_batch(X, Y)
    assert used_xla(model) and not np.array_equal(model.get_weights()[0], before)


def with_odd_row(compute, value):
    """Row 20, in the third batch, holds the value. The others hold 1."""

    def layers(made):
        odd = made.Lambda(lambda x: x * ops.cast(compute(x, x[:, 0, 0]), "float32"), lambda s: s)
        return [keras.Input((5, 4)), odd, *dense(made)[1:]]

    x = X.copy()
    x[:, 0, 0] = 1
    x[20, 0, 0] = value
    return [classifier(k, layers, lambda: keras.optimizers.SGD(1e-3)) for k in (kc, keras)], x


def whole(values):
    return ops.cast(values, "int32")


@pytest.mark.parametrize(
    ("compute", "value"),
    [
        (lambda x, v: ops.slice(x, [0, ops.max(whole(v)), 0], [1, 1, 1]), 99),
        (lambda x, v: ops.min(3 // whole(v)), 0),
        (
            lambda x, v: tf.while_loop(
                lambda i: i < 2, lambda i: [i + 9 // ops.min(whole(v))], [0]
            )[0],
            0,
        ),
    ],
    ids=["slice", "division", "division in a loop"],
)
def test_what_tensorflow_refuses_is_refused_at_the_same_step(compute, value):
    (ours, stock), x = with_odd_row(compute, value)
    for model in (ours, stock):
        with pytest.raises(tf.errors.InvalidArgumentError):
            fit(model, x)
    for a, e in zip(ours.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(a, e, atol=1e-6)


@pytest.mark.parametrize(
    ("compute", "value", "says"),
    [
        (lambda x, v: ops.max(ops.cast(v, "uint8")), 300, "XLA would treat differently"),
        (lambda x, v: ops.mean(x[:, : ops.max(whole(v))]), 3, "StridedSlice depends on values"),
    ],
    ids=["cast", "cut"],
)
def test_what_xla_would_do_otherwise_gets_tensorflows_value(compute, value, says):
    (ours, stock), x = with_odd_row(compute, value)
    for model in (ours, stock):
        fit(model, x)
    assert says in how(ours)
    assert_same_training(ours, stock)


def test_traces_and_compilations_are_bounded_for_any_shapes(monkeypatch):
    model = kc.Sequential([kc.Input((None, 4)), kc.layers.LSTM(2)])
    for length in range(1, 30):
        model.predict(np.ones((64, length, 4), "float32"), verbose=0)
    assert model.predict_function.experimental_get_tracing_count() == 2
    assert len(model._keras_compat_adoption.predicting._plans._traces) == 2

    monkeypatch.setattr(plan, "_MOST_COMPILED_SHAPES", 1)
    monkeypatch.setattr(executables, "_MOST_COMPILED_LOOPS", 1)
    ours, stock = classifier(kc, dense), classifier(keras, dense)
    for rows, size, says in [(24, 8, "; XLA,"), (16, 8, "; XLA,"), (24, 6, "compiled already")]:
        for model in (ours, stock):
            fit(model, X[:rows], Y[:rows], batch_size=size)
        assert says in how(ours)
        assert_same_training(ours, stock)


def test_a_cell_or_a_step_that_the_user_replaced_is_run():
    class Other(kc.layers.LSTM):
        def __init__(self):
            super().__init__(2)
            self.cell = type("Doubling", (keras.layers.LSTMCell,), {"call": doubled})(2)

    def doubled(cell, inputs, states, training=False):
        return keras.layers.LSTMCell.call(cell, 2 * inputs, states, training)

    patched = kc.layers.LSTM(2)
    patched.cell.call = doubled.__get__(patched.cell)
    for layer in (Other(), patched):
        model = kc.Sequential([kc.Input((5, 4)), layer])
        np.testing.assert_allclose(model.predict(X, verbose=0), model(X), atol=1e-6)


def test_a_stop_before_the_first_step_lets_one_step_run():
    model = classifier(kc, dense)
    model.fit(np.tile(X, (20, 1, 1)), np.tile(Y, 20), 2, verbose=0)
    before = model.optimizer.iterations.numpy()
    stop = keras.callbacks.LambdaCallback(lambda *_: setattr(model, "stop_training", True))
    model.fit(np.tile(X, (20, 1, 1)), np.tile(Y, 20), 2, verbose=0, callbacks=[stop])
    assert model.optimizer.iterations.numpy() == before + 1


def test_dropout_under_jit_compile_draws_what_keras_draws():
    ours, stock = (
        classifier(k, lambda made: [*dense(made), made.Dropout(0.5)], jit_compile=True)
        for k in (kc, keras)
    )
    for model in (ours, stock):
        fit(model, X[:24], Y[:24], long=False)
    assert_same_training(ours, stock)


def test_layer_normalization_of_integers_is_keras_own():
    x = np.arange(12).reshape(3, 4) ** 2
    ours, stock = (k.Sequential([k.layers.LayerNormalization()]) for k in (kc, keras))
    np.testing.assert_array_equal(ours.predict(x, verbose=0), stock.predict(x, verbose=0))


@pytest.mark.parametrize("stride", [-1, 0, 1.5])
def test_a_bad_steps_per_execution_is_refused(stride):
    with pytest.raises(ValueError, match="steps_per_execution must be"):
        classifier(kc, dense, steps_per_execution=stride)


@pytest.mark.parametrize("options", [{}, {"steps_per_epoch": 2}], ids=["our loop", "Keras's"])
def test_compiling_inside_a_fit_names_the_cause(options):
    model = classifier(kc, dense)
    again = keras.callbacks.LambdaCallback(lambda *_: model.compile("sgd", model.loss))
    with pytest.raises(RuntimeError, match="compiled again during its own fit"):
        fit(model, callbacks=[again], **options)


def test_a_hidden_gpu_does_not_force_xla(monkeypatch):
    gpu = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    present = [*tf.config.list_physical_devices(), gpu]
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda *_: present)
    model = classifier(kc, lambda made: [keras.Input((), dtype="int32"), made.Embedding(5, 2)])
    with pytest.raises(tf.errors.InvalidArgumentError, match="99"):
        fit(model, np.full(len(Y), 99))
