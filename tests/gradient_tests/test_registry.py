"""The table, its errors, and the tools that read it."""

import numpy as np
import pytest
import tensorflow as tf

import gradients
import keras_compat as kc

X = tf.constant([[0.5, -1.2, 2.3], [1.4, 0.3, -0.7]])
both_modes = pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])


def gradient(f, wrap=lambda f: f):
    def run(x):
        with gradients.GradientTape() as tape:
            tape.watch(x)
            y = f(x)
        return tape.gradient(y, x)

    return wrap(run)(X)


def no_rule_anywhere(x):
    return tf.raw_ops.Snapshot(input=x)


def straight_through(op, grad):
    return [grad]


def test_an_op_marked_as_not_differentiable_takes_a_rule_without_replace(own_table):
    assert "Round" not in gradients.registered_ops()
    assert gradient(tf.round) is None
    assert gradients.register("Round")(straight_through) is straight_through
    assert gradients.lookup("Round") is straight_through
    np.testing.assert_array_equal(gradient(tf.round), np.ones((2, 3)))


def test_registering_twice_says_what_to_do(own_table):
    gradients.register("Round")(straight_through)
    for op in ("Round", "Relu"):
        with pytest.raises(ValueError, match=f"{op} already has .*replace=True.*override"):
            gradients.register(op)(straight_through)


def test_lookup_gives_the_rule_in_force():
    built_in = gradients.lookup("Relu")
    assert built_in.__module__.startswith("gradients.rules")
    with gradients.override({"Relu": straight_through}):
        assert gradients.lookup("Relu") is straight_through
    assert gradients.lookup("Relu") is built_in
    assert gradients.lookup("BesselI1").__module__.startswith("tensorflow.")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gradients.register("relu"), ValueError, "no op named 'relu'. Did you mean Relu"),
        (lambda: gradients.register(straight_through), TypeError, "name of an op"),
        (lambda: gradients.register("Round")(3), TypeError, "must be a function"),
        (lambda: gradients.override({"Nope": len}).__enter__(), ValueError, "no op named 'Nope'"),
        (lambda: gradients.override(["Relu"]).__enter__(), TypeError, "Expected a dict"),
        (lambda: gradients.lookup("Snapshot"), LookupError, "Snapshot has no gradient rule"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@both_modes
def test_an_op_with_no_rule_says_how_to_register_one(wrap):
    with pytest.raises(gradients.MissingRuleError, match=r'@gradients.register\("Snapshot"\)'):
        gradient(no_rule_anywhere, wrap)
    with gradients.override({"Snapshot": straight_through}):
        np.testing.assert_array_equal(gradient(no_rule_anywhere, wrap), np.ones((2, 3)))


@both_modes
def test_an_op_without_a_rule_of_ours_falls_back_to_tensorflows(wrap):
    with tf.GradientTape() as tape:
        tape.watch(X)
        y = tf.math.bessel_i1(X)
    assert "BesselI1" not in gradients.registered_ops()
    np.testing.assert_allclose(gradient(tf.math.bessel_i1, wrap), tape.gradient(y, X), atol=1e-6)


@both_modes
@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        (lambda g: [g, g], ValueError, r"returned 2 result\(s\), but the op has 1 input"),
        (lambda g: [g[0]], ValueError, r"returned shape \(3,\) .* has shape \(2, 3\)"),
        (lambda g: [tf.cast(g, "float64")], TypeError, "returned dtype float64 .* float32"),
        (lambda g: [object()], TypeError, "returned <object"),
    ],
)
def test_a_wrong_result_is_reported_with_the_op_and_the_rules_name(wrap, result, error, message):
    def sloppy(op, grad):
        return result(grad)

    expectation = pytest.raises(error, match=f"rule sloppy for Relu {message}")
    with gradients.override({"Relu": sloppy}), expectation:
        gradient(tf.nn.relu, wrap)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_check_passes_a_right_rule_and_names_the_worst_element_of_a_wrong_one(dtype):
    x = tf.cast(X, dtype)
    gradients.check(lambda x, n: tf.sin(x) * tf.cast(n, dtype), x, 2)
    right = gradients.lookup("Sin")
    flaw = tf.cast([[0, 0.1, 0], [0, 0, 0.5]], dtype)
    wrong = gradients.override({"Sin": lambda op, grad: [right(op, grad)[0] + flaw]})
    with wrong, pytest.raises(AssertionError, match=r"2 element.*input 0 at \[1, 2\]"):
        gradients.check(tf.sin, x)


@pytest.mark.parametrize("bad", [None, np.nan])
def test_check_fails_on_a_gradient_that_is_absent_or_nan(bad):
    rule = {"Sin": lambda op, grad: [bad and grad * bad]}
    with gradients.override(rule), pytest.raises(AssertionError, match="6 element"):
        gradients.check(tf.sin, X)


def test_check_refuses_what_it_cannot_check():
    with pytest.raises(ValueError, match="Nothing to check"):
        gradients.check(tf.abs, [1, 2])
    with pytest.raises(ValueError, match="16-bit"):
        gradients.check(tf.abs, tf.cast(X, "float16"))


def test_explain_says_whose_rule_each_op_gets():
    def f(x):
        branch = tf.cond(x[0, 0] > 0, lambda: tf.nn.relu(tf.sin(x)), lambda: x)
        return tf.math.bessel_i1(no_rule_anywhere(branch)), tf.round(x)

    with gradients.override({"Relu": straight_through}):
        steps = gradients.explain(f, X)
    sources = {step.op: step.source for step in steps}
    expected = {"BesselI1": "tensorflow", "Snapshot": "none", "Round": "none"}
    assert sources.items() >= {**expected, "Relu": "user", "Sin": "ours"}.items()
    assert ["Relu", "user", "straight_through", "1"] in map(str.split, str(steps).splitlines())


def test_explain_takes_a_model_and_leaves_it_as_it_was():
    layers = [kc.layers.LSTM(2), kc.layers.BatchNormalization(), kc.layers.LayerNormalization()]
    model = kc.Sequential([kc.Input((3, 2)), *layers])
    before = model.get_weights()
    for steps in gradients.explain(model), gradients.explain(model, np.ones((4, 3, 2), "float32")):
        ours = {step.op for step in steps if step.source == "ours"}
        assert {"Tanh", "MatMul", "FusedBatchNormV3"} <= ours
        assert all(step.source in ("ours", "none") for step in steps)
    np.testing.assert_equal(model.get_weights(), before)
