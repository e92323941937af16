"""What callbacks, users' settings and bad data meet in our loop."""

import signal
import threading

import keras
import numpy as np
import pytest
import tensorflow as tf

import gradients
import keras_compat as kc
from keras_compat._training.compiling.admitted import ADMITTED
from tests.keras_tests.comparing import (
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


class Diary(keras.callbacks.Callback):
    """Notes each hook with its batch or epoch, and the loss that it is given."""

    def __init__(self):
        super().__init__()
        self.calls, self.losses = [], []
        for name in dir(self):
            if name.startswith("on_") and not name.startswith("on_batch"):
                setattr(self, name, self._noting(name))

    def _noting(self, name):
        def hook(*args, logs=None):
            logs = args[-1] if args and isinstance(args[-1], dict) else logs or {}
            self.calls.append((name, [a for a in args if isinstance(a, int)], sorted(logs)))
            self.losses.append(logs.get("loss", 0))

        return hook


@pytest.mark.parametrize("steps_per_execution", [1, 3])
def test_callbacks_see_what_they_see_in_stock_keras(steps_per_execution):
    diaries = []
    for k in (kc, keras):
        model = classifier(k, dense, steps_per_execution=steps_per_execution)
        diary = Diary()
        fit(model, callbacks=[diary], validation_data=(X[:20], Y[:20]))
        assert k is keras or used_xla(model)
        model.evaluate(X, Y, batch_size=8, verbose=0, callbacks=[diary])
        model.predict(X, batch_size=8, verbose=0, callbacks=[diary])
        diaries.append(diary)
    assert diaries[0].calls == diaries[1].calls
    np.testing.assert_allclose(diaries[0].losses, diaries[1].losses, rtol=1e-5)


def test_a_batch_hook_can_change_the_rate_and_stop_at_once():
    class Steering(keras.callbacks.Callback):
        def on_batch_end(self, batch, logs=None):
            self.model.optimizer.learning_rate *= 0.5
            self.model.stop_training = batch == 1

    ours, stock = classifier(kc, dense), classifier(keras, dense)
    for model in (ours, stock):
        model.fit(X, Y, 8, 100_000, 0, [Steering(), keras.callbacks.History()], shuffle=False)
    assert ours.optimizer.iterations.numpy() == 2
    assert "one step a call" in how(ours)
    assert_same_training(ours, stock)


def test_checkpoints_by_epoch_and_the_progress_bar_leave_many_steps_a_call(tmp_path, capsys):
    model = classifier(kc, dense)
    savers = [
        kc.callbacks.ModelCheckpoint(tmp_path / "m.keras"),
        kc.callbacks.BackupAndRestore(tmp_path / "backup"),
        kc.callbacks.EarlyStopping("loss"),
    ]
    fit(model, long=False, callbacks=savers, verbose=1)
    assert "many steps a call" in how(model)
    assert "4/4" in capsys.readouterr().out


@pytest.mark.parametrize("way", ["stop_training", "Ctrl-C"])
def test_a_fit_stops_in_the_middle_of_an_epoch(way):
    rows = 3_000_000
    model = classifier(kc, lambda _: [keras.Input((1,))])
    model.optimizer.build(model.trainable_variables)
    ended = threading.Event()

    def stop_once_it_runs():
        while not ended.wait(0.01):
            if model.optimizer.iterations.numpy() > 0:
                if way == "Ctrl-C":
                    signal.raise_signal(signal.SIGINT)
                else:
                    model.stop_training = True
                return

    stopper = threading.Thread(target=stop_once_it_runs)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    stopper.start()
    try:
        model.fit(np.zeros((rows, 1), "float32"), np.zeros(rows), batch_size=1, verbose=0)
        interrupted = False
    except KeyboardInterrupt:
        interrupted = True
    finally:
        ended.set()
        stopper.join()
        signal.signal(signal.SIGINT, previous)
    assert interrupted == (way == "Ctrl-C")
    assert 0 < model.optimizer.iterations.numpy() < rows / 2


def test_each_epoch_has_its_own_order_and_every_row_once():
    class Recording(kc.Model):
        def call(self, x):
            return x

        def train_step(self, data):
            tf.numpy_function(lambda rows: seen.extend(rows), [data], [])
            return {"loss": 0.0}

    seen = []
    model = Recording()
    model.compile()
    fit(model, np.arange(ROWS), None, shuffle=True)
    first, second = seen[:ROWS], seen[ROWS:]
    assert sorted(first) == sorted(second) == list(range(ROWS))
    assert first != second and first != sorted(first)
    assert "no XLA, since XLA may lack PyFunc" in how(model)


def test_an_epoch_that_is_longer_than_the_first_keeps_its_tail():
    lengths = iter([1, 3])
    spec = (tf.TensorSpec(X.shape), tf.TensorSpec(Y.shape, tf.int64))
    batches = tf.data.Dataset.from_generator(
        lambda: [(X, Y)] * next(lengths), output_signature=spec
    )
    model = classifier(kc, dense)
    fit(model, batches, None)
    assert model.optimizer.iterations.numpy() == 4


def test_a_seed_reproduces_a_run_to_the_bit():
    def run():
        model = classifier(kc, lambda layers: [*dense(layers), layers.Dropout(0.5)])
        fit(model, np.tile(X, (40, 1, 1)), np.tile(Y, 40), shuffle=True)
        assert used_xla(model)
        return np.concatenate([w.ravel() for w in model.get_weights()])

    np.testing.assert_array_equal(run(), run())


@pytest.mark.parametrize(
    ("jit_compile", "says"), [(False, "no XLA, since jit_compile is False"), (True, "asks")]
)
def test_the_users_jit_compile_is_honoured(jit_compile, says):
    model = classifier(kc, dense, jit_compile=jit_compile)
    fit(model, long=not jit_compile)
    assert says in how(model)
    assert model.jit_compile is jit_compile
    model.compile("sgd", model.loss)
    fit(model)
    assert used_xla(model)


def test_xla_steps_aside_for_a_rule_on_the_fused_op():
    model = classifier(kc, lambda layers: [*dense(layers), layers.LayerNormalization()])
    before = model.get_weights()[0]
    with gradients.override({"FusedBatchNormV3": lambda op, grad, *_: [0 * grad] + [None] * 4}):
        fit(model)
    assert "XLA would remove FusedBatchNormV3" in how(model)
    np.testing.assert_array_equal(model.get_weights()[0], before)


def test_a_users_rule_holds_under_automatic_xla():
    model = classifier(kc, dense)
    before = model.get_weights()[0]
    with gradients.override({"Tanh": lambda op, grad: [0 * grad]}):
        fit(model)
    assert used_xla(model)
    np.testing.assert_array_equal(model.get_weights()[0], before)
    fit(model)
    assert not np.array_equal(model.get_weights()[0], before)


class CutByValue(keras.Layer):
    """XLA must know the length of a range when it compiles, and here the data decides it."""

    def call(self, x):
        length = tf.cast(tf.reduce_max(x) > 0, tf.int32) + 1
        return x * tf.cast(tf.size(tf.tile([1], [length])), x.dtype)

    def compute_output_shape(self, shape):
        return shape


def test_a_step_that_does_not_compile_falls_back_with_nothing_lost(monkeypatch):
    monkeypatch.setitem(ADMITTED, "Tile", slice(0))  # as if the table were wrong
    ours, stock = (
        classifier(k, lambda layers: [*dense(layers), CutByValue()]) for k in (kc, keras)
    )
    for model in (ours, stock):
        fit(model)
    assert "the step did not compile" in how(ours)
    assert_same_training(ours, stock)


@pytest.mark.parametrize("bad", ["token", "label"])
def test_an_index_out_of_range_is_refused_under_xla_as_in_stock_keras(bad):
    def embedding(layers):
        return [keras.Input((5,), dtype="int32"), layers.Embedding(9, 4), layers.Flatten()]

    x, y = TOKENS.copy(), Y.copy()
    (x if bad == "token" else y)[20] = 9
    ours, stock = classifier(kc, embedding), classifier(keras, embedding)
    for model in (ours, stock):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[0, [39]\)"):
            fit(model, x, y)
    assert used_xla(ours)
    for a, e in zip(ours.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(a, e, atol=1e-6)


def test_predict_over_batches_of_a_million_values_matches_stock_keras():
    x = np.random.default_rng(0).random((5, 2**19), "float32")
    ours, stock = (k.Sequential([k.layers.LayerNormalization()]) for k in (kc, keras))
    np.testing.assert_allclose(*(m.predict(x, 2, verbose=0) for m in (ours, stock)), atol=1e-5)


def test_one_switch_turns_everything_off():
    def layers(made):
        return [keras.Input((5, 4)), made.LSTM(3), made.BatchNormalization()]

    ours, stock = classifier(kc, layers), classifier(keras, layers)
    ours.predict(X, verbose=0)
    assert "lstm" in kc.explain(ours) and "projected" in kc.explain(ours)
    kc.set_acceleration(False)
    try:
        for model in (ours, stock):
            fit(model)
        np.testing.assert_allclose(*(m.predict(X, verbose=0) for m in (ours, stock)), atol=1e-5)
        assert kc.explain(ours).count("Keras's loop, since acceleration is off") == 2
        step = tf.function(ours.train_step).get_concrete_function((X, Y))
        ops = [op for op in step.graph.get_operations() if op.name.startswith(ours.name)]
        assert ops and not {"FusedBatchNormV3", "IdentityN"} & {op.type for op in ops}
    finally:
        kc.set_acceleration(True)
    assert_same_training(ours, stock)
    ours.predict(X, verbose=0)
    assert how(ours, "predict").startswith("predict: our loop")


def test_a_subclass_that_wraps_fit_reaches_our_loop_through_super():
    class Counting(kc.Sequential):
        def fit(self, *args, **kwargs):
            fits.append(self)
            return super().fit(*args, **kwargs)

    fits = []
    model = Counting(dense(kc.layers))
    model.compile("sgd", "mse")
    fit(model, y=X[:, 0, :1], long=False)
    assert fits == [model] and how(model).startswith("fit: our loop")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"y": Y[:5]}, "cardinality is ambiguous"),
        ({"y": Y, "sample_weight": np.ones(ROWS), "class_weight": {0: 1}}, "at the same time"),
        ({"y": Y, "validation_split": 0.99}, "not sufficient"),
        ({"y": Y, "validation_data": (X, Y[:5])}, "cardinality is ambiguous"),
    ],
    ids=["lengths", "two weightings", "split", "validation lengths"],
)
def test_bad_arguments_get_keras_errors_before_any_step(arguments, says):
    model = classifier(kc, dense)
    with pytest.raises(ValueError, match=says):
        model.fit(X, verbose=0, **arguments)
    assert model.optimizer.iterations.numpy() == 0


def test_predict_takes_a_large_array_in_pieces():
    x = np.random.default_rng(0).normal(size=(1003, 3000))
    model = kc.Sequential([keras.Input((3000,)), kc.layers.Rescaling(2)])
    np.testing.assert_array_equal(
        model.predict(x, 50, verbose=0), 2 * x.astype("float32"), strict=True
    )


def test_predict_joins_outputs_of_every_kind_as_stock_keras_does():
    class Varied(keras.Model):
        def call(self, x):
            return {"text": tf.strings.as_string(x), "sum": tf.reduce_sum(x), "flag": x > 0}

    actual, expected = (m.predict(X, 8, verbose=0) for m in (kc.adopt(Varied()), Varied()))
    for name, values in expected.items():
        np.testing.assert_array_equal(actual[name], values, strict=True)


@pytest.mark.parametrize("long", [False, True])
def test_a_dataset_runs_many_steps_a_call_and_an_error_waits_its_turn(long):
    def dataset(bad_row):
        def check(number, batch):
            with tf.control_dependencies([tf.debugging.Assert(number != bad_row, ["unreadable"])]):
                return tf.identity(batch[0]), batch[1]

        return tf.data.Dataset.from_tensor_slices((X, Y)).enumerate().map(check).batch(3)

    ours, stock = (classifier(k, dense) for k in (kc, keras))
    for model in (ours, stock):
        fit(model, dataset(-1), None, long=long, batch_size=None)
    assert_same_training(ours, stock)
    assert "many steps a call" in how(ours) and used_xla(ours) == long

    for model in (ours, stock):
        with pytest.raises(tf.errors.InvalidArgumentError, match="unreadable"):
            fit(model, dataset(16), None, long=long, batch_size=None)
    assert int(ours.optimizer.iterations) == int(stock.optimizer.iterations) == 2 * 9 + 5
