"""Our tape behaves as TensorFlow's does: each scenario runs under both."""

import numpy as np
import pytest
import tensorflow as tf

import gradients

X = tf.constant([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]])
W = tf.Variable([[1.0, 2.0], [0.5, -1.0], [0.3, 0.7]])
FROZEN = tf.Variable(2.0, trainable=False)
SCENARIOS = []


def scenario(f):
    SCENARIOS.append(f)
    return f


@tf.custom_gradient
def halved_exp(x):
    y = tf.exp(x)
    return y, lambda grad: 0.5 * grad * y + x


@tf.custom_gradient
def with_variable(x):
    def backward(grad, variables):
        return 7 * x, [3 * tf.ones_like(v) for v in variables]

    return x @ W, backward


def simple(tape_type, x, f, **options):
    with tape_type() as tape:
        tape.watch(x)
        y = f(x)
    return tape.gradient(y, [x, W], **options)


def looped(x):
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.sin(y) * x), [0, x])[1]


def branched(x):
    return tf.cond(tf.reduce_sum(x) > 0, lambda: tf.sin(x @ W), lambda: x @ W)


@scenario
def custom_gradient(tape_type, x):
    return simple(tape_type, x, lambda x: tf.sin(halved_exp(x * 2)))


@scenario
def custom_gradient_with_variables(tape_type, x):
    return simple(tape_type, x, with_variable)


@scenario
def custom_gradient_in_a_nested_function(tape_type, x):
    with gradients.override({"Sin": gradients.lookup("Sin")}):
        return simple(tape_type, x, tf.function(lambda x: tf.sin(halved_exp(x) + halved_exp(-x))))


@scenario
def custom_gradient_in_a_branch_of_a_nested_function(tape_type, x):
    f = tf.function(lambda x: tf.cond(x[0, 0] > 0, lambda: halved_exp(x * 2), lambda: x))
    return simple(tape_type, x, f)


@scenario
def recompute_grad(tape_type, x):
    return simple(tape_type, x, tf.recompute_grad(lambda x: tf.sin(x @ W)))


@scenario
def stop_gradient(tape_type, x):
    return simple(tape_type, x, lambda x: tf.stop_gradient(x @ W) * tf.reduce_sum(x))


@scenario
def unconnected_as_zero(tape_type, x):
    return simple(tape_type, x, tf.sin, unconnected_gradients="zero")


@scenario
def through_integers(tape_type, x):
    return simple(tape_type, x, lambda x: tf.cast(tf.cast(x, tf.int32), tf.float32))


@scenario
def integer_target(tape_type, x):
    return simple(tape_type, x, tf.argmax)


@scenario
def output_gradients(tape_type, x):
    return simple(tape_type, x, lambda x: [x * x, x @ W], output_gradients=[x, x @ W])


@scenario
def sparse_gradient(tape_type, x):
    grad = simple(tape_type, x, lambda x: tf.gather(W, [0, 2, 0]))[1]
    return grad.indices, grad.values


@scenario
def structures_and_intermediates(tape_type, x):
    with tape_type() as tape:
        hidden = x @ W
        y = hidden**2
    return tape.gradient({"y": y}, {"hidden": hidden, "rest": (W, x, FROZEN)})


@scenario
def only_what_is_watched(tape_type, x):
    with tape_type(watch_accessed_variables=False) as tape:
        tape.watch(FROZEN)
        y = x @ W * FROZEN
    return tape.gradient(y, [W, FROZEN]), len(tape.watched_variables())


@scenario
def watched_too_late(tape_type, x):
    with tape_type() as tape:
        early = tf.reshape(x, [tf.constant(2), 3]) * 3
        tape.watch(x)
        y = early * x
    return tape.gradient(y, x)


@scenario
def ops_outside_the_block(tape_type, x):
    before = W * 2
    with tape_type() as tape:
        y = x @ before + x @ W
    return tape.gradient([y, y * 5], W)


@scenario
def captured_tensor(tape_type, x):
    with tape_type() as tape:
        tape.watch(X)
        y = X * X * x
    return tape.gradient(y, X)


@scenario
def stop_recording(tape_type, x):
    with tape_type() as tape:
        tape.watch(x)
        with tape.stop_recording():
            paused = x * x
        y = paused * x
    return tape.gradient(y, x)


@scenario
def reset(tape_type, x):
    with tape_type() as tape:
        y = x @ W
        tape.reset()
        y += 2 * x @ W
    return tape.gradient(y, W)


@scenario
def persistent(tape_type, x):
    f = tf.function(looped)
    with tape_type(persistent=True) as tape:
        tape.watch(x)
        y = f(x)
        z = branched(y)
    return tape.gradient(y, x), tape.gradient(z, [x, W]), tape.gradient(y, x)


@scenario
def persistent_differentiates_its_own_gradient(tape_type, x):
    with tape_type(persistent=True) as tape:
        tape.watch(x)
        first = tape.gradient(x**3, x)
    return tape.gradient(first, x)


def second_order(outer_type, inner_type, x, f):
    with outer_type() as outer:
        outer.watch(x)
        first = simple(inner_type, x, f)[0]
        penalty = tf.reduce_sum(first**2)
    return outer.gradient(penalty, [x, W])


@scenario
def nested_tapes(tape_type, x):
    return second_order(tape_type, tape_type, x, lambda x: tf.tanh(x @ W))


@scenario
def nested_tapes_over_a_function(tape_type, x):
    with gradients.override({"Tanh": gradients.lookup("Tanh")}):
        return second_order(tape_type, tape_type, x, tf.function(lambda x: tf.tanh(x @ W)))


@scenario
def nested_tapes_over_a_loop(tape_type, x):
    return second_order(tape_type, tape_type, x, looped)


@scenario
def nested_tapes_over_a_branch(tape_type, x):
    return second_order(tape_type, tape_type, x, branched)


@scenario
def inside_a_stock_tape(tape_type, x):
    return second_order(tf.GradientTape, tape_type, x, lambda x: tf.tanh(x @ W))


@scenario
def around_a_stock_tape(tape_type, x):
    return second_order(tape_type, tf.GradientTape, x, lambda x: tf.tanh(x @ W))


@scenario
def jacobian(tape_type, x):
    with tape_type() as tape:
        tape.watch(x)
        y = tf.sin(x @ W)
    return tape.jacobian(y, [x, W, FROZEN])


@scenario
def jacobian_without_vectorizing(tape_type, x):
    with tape_type(persistent=True) as tape:
        tape.watch(x)
        y = tf.sin(x @ W)
    return tape.jacobian(y, [x, W], experimental_use_pfor=False)


@scenario
def batch_jacobian(tape_type, x):
    with tape_type() as tape:
        tape.watch(x)
        y = tf.sin(x @ W)
    return tape.batch_jacobian(y, x)


@scenario
def hessian(tape_type, x):
    with tape_type() as outer:
        first = simple(tape_type, x, lambda x: tf.reduce_sum(tf.tanh(x @ W)))[1]
    return outer.jacobian(first, W)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
@pytest.mark.parametrize("case", SCENARIOS, ids=lambda case: case.__name__)
def test_agrees_with_tensorflows_tape(case, wrap):
    expected = wrap(lambda x: case(tf.GradientTape, x))(X)
    actual = wrap(lambda x: case(gradients.GradientTape, x))(X)
    tf.nest.assert_same_structure(actual, expected)
    for ours, stock in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        assert (ours is None) == (stock is None)
        if stock is not None:
            np.testing.assert_allclose(ours, stock, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_a_tape_that_is_not_persistent_answers_once(wrap):
    def twice(x):
        with gradients.GradientTape() as tape:
            y = x @ W
        return tape.gradient(y, W), tape.gradient(y, W)

    with pytest.raises(RuntimeError, match="persistent"):
        wrap(twice)(X)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_jacobians_use_the_rules_in_force(wrap):
    def run(x):
        with gradients.GradientTape() as tape:
            tape.watch(x)
            y = tf.round(x)
        return tape.jacobian(y, x)

    with gradients.override({"Round": lambda op, grad: [grad]}):
        np.testing.assert_array_equal(wrap(run)(X[0]), np.eye(3))


def test_both_kinds_of_tape_over_one_traced_function_are_refused():
    inner = tf.function(lambda x: tf.tanh(x @ W))
    mixed = tf.function(lambda x: second_order(tf.GradientTape, gradients.GradientTape, x, inner))
    with pytest.raises(RuntimeError, match=r"Use gradients\.GradientTape for both"):
        mixed(X)


def test_a_function_that_uses_our_tape_runs_under_an_eager_tape():
    inner = tf.function(looped)
    step = tf.function(lambda x: simple(gradients.GradientTape, x, inner)[0] * tf.reduce_sum(W))
    actual = simple(tf.GradientTape, X, step)
    expected = simple(
        tf.GradientTape, X, lambda x: simple(tf.GradientTape, x, looped)[0] * tf.reduce_sum(W)
    )
    for ours, stock in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, stock, rtol=1e-5)
