import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import gradients
import keras_compat as kc

CASES = {
    "last axis": ((4, 6), {}),
    "rank 4": ((2, 3, 4, 5), {}),
    "middle axis": ((2, 3, 4), {"axis": 1}),
    "negative axis": ((2, 3, 4), {"axis": -2}),
    "trailing axes": ((2, 3, 4, 5), {"axis": [2, 3]}),
    "axes not adjacent": ((2, 3, 4, 5), {"axis": [1, 3]}),
    "axes out of order": ((2, 3, 4, 5), {"axis": [-1, 1]}),
    "all axes but the batch": ((2, 3, 4, 5), {"axis": [1, 2, 3]}),
    "square, not last": ((2, 4, 4), {"axis": 1}),
    "no center": ((4, 6), {"center": False}),
    "no scale": ((4, 6), {"scale": False}),
    "neither": ((2, 3, 4), {"center": False, "scale": False, "axis": 1}),
    "tiny epsilon": ((4, 6), {"epsilon": 1e-12}),
    "one column": ((4, 1), {}),
    "one row": ((1, 6), {}),
    "empty batch": ((0, 6), {}),
    "empty batch, middle axis": ((0, 3, 4), {"axis": 1}),
}


def pair(shape, **options):
    ours, stock = (
        kc.layers.LayerNormalization(**options),
        keras.layers.LayerNormalization(**options),
    )
    ours.build(shape)
    stock.build(shape)
    random = np.random.default_rng(1)
    weights = [random.normal(1, 0.5, w.shape) for w in stock.weights]
    ours.set_weights(weights)
    stock.set_weights(weights)
    return ours, stock


def sample(shape, dtype="float32", seed=0):
    return tf.cast(np.random.default_rng(seed).normal(0, 1, shape), dtype)


def values_and_gradients(layer, tape_type, x):
    with tape_type() as tape:
        tape.watch(x)
        y = layer(x, training=True)
        loss = tf.sin(tf.cast(y, tf.float32) + 0.3)
    return [y, *tape.gradient(loss, [x, *layer.trainable_weights])]


def any_batch(f, x):
    return tf.function(f, input_signature=[tf.TensorSpec([None, *x.shape[1:]], x.dtype)])


def op_types(function, *arguments):
    graph = function.get_concrete_function(*arguments).graph.as_graph_def()
    nested = [node for f in graph.library.function for node in f.node_def]
    return {node.op for node in [*graph.node, *nested]}


@pytest.mark.parametrize("traced", [False, True], ids=["eager", "traced"])
@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients_match_stock_keras(case, traced):
    shape, options = CASES[case]
    ours, stock = pair(shape, **options)
    # Small values, so that a raised epsilon would show.
    x = sample(shape) * (1e-4 if case == "tiny epsilon" else 1)

    def run(x):
        return values_and_gradients(ours, gradients.GradientTape, x)

    actual = (any_batch(run, x) if traced else run)(x)
    for a, e in zip(actual, values_and_gradients(stock, tf.GradientTape, x), strict=True):
        size = max(1, np.abs(e).max(initial=0))
        np.testing.assert_allclose(a, e, atol=1e-5 * size, strict=True)


@pytest.mark.parametrize("case", CASES)
def test_inference_is_fused_and_matches_after_graph_optimization(case):
    shape, options = CASES[case]
    ours, stock = pair(shape, **options)
    x = sample(shape) * (1e-4 if case == "tiny epsilon" else 1)
    infer = any_batch(lambda x: ours(x, training=False), x)
    assert "FusedBatchNormV3" in op_types(infer)
    np.testing.assert_allclose(infer(x), stock(x), atol=1e-5, strict=True)


def test_the_batch_axis_can_be_normalized():
    ours, stock = pair((4, 3), axis=[0, 1])
    np.testing.assert_allclose(ours(sample((4, 3))), stock(sample((4, 3))), atol=1e-5)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16", "float16"])
@pytest.mark.parametrize("half_input", [False, True])
def test_mixed_precision_matches_to_one_rounding(policy, half_input):
    ours, stock = pair((4, 6), dtype=policy)
    x = sample((4, 6), ours.compute_dtype if half_input else "float32")
    assert "FusedBatchNormV3" in op_types(any_batch(ours, x))
    rounding = 2**-7 if "bfloat" in policy else 2**-10
    actual = values_and_gradients(ours, gradients.GradientTape, x)
    for a, e in zip(actual, values_and_gradients(stock, tf.GradientTape, x), strict=True):
        assert a.dtype == e.dtype
        np.testing.assert_allclose(tf.cast(a, "float32"), tf.cast(e, "float32"), rounding, 1e-5)


def test_the_training_step_runs_the_fused_op_and_its_backward_kernel():
    model = kc.Sequential([kc.Input((6,)), kc.layers.Dense(6), kc.layers.LayerNormalization()])
    model.compile("sgd", "mse")
    ops = op_types(tf.function(model.train_step), (sample((4, 6)), sample((4, 6))))
    assert {"FusedBatchNormV3", "FusedBatchNormGradV3"} <= ops


def test_float64_takes_the_closed_form():
    ours, stock = pair((4, 6), dtype="float64")
    x = sample((4, 6), "float64")
    assert "FusedBatchNormV3" not in op_types(any_batch(ours, x))
    np.testing.assert_allclose(ours(x), stock(x), rtol=1e-12, strict=True)


def test_xla_takes_the_closed_form_which_survives_a_large_mean():
    ours, stock = pair((4, 64))
    x = sample((4, 64)) + 1e4
    compiled = tf.function(lambda x: ours(x), jit_compile=True)
    assert "FusedBatchNormV3" not in op_types(compiled, x)
    np.testing.assert_allclose(compiled(x), stock(x), atol=1e-2)


def test_a_rule_for_the_fused_op_applies_and_xla_warns_that_it_cannot():
    ours, _ = pair((4, 6))
    x = sample((4, 6))

    def input_gradient(x):
        return values_and_gradients(ours, gradients.GradientTape, x)[1]

    with gradients.override({"FusedBatchNormV3": lambda op, grad, *_: [0 * grad] + [None] * 4}):
        assert not np.any(input_gradient(x))
        with pytest.warns(match=f"FusedBatchNormV3 cannot apply in {ours.name}.*XLA"):
            tf.function(input_gradient, jit_compile=True)(x)


def test_the_lowering_steps_aside_for_a_rule_on_an_op_that_it_would_remove():
    ours, stock = pair((4, 6))
    x = sample((4, 6))
    run = tf.function(lambda x: values_and_gradients(ours, gradients.GradientTape, x)[1])
    plain = run(x)
    with gradients.override({"Rsqrt": lambda op, grad: [0 * grad]}):
        expected = values_and_gradients(stock, gradients.GradientTape, x)[1]
        np.testing.assert_allclose(run(x), expected, atol=1e-6)
    assert np.abs(plain - expected).max() > 0.01


def test_the_list_of_replaced_ops_is_what_keras_uses():
    from keras_compat._lowerings.normalization import LAYER

    _, stock = pair((4, 6))
    used = {step.op for step in gradients.explain(stock, sample((4, 6)))}
    assert used - {"ReadVariableOp", "Identity"} == LAYER.removes


@pytest.mark.parametrize("jit_compile", ["auto", True])
def test_fused_true_always_uses_the_op(jit_compile):
    x = (np.random.default_rng(0).normal(size=(64, 1024)) + 100).astype("float32")
    ours, stock = kc.layers.LayerNormalization(fused=True), keras.layers.LayerNormalization()
    model = kc.Sequential([kc.Input((1024,)), ours])
    model.compile("sgd", "mse", jit_compile=jit_compile)
    np.testing.assert_allclose(model.predict(x, 64, verbose=0), stock(x - 100), atol=1e-4)
    step = tf.function(model).get_concrete_function(x)
    assert "FusedBatchNormV3" in {op.type for op in step.graph.get_operations()}
    if jit_compile == "auto":
        model.fit(x, x, verbose=0)
        assert "XLA would remove FusedBatchNormV3" in kc.explain(model)


def test_fused_true_survives_saving_and_the_file_opens_in_stock_keras(tmp_path):
    model = kc.Sequential([kc.Input((3,)), kc.layers.LayerNormalization(fused=True)])
    model.layers[0].gamma.assign([1, 2, 3])
    model.save(tmp_path / "m.keras")
    for copy in (kc.load_model(tmp_path / "m.keras"), kc.models.clone_model(model)):
        assert copy.layers[0].fused
    script = "import keras; print(keras.saving.load_model('m.keras').layers[0].gamma.numpy())"
    assert b"[1. 2. 3.]" in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
