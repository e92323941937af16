import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_compat as kc

RELEASES = Path(__file__).parents[1] / "fixtures" / "other-releases"
X = np.random.default_rng(0).normal(size=(12, 4)).astype("float32")


def small_model(width=3):
    layers = kc.layers
    return kc.Sequential(
        [kc.Input((4,), name="row"), layers.Dense(width), layers.LayerNormalization(name="score")]
    )


def assert_close(actual, expected):
    actual, expected = keras.tree.flatten(actual), keras.tree.flatten(expected)
    for one, other in zip(actual, expected, strict=True):
        assert tuple(one.shape) == tuple(other.shape)
        np.testing.assert_allclose(one, other, rtol=0, atol=1e-5)


def is_adopted(model):
    return isinstance(model, keras.Model) and "train_step" in vars(model)


def rewrite_archive(path, target, change):
    """Copies a .keras file, with `change` applied to its dict of members."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return target


def rewrite_config(path, target, change):
    def change_members(members):
        config = json.loads(members["config.json"])
        change(config)
        members["config.json"] = json.dumps(config)

    return rewrite_archive(path, target, change_members)


def unpack(archive, folder):
    with tarfile.open(RELEASES / f"{archive}.tar.xz") as opened:
        opened.extractall(folder, filter="data")
    return folder


def assert_refused(path, cause, **options):
    with pytest.raises(ValueError, match=cause) as error:
        kc.load_model(path, **options)
    assert str(path) in str(error.value)
    assert len(str(error.value)) < 450 + len(str(path))
    return str(error.value)


def run_child(module, *arguments):
    command = [sys.executable, "-m", f"tests.file_tests.{module}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)
