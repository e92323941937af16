"""What each release wrote still opens, whole. ReleasedFileCases.cs opens the same files from C#."""

import shutil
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
