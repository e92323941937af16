"""What each release wrote still opens, whole. ReleasedFileCases.cs opens the same files from C#."""

import pickle
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import keras_compat as kc

RELEASES = sorted(Path(__file__).parents[1].glob("fixtures/release-*"))
each_release = pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)


def rebuilt():
    layers = [kc.layers.OneBlob(4), kc.layers.LayerNormalization(), kc.layers.Dense(1)]
    model = kc.Sequential([kc.Input((2,)), *layers])
    model.compile(kc.optimizers.Adam(0.05), "mse")
    model.optimizer.build(model.trainable_variables)
    return model


def assert_predicts(model, folder, name):
    expected = np.load(folder / "expected.npz")
    np.testing.assert_allclose(model.predict(expected["x"], verbose=0), expected[name], atol=1e-5)


def fit(model, folder, **options):
    data = np.load(folder / "expected.npz")
    return model.fit(data["x"], data["y"], batch_size=4, shuffle=False, verbose=0, **options)


def test_there_is_a_release():
    assert RELEASES


@each_release
@pytest.mark.parametrize("name", ["oneblob.keras", "checkpoint.weights.h5"])
def test_a_model_or_checkpoint_predicts_and_trains_on_as_it_would_have(folder, name):
    if name.endswith(".keras"):
        model = kc.load_model(folder / name)
    else:
        model = rebuilt()
        model.load_weights(folder / name)
    assert_predicts(model, folder, "oneblob")
    fit(model, folder)
    assert_predicts(model, folder, "oneblob_after_an_epoch")


@each_release
def test_a_backup_resumes_where_it_was(folder, tmp_path):
    shutil.copytree(folder / "backup", tmp_path / "backup")
    model = rebuilt()
    resuming = kc.callbacks.BackupAndRestore(tmp_path / "backup")
    assert fit(model, folder, epochs=3, callbacks=[resuming]).epoch == [2]
    assert_predicts(model, folder, "oneblob_after_an_epoch")


@each_release
def test_an_export_predicts(folder):
    assert_predicts(kc.load_model(folder / "export"), folder, "oneblob")


@each_release
@pytest.mark.parametrize(
    "name", ["deferred.keras", "operators.keras", "operators.h5", "masked.keras"]
)
def test_a_keras_2_model_that_was_saved_again_predicts(folder, name):
    expected, stem = np.load(folder / "expected_from_python.npz"), Path(name).stem
    model = kc.load_model(folder / f"keras2_{name}")
    outputs = kc.tree.flatten(model.predict(expected[f"{stem}_x"], verbose=0))
    actual = np.concatenate([output.ravel() for output in outputs])
    np.testing.assert_allclose(actual, expected[stem], atol=1e-5)


@each_release
def test_an_export_keeps_the_order_of_its_inputs_and_outputs(folder):
    outputs = kc.load_model(folder / "ordered_export")([np.ones((1, 2)), np.ones((1, 1))])
    assert [(name, float(y[0, 0])) for name, y in outputs.items()] == [("twice", 2), ("half", 0.5)]


@pytest.mark.parametrize("folder", RELEASES[1:], ids=lambda folder: folder.name)
def test_a_pretrained_model_and_one_of_records_predict(folder):
    expected = np.load(folder / "expected_from_python.npz")
    moods = kc.load_model(folder / "pretrained.keras")
    assert list(moods.class_names) == ["glad", "sad"]
    actual = moods.predict(expected["texts"], verbose=0)
    np.testing.assert_allclose(actual, expected["pretrained"], atol=1e-5)

    starts = np.array(["2024-01-01T08:30", "2024-01-08T15:30"], "datetime64[us]")
    trips = kc.data.from_frame({"km": [1.5, None], "city": ["Lyon", "Cork"], "start": starts})
    actual = kc.load_model(folder / "records.keras").predict(trips, verbose=0)
    np.testing.assert_allclose(actual, expected["records"], atol=1e-5)


@each_release
def test_pickles_open(folder):
    found = pickle.loads((folder / "objects.pickle").read_bytes())
    assert_predicts(found["model"], folder, "oneblob")
    assert "our loop" in kc.explain(found["model"])
    assert found["layer"].n_bins == 3
    assert found["table"]["size"].tolist() == [[1.5], [2.5]]
    assert found["table"].class_names == ["a", "b"]
    assert isinstance(found["checkpoint"], kc.callbacks.ModelCheckpoint)
    assert isinstance(found["backup"], kc.callbacks.BackupAndRestore)
    for name, value in found["names"].items():
        assert value is pkgutil.resolve_name(name)


def test_a_pickle_opens_before_the_package_is_imported():
    folder = RELEASES[0]  # it names modules that have moved
    script = "import pickle, sys; print(*pickle.load(sys.stdin.buffer))"
    content = (folder / "objects.pickle").read_bytes()
    assert b"model" in subprocess.check_output([sys.executable, "-c", script], input=content)
