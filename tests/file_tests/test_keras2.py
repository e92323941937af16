"""Files that Keras 2 wrote load, predict as they did there, and train on."""

import json
import shutil
import sys

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.file_tests.keras2_files import recorded
from tests.file_tests.support import assert_close, is_adopted, rewrite_config

pytestmark = pytest.mark.filterwarnings("error::UserWarning:keras_compat")

IN_BOTH_FORMATS = [
    *("dense", "deferred", "convolutional", "lstm", "gru", "bidirectional", "embedding"),
    *("attention", "nested", "shared", "multi_input", "multi_output", "operators", "masked"),
]
FILES = [f"{name}.{kind}" for name in IN_BOTH_FORMATS for kind in ("h5", "keras")]
FILES += ["ellipsis.h5", "text.keras"]
both_formats = pytest.mark.parametrize("kind", ["h5", "keras"])


def inputs_of(folder, name):
    x = [tf.constant(array) for array in recorded(folder, name, "x")]
    return x[0] if len(x) == 1 else dict(zip(["left", "right"], x, strict=True))


def assert_predicts_as_recorded(model, folder, name, prefix="y"):
    assert_close(model(inputs_of(folder, name), training=False), recorded(folder, name, prefix))


def train_one_step(model, x):
    model.run_eagerly = True  # tracing takes longer than the step
    return model.train_on_batch(
        x, keras.tree.map_structure(tf.ones_like, model(x)), return_dict=True
    )


@pytest.mark.parametrize("file", FILES)
def test_predictions_match_the_writers(keras2_files, file):
    model = kc.load_model(keras2_files / file)
    assert is_adopted(model)
    assert_predicts_as_recorded(model, keras2_files, file.partition(".")[0])


@pytest.mark.parametrize(
    "name", ["convolutional", "gru", "attention", "operators", "shared", "masked"]
)
def test_it_trains_and_is_saved_again(keras2_files, tmp_path, name):
    model, x = kc.load_model(keras2_files / f"{name}.h5"), inputs_of(keras2_files, name)
    before = model.trainable_weights[0].numpy()
    model.compile(keras.optimizers.Adam(0.01), "mse")
    train_one_step(model, x)
    assert not np.array_equal(model.trainable_weights[0], before)
    model.save(tmp_path / "again.keras")
    assert_close(
        kc.load_model(tmp_path / "again.keras").predict_on_batch(x), model(x, training=False)
    )


@pytest.mark.parametrize(
    "file", ["dense.h5", "dense.keras", "nested.h5", "nested.keras", "multi_output.h5"]
)
def test_the_next_step_is_the_one_keras2_took(keras2_files, file):
    name = file.partition(".")[0]
    model = kc.load_model(keras2_files / file)
    train_one_step(model, inputs_of(keras2_files, name))
    assert_predicts_as_recorded(model, keras2_files, name, "trained")


@both_formats
def test_each_output_keeps_its_metrics(keras2_files, kind):
    model = kc.load_model(keras2_files / f"multi_output.{kind}")
    logs = train_one_step(model, inputs_of(keras2_files, "multi_output"))
    assert {"price_mae", "kind_mae", "kind_root_mean_squared_error"} <= set(logs)


@both_formats
def test_a_layer_shared_with_a_nested_model_stays_one_layer(keras2_files, kind):
    assert len(kc.load_model(keras2_files / f"shared.{kind}").weights) == 6


@pytest.mark.parametrize("name", ["dense", "nested", "operators"])
@pytest.mark.parametrize("weights", ["_weights.h5", ".weights.h5"])
def test_an_architecture_with_its_weights(keras2_files, name, weights):
    model = kc.load_model(keras2_files / f"{name}.json", weights=keras2_files / (name + weights))
    assert_predicts_as_recorded(model, keras2_files, name)


@pytest.mark.parametrize("file", ["attention.keras", "attention.h5"])
def test_weights_load_into_a_model_built_here(keras2_files, file):
    model = kc.models.clone_model(kc.load_model(keras2_files / "attention.h5"))
    model.load_weights(keras2_files / file)
    assert_predicts_as_recorded(model, keras2_files, "attention")


def test_model_from_json_reads_keras2(keras2_files):
    model = kc.models.model_from_json((keras2_files / "nested.json").read_text())
    model.load_weights(keras2_files / "nested_weights.h5")
    assert_predicts_as_recorded(model, keras2_files, "nested")


def test_weights_of_another_model_are_refused(keras2_files):
    for weights in ["nested_weights.h5", "nested.weights.h5"]:
        with pytest.raises(ValueError, match=rf"saved.*{weights} cannot be loaded"):
            kc.load_model(keras2_files / "dense.json", weights=keras2_files / weights)


class Shift(keras.Layer):
    def __init__(self, factor, **kwargs):
        super().__init__(**kwargs)
        self.factor = factor

    def build(self, input_shape):
        self.offset = self.add_weight(shape=input_shape[-1:])
        self.projection = keras.layers.Dense(input_shape[-1])
        self.projection.build(input_shape)

    def call(self, x):
        return self.projection(x) * self.factor + self.offset


CUSTOM = {
    "Shift": Shift,
    "halve": lambda x: x / 2,
    "worst_error": lambda y_true, y_pred: keras.ops.max(abs(y_true - y_pred), axis=-1),
}


def without(name):
    return {key: value for key, value in CUSTOM.items() if key != name}


@both_formats
def test_custom_objects(keras2_files, kind):
    path = keras2_files / f"custom.{kind}"
    model = kc.load_model(path, CUSTOM)
    assert_predicts_as_recorded(model, keras2_files, "custom")
    assert model.loss is CUSTOM["worst_error"]
    for name in ["Shift", "halve"]:
        with pytest.raises(ValueError, match=rf"^The custom object '{name}' is missing.*custom\."):
            kc.load_model(path, without(name))
    with pytest.warns(UserWarning, match="'worst_error' is missing.*without its compile state"):
        uncompiled = kc.load_model(path, without("worst_error"))
    assert not uncompiled.compiled
    assert not kc.load_model(path, without("worst_error"), compile=False).compiled


@both_formats
def test_a_lambda_needs_an_opt_in_or_a_replacement(keras2_files, kind):
    path = keras2_files / f"with_lambda.{kind}"
    with pytest.raises(ValueError, match=r"Lambda layer 'lambda' holds Python bytecode.*safe_mode"):
        kc.load_model(path)
    for options in [{"safe_mode": False}, {"custom_objects": {"lambda": lambda x: x * x + 1}}]:
        assert_predicts_as_recorded(kc.load_model(path, **options), keras2_files, "with_lambda")


@pytest.mark.parametrize(
    "function", ["io.read_file", "raw_ops.WriteFile", "nn.all_candidate_sampler"]
)
def test_an_operator_may_only_compute(keras2_files, tmp_path, function):
    def change(config):
        config["config"]["layers"][1]["config"]["function"] = function

    path = rewrite_config(keras2_files / "operators.keras", tmp_path / "changed.keras", change)
    with pytest.raises(ValueError, match=f"calls tf.{function}, which is not known"):
        kc.load_model(path)


def test_a_frozen_layer_freezes_the_layers_that_it_builds(keras2_files, tmp_path):
    def change(config):
        for layer in config["config"]["layers"][1:]:
            layer["config"]["trainable"] = False

    path = rewrite_config(keras2_files / "attention.keras", tmp_path / "m.keras", change)
    assert kc.load_model(path).trainable_weights == []


def test_what_keras3_cannot_do_is_refused_not_dropped(keras2_files, tmp_path):
    def change(config):
        config["config"]["layers"][1]["config"]["time_major"] = True

    with pytest.raises(ValueError, match="time_major=True"):
        kc.load_model(rewrite_config(keras2_files / "lstm.keras", tmp_path / "m.keras", change))


def test_a_graph_with_a_loop_is_refused(keras2_files, tmp_path):
    def change(config):
        layer = config["config"]["layers"][1]
        layer["inbound_nodes"] = [[[layer["name"], 0, 0, {}]]]

    with pytest.raises(ValueError, match="never computed"):
        kc.load_model(rewrite_config(keras2_files / "lstm.keras", tmp_path / "m.keras", change))


def test_the_spellings_of_early_versions(keras2_files, tmp_path):
    """Bytes for text, layers as a bare list, no InputLayer, a dtype in each initializer, `lr`."""
    path = shutil.copy(keras2_files / "dense.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        layers = json.loads(file.attrs["model_config"])["config"]["layers"][1:]
        layers[0]["config"]["kernel_initializer"] = {
            "class_name": "VarianceScaling",
            "config": {"distribution": "normal", "dtype": "float32"},
        }
        file.attrs["model_config"] = np.bytes_(
            json.dumps({"class_name": "Sequential", "config": layers})
        )
        file.attrs["keras_version"] = np.bytes_("2.1.6")
        optimizer = {"class_name": "SGD", "config": {"lr": 0.5, "decay": 1.0}}
        file.attrs["training_config"] = json.dumps({"loss": "mse", "optimizer_config": optimizer})
    model = kc.load_model(path)
    assert_predicts_as_recorded(model, keras2_files, "dense")
    assert float(model.optimizer.learning_rate) == 0.25  # after the one step that is saved


def test_a_file_without_weights_says_so(keras2_files, tmp_path):
    path = shutil.copy(keras2_files / "dense.h5", tmp_path)
    with h5py.File(path, "r+") as file:
        del file["model_weights"]
    with pytest.warns(UserWarning, match="dense.h5 holds no weights"):
        assert kc.load_model(path, compile=False).output_shape == (None, 3)


def test_keras2_itself_is_not_needed(keras2_files):
    before = "tf_keras" in sys.modules  # the ONNX converter may have imported it
    kc.load_model(keras2_files / "operators.h5")
    kc.load_model(keras2_files / "dense_savedmodel")
    assert ("tf_keras" in sys.modules) == before
