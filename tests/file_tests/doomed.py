"""A process whose writes meet a full disk or a kill: `python -m ...doomed SCENE FOLDER`."""

import errno
import os
import sys
import tempfile
from pathlib import Path

import keras

import keras_compat as kc
from tests.file_tests.support import X, small_model

Y = X[:, :2] ** 2
KILLED = 9
NOBODY = 65534
HDF5_WRITES = {
    "model.keras": lambda model, path: model.save(path),
    "model.h5": lambda model, path: model.save(path),
    "unzipped": lambda model, path: model.save(path, zipped=False),
    "model.weights.h5": lambda model, path: model.save_weights(path),
    "shards.weights.json": lambda model, path: model.save_weights(path, max_shard_size=1e-3),
    "backup": lambda model, path: back_up(model, path),
}
WRITES = {
    **HDF5_WRITES,
    "served": lambda model, path: model.export(path),
    "model.onnx": lambda model, path: model.export(path, format="onnx"),
}


def back_up(model, path):
    backup = kc.callbacks.BackupAndRestore(path)
    backup.set_model(model)
    backup.on_epoch_end(0)


def meet_obstacles(folder):
    fill_the_disk(folder)
    user = os.getuid()
    if user == 0:  # root may write anything
        os.setresuid(NOBODY, NOBODY, user)
    lack_permission()
    if user == 0:
        os.setresuid(user, user, user)


def fill_the_disk(folder):
    """The kernel fails each write past the limit, as it does on a full disk."""
    import resource

    large, small = small_model(width=20_000), small_model()
    trials = [(name, large, 100_000) for name in WRITES]
    # HDF5 writes its own structures last, when it closes the file.
    trials += [(name, small, limit) for name in HDF5_WRITES for limit in (0, 100, 2000, 6000)]
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    for name, model, limit in trials:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, unlimited[1]))
        outcome = outcome_of(WRITES[name], model, folder / name)
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        print(name, outcome)


def lack_permission():
    model = small_model()
    with tempfile.TemporaryDirectory() as folder:
        for name in HDF5_WRITES:
            WRITES[name](model, path := Path(folder, name))
            for file in path.glob("*.h5") if path.is_dir() else [path]:
                file.chmod(0o444)
            print(name, outcome_of(WRITES[name], model, path))
        (closed := Path(folder, "closed")).mkdir(0o555)
        print("closed", outcome_of(WRITES["model.keras"], model, closed / "model.keras"))


def outcome_of(write, model, path):
    try:
        write(model, path)
    except OSError as error:
        # An ONNX file fails earlier, in the temporary folder where its answers are checked.
        is_named = path.name in str(error) or path.suffix == ".onnx"
        return errno.errorcode[error.errno] if is_named else repr(error)
    return "written"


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
        os._exit(KILLED)  # nothing is cleaned up, as in a kill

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
