"""A fit that is killed and resumed ends where an uninterrupted one does, to the bit."""

import os
import shutil

import keras
import numpy as np
import pytest

import keras_compat as kc
from tests.file_tests.doomed import KILLED, compiled, fit
from tests.file_tests.support import X, run_child


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    child = run_child("doomed", "be_killed", folder)
    assert child.returncode == KILLED, child.stderr[-3000:]
    return folder


@pytest.fixture(scope="module")
def uninterrupted():
    model = compiled(seed=1)
    return model, fit(model).history["loss"]


def assert_same_state(model, other):
    states = [[*each.weights, *each.optimizer.variables] for each in (model, other)]
    for variable, expected in zip(*states, strict=True):
        np.testing.assert_array_equal(variable.numpy(), expected.numpy())


@pytest.mark.parametrize(("name", "save_freq"), [("by_epoch", "epoch"), ("by_batch", 5)])
def test_a_backup_resumes(killed, uninterrupted, tmp_path, name, save_freq):
    backup = shutil.copytree(killed / name, tmp_path / name)
    model = compiled(seed=2)  # other weights and other dropout masks, until it is restored
    history = fit(model, kc.callbacks.BackupAndRestore(backup, save_freq))
    assert_same_state(model, uninterrupted[0])
    assert history.history["loss"] == uninterrupted[1][2:]
    assert not backup.exists()
    assert fit(model).epoch == [0, 1, 2, 3]


def test_a_resume_that_stops_early_leaves_the_model_trainable(killed, tmp_path):
    def interrupt(batch, logs):
        raise KeyboardInterrupt(logs["loss"])

    backup = shutil.copytree(killed / "by_batch", tmp_path / "backup")
    model = compiled(seed=2)
    with pytest.raises(KeyboardInterrupt):
        stop = kc.callbacks.LambdaCallback(on_train_batch_end=interrupt)
        fit(model, stop, kc.callbacks.BackupAndRestore(backup, 5))
    assert int(model.optimizer.iterations) == 15
    model.fit(X, X[:, :2], batch_size=2, verbose=0)
    assert int(model.optimizer.iterations) == 21


def test_a_checkpoint_resumes(killed, uninterrupted):
    model = kc.load_model(killed / "checkpoint.keras")
    fit(model, initial_epoch=2)
    assert_same_state(model, uninterrupted[0])


def test_a_checkpoint_of_weights_resumes(killed, uninterrupted):
    model = compiled(seed=2)
    model.optimizer.build(model.trainable_variables)
    model.load_weights(killed / "checkpoint.weights.h5")
    fit(model, initial_epoch=2)
    assert_same_state(model, uninterrupted[0])


def test_a_damaged_backup_gives_way_to_the_one_before(killed, uninterrupted, tmp_path):
    backup = shutil.copytree(killed / "by_batch", tmp_path / "backup")
    os.truncate(backup / "latest.weights.h5", 1000)
    (backup / "notes.txt").touch()
    model = compiled(seed=2)
    with pytest.warns(UserWarning, match="truncated.*Resuming from"):
        fit(model, kc.callbacks.BackupAndRestore(backup, 5, double_checkpoint=True))
    assert_same_state(model, uninterrupted[0])
    assert [path.name for path in backup.iterdir()] == ["notes.txt"]


# The best is the second, and the sixth exhausts a patience of four.
SCORES = [5.0, 1.0, 3.0, 2.0, 4.0, 2.5, 0.5, 0.1]


def fit_watched(model, folder, place_of_backup, interrupt_at=None):
    def interrupt(epoch, logs=None):
        if epoch == interrupt_at:
            raise KeyboardInterrupt

    watching = {"monitor": "score", "mode": "min"}
    callbacks = [
        kc.callbacks.EarlyStopping(patience=4, restore_best_weights=True, **watching),
        kc.callbacks.ReduceLROnPlateau(factor=0.5, patience=2, cooldown=1, **watching),
        kc.callbacks.ModelCheckpoint(
            folder / "best_{epoch}.keras", save_best_only=True, **watching
        ),
    ]
    callbacks.insert(place_of_backup, kc.callbacks.BackupAndRestore(folder / "backup"))
    first = kc.callbacks.LambdaCallback(
        on_epoch_begin=interrupt,
        on_epoch_end=lambda epoch, logs: logs.update(score=SCORES[epoch]),
        on_train_end=lambda logs: interrupt("the end"),
    )
    return model.fit(X, X[:, :2], epochs=len(SCORES), verbose=0, callbacks=[first, *callbacks])


@pytest.mark.parametrize(("place", "interrupt_at"), [(0, 3), (1, 4), (3, 5), (2, "the end")])
def test_the_other_callbacks_resume_too(tmp_path, place, interrupt_at):
    expected = compiled(seed=1)
    assert fit_watched(expected, tmp_path / "whole", place).epoch == [0, 1, 2, 3, 4, 5]
    with pytest.raises(KeyboardInterrupt):
        fit_watched(compiled(seed=1), tmp_path, place, interrupt_at)
    model = compiled(seed=2)
    history = fit_watched(model, tmp_path, place)
    assert history.epoch == ([] if interrupt_at == "the end" else list(range(interrupt_at, 6)))
    assert_same_state(model, expected)
    assert sorted(path.name for path in tmp_path.glob("*.keras")) == [
        "best_1.keras",
        "best_2.keras",
    ]


def test_the_checkpoint_of_a_stock_model_is_atomic_too(tmp_path):
    class Unsaveable(keras.layers.Dense):
        def save_own_variables(self, store):
            raise RuntimeError("cannot save")

    model = keras.Sequential([keras.Input((4,)), Unsaveable(4)])
    model.compile("sgd", "mse", run_eagerly=True)
    path = tmp_path / "model.keras"
    path.write_text("earlier")
    with pytest.raises(RuntimeError, match="cannot save"):
        model.fit(X, X, verbose=0, callbacks=[kc.callbacks.ModelCheckpoint(path)])
    assert path.read_text() == "earlier"
    assert "save" not in vars(model)


def test_the_other_callbacks_are_keras_own():
    assert kc.callbacks.EarlyStopping is keras.callbacks.EarlyStopping
    assert issubclass(kc.callbacks.ModelCheckpoint, keras.callbacks.ModelCheckpoint)
