"""A convolutional step with single layers compiled computes what its graph does."""

import keras
import numpy as np
import tensorflow as tf

import gradients
import keras_compat as kc
from gradients import _tf
from keras_compat._training.compiling.replay import Replay
from keras_compat._training.compiling.rewrites import ISLANDS

RANDOM = np.random.default_rng(0)


def blocks(layers):
    """Odd sizes leave rows outside the windows, and an even kernel is padded unevenly."""
    return [
        layers.Conv2D(6, (2, 3), padding="same"),
        layers.BatchNormalization(momentum=0.5, name="normalized"),
        layers.ReLU(),
        layers.MaxPooling2D((2, 3)),
        layers.Conv2D(6, 3, padding="same", activation="tanh"),
        layers.BatchNormalization(scale=False),
        layers.Conv2D(6, (2, 3), padding="same", use_bias=False),
        layers.Conv2D(40, 1),
        layers.Conv2D(6, 1, use_bias=False),
        layers.Conv2D(6, (3, 2)),
        layers.MaxPooling2D(),
        layers.BatchNormalization(center=False),
        layers.MaxPooling2D((1, 2)),
    ]


def results(model, tape_type, x):
    with tape_type() as tape:
        tape.watch(x)
        y = model(x, training=True)
        loss = tf.reduce_sum(tf.sin(y))
    return [y, *tape.gradient(loss, [x, *model.trainable_weights])]


def replayed(function, x):
    """The results, and the types of the ops that they need. The trace's batch size is open."""
    trace = tf.function(function, autograph=False).get_concrete_function(
        tf.TensorSpec([None, *x.shape[1:]])
    )
    again = tf.function(lambda x: Replay(ISLANDS).of_function(trace, x), autograph=False)
    again = again.get_concrete_function(x)
    needed, pending = set(), list(again.outputs)
    while pending:
        if (op := pending.pop().op) not in needed:
            needed.add(op)
            pending += op.inputs
    return again(x), [op.type for op in needed]


def test_compiled_parts_of_a_convolutional_network_match_stock_keras():
    """Stock runs in float64: over this many layers, its own float32 error nears the tolerance."""
    keras.utils.set_random_seed(0)
    ours = kc.Sequential([kc.Input((13, 16, 2)), *blocks(keras.layers)])
    ours.get_layer("normalized").gamma.assign([1, -1, 0.5, 2, -0.3, 1])
    doubled = [type(it).from_config(it.get_config() | {"dtype": "float64"}) for it in ours.layers]
    stock = keras.Sequential([keras.Input((13, 16, 2), dtype="float64"), *doubled])
    stock.set_weights(ours.get_weights())
    stock.dtype_policy = keras.DTypePolicy("float64")
    images = RANDOM.normal(size=(16, 13, 16, 2))
    images[:, :4] = 1  # a blank margin, so that windows hold equal values
    x = tf.constant(images, "float32")
    actual, ops = replayed(lambda x: results(ours, gradients.GradientTape, x), x)
    expected = results(stock, tf.GradientTape, tf.cast(x, "float64"))
    largest = max(np.abs(e).max() for e in expected[2:])  # some gradients are sums that cancel
    for a, e in zip([*actual, *ours.variables], [*expected, *stock.variables], strict=True):
        np.testing.assert_allclose(a.numpy(), e.numpy(), 0, 1e-5 * largest)
    np.testing.assert_allclose(actual[0], expected[0], atol=1e-4)
    assert not {"FusedBatchNormV3", "FusedBatchNormGradV3", "MaxPoolGrad"} & set(ops)
    assert ops.count("MaxPool") == 1  # the other two are joined to their normalizations
    assert ops.count("PartitionedCall") == 10 + (not _tf.uses_onednn())
    assert ("Conv2DBackpropFilter" in ops) == _tf.uses_onednn()


def test_a_normalized_tensor_that_has_another_use_keeps_its_value_and_gradient():
    inputs = kc.Input((4, 2, 6))
    normalized = kc.layers.BatchNormalization()(inputs)
    model = kc.Model(inputs, kc.layers.MaxPooling2D()(normalized) * normalized[:, :2, :1])
    x = tf.constant(RANDOM.normal(size=(3, 4, 2, 6)), "float32")
    actual, _ = replayed(lambda x: results(model, gradients.GradientTape, x), x)
    for a, e in zip(actual, results(model, tf.GradientTape, x), strict=True):
        np.testing.assert_allclose(a, e, atol=1e-5)
