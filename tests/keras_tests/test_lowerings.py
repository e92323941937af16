"""Each lowering gives Keras's values and gradients, and steps aside where it says it does."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.eager import context

import gradients
import keras_compat as kc
from gradients import _tf
from keras_compat import _lowerings

RANDOM = np.random.default_rng(0)
# Gaps at the start, in the middle and at the end, and a row with no step at all.
MASK = np.array([[1, 1, 1, 1, 1], [0, 1, 0, 1, 0], [1, 1, 0, 0, 0], [0, 0, 0, 0, 0]], bool)
SEQUENCES, IMAGES = (4, 5, 3), (3, 4, 2, 6)
ALL = {"return_sequences": True, "return_state": True}

# The class, its arguments, the input's shape, and the call's arguments.
FUSED = {
    "LSTM": ("LSTM", {"units": 2}, SEQUENCES, {}),
    "LSTM, masked": ("LSTM", {"units": 2, **ALL}, SEQUENCES, {"mask": MASK, "initial_state": 2}),
    "LSTM, backward, zeros at the mask": (
        "LSTM",
        {"units": 2, "go_backwards": True, "zero_output_for_mask": True, "use_bias": False},
        SEQUENCES,
        {"mask": MASK},
    ),
    "LSTM, float64": ("LSTM", {"units": 2, "dtype": "float64", **ALL}, SEQUENCES, {}),
    "LSTM, inferring": ("LSTM", {"units": 2, **ALL}, SEQUENCES, {"training": False, "mask": MASK}),
    "GRU, masked": ("GRU", {"units": 2, **ALL}, SEQUENCES, {"mask": MASK, "initial_state": 1}),
    "GRU, dropout": ("GRU", {"units": 2, "dropout": 0.4, "use_bias": False}, SEQUENCES, {}),
    "batch": ("BatchNormalization", {"momentum": 0.5}, IMAGES, {}),
    "batch, rank 2": ("BatchNormalization", {"scale": False, "epsilon": 1e-7}, (5, 3), {}),
    "batch, axis 1": ("BatchNormalization", {"axis": 1, "center": False}, IMAGES, {}),
    "batch of one": ("BatchNormalization", {}, (1, 3), {}),
    "group": ("GroupNormalization", {"groups": 3}, IMAGES, {}),
    "group, rank 2": ("GroupNormalization", {"groups": 2, "scale": False}, (5, 6), {}),
    "group, float64": ("GroupNormalization", {"groups": 3, "dtype": "float64"}, IMAGES, {}),
    "group, no center": ("GroupNormalization", {"groups": 1, "center": False}, SEQUENCES, {}),
    "a group for each channel": ("GroupNormalization", {"groups": -1}, IMAGES, {}),
}
LEFT = {
    "activations": ("LSTM", {"units": 2, "activation": "relu"}, SEQUENCES, {}),
    "dropout mask": ("LSTM", {"units": 2, "recurrent_dropout": 0.3}, SEQUENCES, {}),
    "reset_after": ("GRU", {"units": 2, "reset_after": False}, SEQUENCES, {}),
    "mask": ("BatchNormalization", {}, SEQUENCES, {"mask": MASK}),
    "not training": ("BatchNormalization", {"trainable": False}, IMAGES, {}),
    "float64": ("BatchNormalization", {"dtype": "float64"}, IMAGES, {}),
    "axis": ("GroupNormalization", {"groups": 2, "axis": 1}, IMAGES, {}),
}


def make(name, options, shape):
    keras.utils.set_random_seed(0)
    layer = getattr(keras.layers, name)(**options)
    layer.build(shape)
    random = np.random.default_rng(1)
    layer.set_weights([random.uniform(0.1, 0.9, w.shape) for w in layer.weights])
    return layer


def results(layer, tape_type, x, arguments):
    """The outputs, then their gradients by the input, the first states and the weights."""
    arguments = {"training": True, **arguments}
    states = [0.5 * x[:, step, :2] for step in range(arguments.pop("initial_state", 0))]
    if states:
        arguments["initial_state"] = states
    with tape_type() as tape:
        tape.watch([x, *states])
        outputs = tf.nest.flatten(layer(x, **arguments))
        loss = sum(tf.reduce_sum(tf.sin(y + index + 1)) for index, y in enumerate(outputs))
    return [*outputs, *tape.gradient(loss, [x, *states, *layer.trainable_weights])]


def compare(case, jit_compile=False):
    name, options, shape, arguments = case
    ours, stock = kc.adopt(make(name, options, shape)), make(name, options, shape)
    x = tf.constant(RANDOM.normal(size=shape), stock.compute_dtype)
    any_rows = [tf.TensorSpec([*[None] * (len(shape) - 1), shape[-1]], x.dtype)]
    traced = tf.function(
        lambda x: results(ours, gradients.GradientTape, x, arguments),
        None if jit_compile or "axis" in options else any_rows,
        jit_compile=jit_compile,
        autograph=False,
    )
    expected = results(stock, tf.GradientTape, x, arguments)
    actual = traced(x)
    for a, e in zip([*actual, *ours.variables], [*expected, *stock.variables], strict=True):
        tolerance = 1e-12 if x.dtype == tf.float64 else 1e-5 * max(1, np.abs(e).max())
        np.testing.assert_allclose(a.numpy(), e.numpy(), 0, tolerance, strict=True)
    return _lowerings.forms_in(traced.get_concrete_function(x).graph)[ours.name]


@pytest.mark.parametrize("case", FUSED)
def test_a_fused_form_matches_stock_keras(case):
    assert "Keras's form" not in compare(FUSED[case])


@pytest.mark.parametrize("case", ["LSTM, masked", "GRU, masked"])
def test_under_xla_it_matches_stock_keras_without_xla(case):
    assert "Keras's form" not in compare(FUSED[case], jit_compile=True)


@pytest.mark.parametrize("reason", LEFT)
def test_where_it_does_not_apply_it_says_why(reason):
    note = compare(LEFT[reason])
    assert note.startswith("Keras's form") and reason in note


@pytest.mark.parametrize("case", ["LSTM, masked", "GRU, masked", "batch", "group"])
def test_a_rule_for_any_op_of_keras_form_keeps_that_form_or_is_still_reached(case):
    name, options, shape, arguments = FUSED[case]
    x = tf.constant(RANDOM.normal(size=shape), "float32")
    arguments = {"training": True, "mask": arguments.get("mask")}
    if name == "GroupNormalization":
        del arguments["mask"]

    def ops(layer):
        call = tf.function(lambda x: tf.nest.flatten(layer(x, **arguments))[0], autograph=False)
        return {step.op for step in gradients.explain(call, x)}

    removes = _lowerings.LOWERINGS[getattr(keras.layers, name)].removes
    fused = ops(kc.adopt(make(name, options, shape)))
    assert ops(make(name, options, shape)) - fused - {"Identity"} <= removes


# What comes before and after the layer, its arguments, and whether oneDNN's kernel can take it.
INFERRING = {
    "plain": (lambda layer, x: layer(x), {"epsilon": 0.5}, True),
    "another axis": (lambda layer, x: layer(x), {"axis": 1}, None),
    "after a reshape": (lambda layer, x: layer(tf.reshape(x, [-1, 3, 5])), {}, None),
    "two axes": (lambda layer, x: layer(x), {"axis": [1, 2]}, False),
    "with a residual for an offset": (lambda layer, x: layer(x) + x, {"center": False}, False),
    "modulated": (lambda layer, x: layer(x) * x + x, {"center": False, "scale": False}, False),
}


@pytest.mark.parametrize("rows", [4, None])
@pytest.mark.parametrize("case", INFERRING)
def test_layer_normalization_infers_as_keras_does_whatever_grappler_makes_of_it(case, rows):
    around, options, gets_kernel = INFERRING[case]
    shape = (4, 3, 5) if case == "after a reshape" else SEQUENCES
    ours, stock = (make("LayerNormalization", options, shape) for _ in range(2))
    kc.adopt(ours)
    x = tf.constant(RANDOM.normal(size=SEQUENCES), "float32")
    signature = [tf.TensorSpec([rows, *SEQUENCES[1:]])]
    with context.collect_graphs(optimized=True) as graphs:
        actual = tf.function(lambda x: around(ours, x), signature, autograph=False)(x)
    np.testing.assert_allclose(actual.numpy(), around(stock, x).numpy(), 0, 1e-5, strict=True)
    if gets_kernel is not None:
        ops = {node.op for graph in graphs for node in graph.node}
        assert ("_MklLayerNorm" in ops) == (gets_kernel and _tf.uses_onednn())


def test_without_onednn_a_large_layer_normalization_keeps_keras_form():
    layer = kc.layers.LayerNormalization()
    notes = _lowerings.forms_in(tf.function(layer).get_concrete_function(tf.ones((64, 1024))).graph)
    assert ("Keras's form" in notes[layer.name]) != _tf.uses_onednn()


def test_second_derivatives_pass_through_a_fused_lstm():
    ours, stock = (make("LSTM", {"units": 2}, SEQUENCES) for _ in range(2))
    x = tf.constant(RANDOM.normal(size=SEQUENCES), "float32")

    def penalty_gradients(layer, tape_type):
        with tape_type() as outer:
            with tape_type() as inner:
                inner.watch(x)
                y = layer(x, training=True)
            penalty = tf.reduce_sum(inner.gradient(y, x) ** 2)
        return outer.gradient(penalty, layer.trainable_weights)

    kc.adopt(ours)
    expected = penalty_gradients(stock, tf.GradientTape)
    for tape_type in (gradients.GradientTape, tf.GradientTape):
        actual = tf.function(penalty_gradients, autograph=False)(ours, tape_type)
        for a, e in zip(actual, expected, strict=True):
            np.testing.assert_allclose(a, e, atol=1e-5)


def test_a_subclass_that_computes_differently_is_left_alone():
    class Robust(keras.layers.BatchNormalization):
        def _moments(self, inputs, mask):
            return tf.zeros(3), tf.ones(3)

    class Named(keras.layers.BatchNormalization):
        def __init__(self):
            super().__init__(name="named")

    assert "call" not in vars(kc.adopt(Robust()))
    assert "call" in vars(kc.adopt(Named()))
