"""Files that other releases of Keras wrote, by `fixtures/write_keras_release.py`.

Each output of a model there goes through one layer or operator, and is named after it.
"""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.file_tests.support import RELEASES, assert_close, unpack

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning:keras_compat"),
    pytest.mark.filterwarnings("error:.*(build config|Skipping):UserWarning"),
    pytest.mark.filterwarnings("ignore:Keras 3 has no RadialConstraint"),
]
NOT_IN_KERAS3 = {"MeanRelativeError": keras.losses.mean_absolute_error}
# Between them, these need most rows of the tables of migrations.
SAMPLES = {
    "keras-2.0.8": ["tokens.h5", "optimizer_RMSprop.h5"],
    "keras-2.2.4": ["image.h5", "optimizer_Adam.h5"],
    "tensorflow-2.3.4": ["operators.h5", "cudnn.h5"],
    "tensorflow-2.13.1": ["nested.keras", "image.keras"],
    "keras-3.3.3": ["tokens.keras", "image.keras", "transfer.h5", "operators.keras"],
    "keras-3.6.0": ["image.keras"],
    "keras-3.8.0": ["image.keras", "transfer.json"],
}


def assert_predicts_as_recorded(model, path):
    recorded = dict(np.load(path.with_suffix(".npz")))
    outputs = keras.tree.flatten(model(tf.constant(recorded.pop("x")), training=False))
    for actual, (label, expected) in zip(outputs, recorded.items(), strict=True):
        assert actual.shape == expected.shape, (path.name, label)
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-5, err_msg=f"{path.name}: {label}")


def check(path):
    weights = path.with_suffix(".weights.h5") if path.suffix == ".json" else None
    resumes = not path.stem.endswith(("Nadam", "Adafactor"))  # whose state has changed its form
    model = kc.load_model(path, NOT_IN_KERAS3, compile=resumes, weights=weights)
    assert_predicts_as_recorded(model, path)
    if resumes and (trained := path.with_suffix(".trained.npy")).exists():
        x, model.run_eagerly = np.load(path.with_suffix(".npz"))["x"], True
        model.train_on_batch(x, x)
        np.testing.assert_allclose(model(x), np.load(trained), 0, 1e-5, err_msg=path.name)


@pytest.mark.parametrize("release", SAMPLES)
def test_samples_predict_and_train_as_in_their_release(tmp_path, release):
    folder = unpack(release, tmp_path)
    for name in SAMPLES[release]:
        check(folder / name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "release", sorted(path.name.removesuffix(".tar.xz") for path in RELEASES.glob("[kt]*"))
)
def test_every_file_of_a_release(tmp_path, release):
    files = sorted(unpack(release, tmp_path).iterdir())
    models = [path for path in files if path.suffixes in ([".keras"], [".h5"], [".json"])]
    assert len(models) > 10
    for path in models:
        check(path)


def test_layers_that_stand_in_for_earlier_ones_are_saved_again(tmp_path):
    for release in ["keras-2.2.4", "tensorflow-2.6.5"]:
        path = unpack(release, tmp_path / release) / "image.h5"
        kc.load_model(path).save(tmp_path / "again.keras")
        assert_predicts_as_recorded(kc.load_model(tmp_path / "again.keras"), path)


def test_the_model_decides_on_training_in_an_architecture_of_keras_3_15():
    """It saved each layer's default with the call, and no number of its release."""
    images = keras.Input((4, 4, 1))
    outputs = keras.layers.Dropout(0.5)(keras.layers.RandomRotation(0.3, seed=0)(images))
    config = json.loads(keras.Model(images, outputs).to_json())
    for layer, default in zip(config["config"]["layers"][1:], [True, False], strict=True):
        layer["inbound_nodes"][0]["kwargs"] = {"training": default}
    model = kc.models.model_from_json(json.dumps(config))
    x = np.arange(1.0, 65).reshape(4, 4, 4, 1)
    assert_close(model(x, training=False), x)
    assert np.any(model(x, training=True) == 0)


def test_a_call_of_this_release_keeps_its_own_training_flag(tmp_path):
    rows = keras.Input((64,))
    model = keras.Model(rows, keras.layers.Dropout(0.5)(rows, training=True))
    model.save(tmp_path / "model.keras")
    for loaded in [
        kc.load_model(tmp_path / "model.keras"),
        kc.models.model_from_json(model.to_json()),
    ]:
        assert np.any(loaded(np.ones((1, 64)), training=False) == 0)


def test_the_merge_layer_of_keras_2_0():
    def entry(kind, name, sources, **config):
        nodes = [[[source, 0, 0, {}] for source in sources]] if sources else []
        config = {"name": name, **config}
        return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}

    layers = [
        entry("InputLayer", "x", [], batch_input_shape=[None, 1]),
        entry("Merge", "square", ["x", "x"], mode="mul", concat_axis=-1),
        entry("Merge", "both", ["x", "square"], mode="concat", concat_axis=1),
    ]
    graph = {"layers": layers, "input_layers": [["x", 0, 0]], "output_layers": [["both", 0, 0]]}
    text = json.dumps({"class_name": "Model", "config": graph, "keras_version": "2.0.8"})
    assert_close(kc.models.model_from_json(text)(np.array([[3.0]])), np.array([[3.0, 9.0]]))
