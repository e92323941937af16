"""Keras 3's formats, whatever the file is called."""

import io

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.file_tests.support import X, assert_close, is_adopted, rewrite_config, small_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning:keras_compat")
both_formats = pytest.mark.parametrize("kind", ["h5", "keras"])


def stock_model():
    """It has what Keras's own .h5 reader misreads: operators, and an axis of several numbers."""
    layers = keras.layers
    inner = keras.Sequential([keras.Input((4,)), layers.BatchNormalization(), layers.Dense(4)])
    inputs = keras.Input((4,))
    x = layers.Reshape((2, 2))(inner(inner(inputs * 2.0)) + inputs)
    x = layers.LayerNormalization(axis=[1, 2])(layers.Multiply()([x, x]))
    return keras.Model(inputs, layers.Bidirectional(layers.LSTM(2))(x)[:, ::-1])


@both_formats
def test_a_stock_file_loads_under_any_name_and_trains_on(tmp_path, kind):
    model = stock_model()
    model.compile("adam", "mse", metrics=["mae", keras.metrics.AUC()], run_eagerly=True)
    y = (X > 0).astype("float32")
    model.train_on_batch(X, y)
    model.save(tmp_path / f"model.{kind}")
    misnamed = tmp_path / ("model.h5" if kind == "keras" else "model.keras")
    loaded = kc.load_model((tmp_path / f"model.{kind}").rename(misnamed))
    assert is_adopted(loaded)
    assert_close(loaded(X), model(X))
    assert_close(loaded.optimizer.variables, model.optimizer.variables)
    loaded.run_eagerly = True
    assert len(loaded.train_on_batch(X, y)) == 3


def test_a_layer_shared_with_nested_models(tmp_path):
    twice, start, inputs = keras.layers.Dense(4, "tanh"), keras.Input((4,)), keras.Input((4,))
    inner = keras.Model(start, twice(twice(start)[:, ::-1]))
    stack = keras.Sequential([keras.Input((4,)), twice])
    model = keras.Model(inputs, {"out": inner(twice(stack(inner(twice(inputs))) * 2))})
    model.save(tmp_path / "model.keras")
    loaded = kc.load_model(tmp_path / "model.keras")
    assert_close(loaded(X), model(X))
    assert len(loaded.weights) == 2


def test_an_unzipped_model_keeps_its_vocabulary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vectorize = kc.layers.TextVectorization()
    vectorize.adapt(["red fish"])
    model = kc.Sequential([kc.Input((1,), dtype="string"), vectorize])
    model.save("folder", zipped=False)
    model.save("text.keras")
    words = tf.constant([["fish cat red"]])
    for path in ["folder", "text.keras"]:
        assert_close(kc.load_model(path)(words), model(words))


def test_a_file_object(tmp_path):
    model = small_model()
    model.save(tmp_path / "model.keras")
    buffer = io.BytesIO((tmp_path / "model.keras").read_bytes())
    assert_close(kc.load_model(buffer)(X), model(X))
    with pytest.raises(ValueError, match="past the limit of 100,"):
        kc.load_model(buffer, max_bytes=100)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_architecture_with_its_weights(tmp_path, encoding):
    model = small_model()
    (tmp_path / "architecture").write_text("\r\n" + model.to_json(indent=2), encoding)
    model.save_weights(tmp_path / "model.weights.h5")
    weights = (tmp_path / "model.weights.h5").rename(tmp_path / "numbers")
    assert_close(kc.load_model(tmp_path / "architecture", weights=weights)(X), model(X))
    with pytest.warns(UserWarning, match="architecture holds no weights"):
        kc.load_model(tmp_path / "architecture")
    with pytest.raises(FileNotFoundError, match="no weights file at absent"):
        kc.load_model(tmp_path / "architecture", weights="absent")


class Scale(keras.Layer):
    def call(self, x):
        return 3 * x


def halve(x):
    return x / 2


def worst_error(y_true, y_pred):
    return keras.ops.max(abs(y_true - y_pred), axis=-1)


@both_formats
def test_custom_objects(tmp_path, kind):
    path = tmp_path / f"custom.{kind}"
    model = kc.Sequential([kc.Input((4,)), kc.layers.Dense(4, halve), Scale()])
    model.compile("sgd", worst_error)
    model.save(path)
    custom = {"Scale": Scale, "halve": lambda x: x / 2, "worst_error": worst_error}
    loaded = kc.load_model(path, custom)
    assert_close(loaded(X), model(X))
    assert loaded.loss is worst_error
    for name in ["Scale", "halve"]:
        with pytest.raises(ValueError, match=f"^The custom object '{name}' is missing") as error:
            kc.load_model(path, {key: custom[key] for key in custom if key != name})
        assert str(path) in str(error.value)
    del custom["worst_error"]
    with pytest.warns(UserWarning, match="'worst_error' is missing.*without its compile state"):
        assert_close(kc.load_model(path, custom)(X), model(X))
    assert not kc.load_model(path, custom, compile=False).compiled


@both_formats
def test_a_registered_class_can_be_supplied_by_its_short_name(tmp_path, kind):
    @keras.saving.register_keras_serializable("colleague")
    class Negate(keras.Layer):
        def call(self, x):
            return -x

    kc.Sequential([kc.Input((4,)), Negate()]).save(tmp_path / f"model.{kind}")
    del keras.saving.get_custom_objects()["colleague>Negate"]
    assert_close(kc.load_model(tmp_path / f"model.{kind}", {"Negate": Negate})(X), -X)


@both_formats
def test_a_lambda_needs_an_opt_in(tmp_path, kind):
    path = tmp_path / f"model.{kind}"
    kc.Sequential([kc.Input((4,)), kc.layers.Lambda(lambda x: x + 1)]).save(path)
    with pytest.raises(ValueError, match=r"bytecode.*safe_mode=False"):
        kc.load_model(path)
    assert_close(kc.load_model(path, safe_mode=False)(X), X + 1)


def test_a_failed_load_of_weights_changes_none(tmp_path):
    def network(width):
        return kc.Sequential([kc.Input((4,)), kc.layers.Dense(3), kc.layers.Dense(width)])

    saved, model = network(2), network(5)
    saved.save_weights(tmp_path / "other.weights.h5")
    before = model.get_weights()
    with pytest.raises(ValueError, match=r"other\.weights\.h5 cannot be loaded"):
        model.load_weights(tmp_path / "other.weights.h5")
    assert_close(model.get_weights(), before)
    with pytest.warns(UserWarning, match="could not be loaded"):
        model.load_weights(tmp_path / "other.weights.h5", skip_mismatch=True)
    np.testing.assert_array_equal(model.weights[0], saved.weights[0])


@both_formats
def test_a_function_supplied_under_a_lambdas_name_replaces_its_bytecode(tmp_path, kind):
    path = tmp_path / f"model.{kind}"
    kc.Sequential(
        [kc.Input((4,)), kc.layers.Lambda(lambda x: x + 1, name="ReLU"), kc.layers.ReLU()]
    ).save(path)
    assert_close(kc.load_model(path, {"ReLU": lambda x: x + 2})(X), np.maximum(X + 2, 0))


def test_an_optimizer_that_the_file_does_not_name_gets_no_state(tmp_path):
    model = small_model()
    model.compile(keras.optimizers.SGD(momentum=0.5), "mse", run_eagerly=True)
    model.train_on_batch(X, X[:, :3])
    model.save(tmp_path / "whole.keras")
    path = tmp_path / "model.keras"
    rewrite_config(tmp_path / "whole.keras", path, lambda it: it["compile_config"].pop("optimizer"))
    with pytest.warns(UserWarning, match="does not name its optimizer"):
        loaded = kc.load_model(path)
    assert loaded.loss == "mse"
    assert not any(np.any(slot) for slot in loaded.optimizer.variables[2:])


def test_a_vocabulary_that_was_given_as_bytes(tmp_path):
    lookup = keras.layers.StringLookup(vocabulary=[b"red", b"fish"])
    keras.Sequential([keras.Input((1,), dtype="string"), lookup]).save(tmp_path / "model.keras")
    assert kc.load_model(tmp_path / "model.keras")(tf.constant([["fish"]])) == 2


def test_an_h5_file_keeps_the_state_of_a_loss_scale_optimizer(tmp_path):
    model = small_model()
    scaling = keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam(), 4.0, 7)
    model.compile(scaling, "mse", run_eagerly=True)
    model.train_on_batch(X, X[:, :3])
    model.save(tmp_path / "model.h5")
    loaded = kc.load_model(tmp_path / "model.h5").optimizer
    assert loaded.dynamic_growth_steps == 7
    assert_close(loaded.variables, scaling.variables)
