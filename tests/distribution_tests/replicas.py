"""The checks of MirroredStrategy, as a script."""

import numpy as np
import pytest
import tensorflow as tf

import gradients
import keras_compat as kc
from tests.distribution_tests import jobs
from tests.distribution_tests.jobs import X, Y


class OwnStep(kc.Model):
    """It is not built until its first batch."""

    def __init__(self):
        super().__init__()
        self.dense = kc.layers.Dense(1, "tanh", kernel_initializer="ones")

    def call(self, x):
        return self.dense(x["left"] - x["right"])

    def train_step(self, data):
        with gradients.GradientTape() as tape:
            loss = self.compute_loss(y=data[1], y_pred=self(data[0]))
        self.optimizer.apply_gradients(
            zip(tape.gradient(loss, self.weights), self.weights, strict=True)
        )
        return {"mean target": kc.ops.mean(kc.ops.cast(data[1], "float32"))}


def own_step_run_eagerly(strategy):
    with (strategy or tf.distribute.get_strategy()).scope():
        model = OwnStep()
    model.compile("sgd", "mse", run_eagerly=True, steps_per_execution=2)
    with gradients.override(jobs.HALVED_TANH):
        model.fit({"left": X[:, :3], "right": X[:, 3:]}, Y, 8, shuffle=False, verbose=0)
    return jobs.outcome(model)


def divided_by_the_user(strategy):
    model = jobs.classifier(strategy, jobs.hidden)
    dataset = tf.data.Dataset.from_tensor_slices((X, Y)).batch(12)
    dataset = strategy.experimental_distribute_dataset(dataset) if strategy else dataset
    model.fit(dataset, shuffle=False, verbose=0)
    return jobs.outcome(model)


def synchronized(strategy):
    """Its all-reduce makes the replicas take turns in the middle of their backward passes."""
    normalize = lambda: kc.layers.BatchNormalization(synchronized=True)  # noqa: E731
    model = jobs.classifier(strategy, jobs.hidden, normalize)
    model.fit(X[:24], Y[:24], 12, shuffle=False, verbose=0)
    return jobs.outcome(model)


def check_moving_statistics(strategy):
    model = jobs.classifier(strategy, lambda: kc.layers.BatchNormalization(momentum=0))
    model.train_on_batch(X, Y)
    for copy in strategy.experimental_local_results(model.layers[0].moving_mean.value):
        np.testing.assert_allclose(copy.numpy(), X.mean(0), atol=1e-6)

    model.compile(kc.optimizers.Adam(), "mse")
    with pytest.raises(ValueError, match=r"adam.*/iteration was made outside the strategy"):
        model.fit(X, Y)


if __name__ == "__main__":
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 3)
    mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1", "CPU:2"])
    for job in (jobs.shuffled, own_step_run_eagerly, divided_by_the_user, synchronized):
        print(job.__name__, flush=True)
        jobs.assert_same(job(mirrored), job(None))
    check_moving_statistics(mirrored)
