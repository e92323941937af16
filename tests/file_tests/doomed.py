"""A process whose writes meet a full disk or a kill: `python -m ...doomed SCENE FOLDER`."""

import os
import resource
import signal
import sys
from pathlib import Path

import keras

import keras_compat as kc
from tests.file_tests.support import X, small_model

Y = X[:, :2] ** 2
WRITES = {
    "model.keras": lambda model, path: model.save(path),
    "model.h5": lambda model, path: model.save(path),
    "unzipped": lambda model, path: model.save(path, zipped=False),
    "model.weights.h5": lambda model, path: model.save_weights(path),
    "shards.weights.json": lambda model, path: model.save_weights(path, max_shard_size=1e-3),
    "served": lambda model, path: model.export(path),
    "model.onnx": lambda model, path: model.export(path, format="onnx"),
}


def fill_the_disk(folder):
    """The kernel fails each write past the limit, as it does on a full disk."""
    model = small_model(width=20_000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    for name, write in WRITES.items():
        try:
            write(model, folder / name)
        except Exception as error:
            print(name, type(error).__name__, flush=True)


def compiled(seed):
    keras.utils.set_random_seed(seed)
    layers = [kc.layers.Dense(8, "relu"), kc.layers.Dropout(0.3), kc.layers.Dense(2)]
    model = kc.Sequential([kc.Input((4,)), *layers])
    model.compile(kc.optimizers.Adam(0.05), "mse", metrics=["mae"])
    return model


def fit(model, *callbacks, **options):
    # It depends on the rate before, so it shows a rate that is lost or an epoch begun twice.
    decay = kc.callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.9)
    return model.fit(
        X, Y, batch_size=2, epochs=4, verbose=0, callbacks=[decay, *callbacks], **options
    )


def be_killed(folder):
    """Dies in the third epoch's checkpoint, once part of it is written."""
    model = compiled(seed=1)

    def die_while_writing(store):
        os.kill(os.getpid(), signal.SIGKILL)

    def arm(epoch, logs):
        if epoch == 2:
            model.layers[-1].save_own_variables = die_while_writing

    fit(
        model,
        kc.callbacks.LambdaCallback(on_epoch_end=arm),
        kc.callbacks.ModelCheckpoint(folder / "checkpoint.keras"),
        kc.callbacks.ModelCheckpoint(folder / "checkpoint.weights.h5", save_weights_only=True),
        kc.callbacks.BackupAndRestore(folder / "by_epoch"),
        kc.callbacks.BackupAndRestore(folder / "by_batch", save_freq=5, double_checkpoint=True),
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
