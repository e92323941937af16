"""One worker of a cluster. It writes its report to the path that it is given."""

import os
import pickle
import sys
import warnings
from pathlib import Path

import tensorflow as tf

import keras_compat as kc
from tests.distribution_tests import jobs
from tests.distribution_tests.jobs import X, Y

STRATEGY = tf.distribute.MultiWorkerMirroredStrategy()
INDEX = STRATEGY.cluster_resolver.task_id
LAST_STEP = 7  # the third batch of the second epoch, just after a backup of the second


def error_of(action):
    try:
        action()
    except Exception as error:
        return error
    return None


def after_each_step(action):
    return kc.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: action())


def backed_up(on_step):
    backup = kc.callbacks.BackupAndRestore("backup", save_freq=2)
    callback = after_each_step(lambda: on_step(int(backup.model.optimizer.iterations.numpy())))
    return jobs.resumable(STRATEGY, backup, callback)


def first_life():
    for job in jobs.COMPARED:
        yield job.__name__, job(STRATEGY)

    writers = [kc.callbacks.ModelCheckpoint("best/model.keras"), kc.callbacks.CSVLogger("log.csv")]
    model = jobs.resumable(STRATEGY, *writers)
    model.save("model.keras")
    model.save_weights("model.weights.h5")
    model.export("served")
    yield "saved", model.predict(X, verbose=0)

    stop = after_each_step(lambda: setattr(model, "stop_training", INDEX == 1))
    before = int(model.optimizer.iterations.numpy())
    model.fit(X, Y, 8, epochs=3, verbose=0, callbacks=[stop])
    yield "steps after a stop", int(model.optimizer.iterations.numpy()) - before

    rows = 16 + 8 * INDEX
    yield "more rows", error_of(lambda: model.fit(X[:rows], Y[:rows], 8, verbose=0))
    stream = ((X[:8], Y[:8]) for _ in range(2 + INDEX))
    yield "longer stream", error_of(lambda: model.fit(stream, shuffle=False, verbose=0))
    dataset = tf.data.Dataset.from_tensors((X[:8], Y[:8])).repeat(2 + INDEX).filter(lambda *_: True)
    yield "longer dataset", error_of(lambda: model.fit(dataset, verbose=0))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X + INDEX, Y, 8, verbose=0)
    yield "other content", [str(warning.message) for warning in caught]

    def die(step):
        if step == LAST_STEP and INDEX == 1:
            os.kill(os.getpid(), 9)

    yield "peer killed", error_of(lambda: backed_up(die))


def second_life():
    steps = []
    yield "resumed", jobs.outcome(backed_up(steps.append), first_step=steps[0])

    def fail():
        if INDEX == 1:
            raise KeyError("no such thing")

    yield "peer raised", error_of(lambda: jobs.resumable(STRATEGY, after_each_step(fail)))


if __name__ == "__main__":
    life, path = sys.argv[1:]
    report = {}
    for name, value in {"first": first_life, "second": second_life}[life]():
        report[name] = value
        Path(path).write_bytes(pickle.dumps(report))
        print(name, flush=True)
    sys.stdin.read()  # stays alive, so that the other's error cannot come from this one's exit
