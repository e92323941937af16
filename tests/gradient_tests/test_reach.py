"""A user's rule is in force wherever its op runs, and nowhere outside its scope."""

import asyncio
import threading

import numpy as np
import pytest
import tensorflow as tf

import gradients

X = tf.constant([0.5, -1.0, 2.0])
SCALE = tf.Variable(1.0)


def tripled_tanh(op, grad):
    return [3 * grad * (1 - op.outputs[0] ** 2)]


def from_the_input(op, grad):
    """Reads a value that TensorFlow's own rule does not keep."""
    return [3 * grad / tf.cosh(op.inputs[0]) ** 2]


def loop(x):
    def body(i, total):
        return i + 1, total + tf.tanh(x * tf.cast(i, x.dtype)) * SCALE

    return tf.while_loop(lambda i, _: i < 3, body, [tf.constant(1), tf.zeros_like(x)])[1]


def cond(x):
    return tf.cond(tf.reduce_sum(x) > 0, lambda: tf.tanh(x * SCALE), lambda: -x)


def switch_case(x):
    branches = [lambda: -x, lambda: tf.tanh(x) * SCALE, lambda: x * x]
    return tf.switch_case(tf.cast(tf.reduce_sum(x), tf.int32), branches)


def cond_in_loop(x):
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y + cond(x)), [0, x * 0])[1]


def slow_path(x):
    # Tensors inside a list send an op down TensorFlow's slow path.
    return tf.raw_ops.Tanh(x=[x[0], x[1], x[2]])


def nested(f, **options):
    """A tf.function that has been traced, and differentiated by TensorFlow, beforehand."""
    inner = tf.function(f, **options)
    gradient(tf.GradientTape, inner)
    tf.function(lambda x: gradient(tf.GradientTape, inner, x))(X)
    return inner


def function_in_loop():
    inner = nested(tf.tanh)
    return lambda x: tf.while_loop(
        lambda i, _: i < 2, lambda i, y: (i + 1, y + inner(x)), [0, x * 0]
    )[1]


def twice_nested():
    inner = nested(cond)
    return nested(lambda x: inner(x) * 2)


PLACES = {
    "plain": lambda: tf.tanh,
    "slow path": lambda: slow_path,
    "while_loop": lambda: loop,
    "cond": lambda: cond,
    "switch_case": lambda: switch_case,
    "cond in a loop": lambda: cond_in_loop,
    "nested function": lambda: nested(lambda x: tf.tanh(x * SCALE)),
    "loop in a nested function": lambda: nested(loop),
    "twice nested": twice_nested,
    "function in a loop": function_in_loop,
    "nested XLA function": lambda: nested(lambda x: tf.tanh(x * SCALE), jit_compile=True),
}


def gradient(tape_type, f, x=X):
    with tape_type() as tape:
        tape.watch(x)
        y = f(x)
    return tape.gradient(y, x)


def runner(mode, tape_type, f):
    def run(x):
        return gradient(tape_type, f, x)

    return tf.function(run) if mode == "traced" else run


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


@pytest.mark.parametrize("mode", ["eager", "traced"])
@pytest.mark.parametrize("place", PLACES)
def test_an_override_reaches_every_place_and_ends_with_its_scope(place, mode):
    f = PLACES[place]()
    stock = runner(mode, tf.GradientTape, f)
    ours = runner(mode, gradients.GradientTape, f)
    plain = gradient(tf.GradientTape, f)
    close(ours(X), plain)
    with gradients.override({"Tanh": from_the_input}):
        close(ours(X), 3 * plain)
        close(stock(X), plain)
        elsewhere = []
        thread = threading.Thread(target=lambda: elsewhere.append(ours(X)))
        thread.start()
        thread.join()
        close(elsewhere[0], plain)
    close(ours(X), plain)
    close(runner(mode, tf.GradientTape, f)(X), plain)


@pytest.mark.parametrize("mode", ["eager", "traced"])
@pytest.mark.parametrize("place", PLACES)
def test_a_registered_rule_reaches_every_place(place, mode, own_table):
    f = PLACES[place]()
    ours = runner(mode, gradients.GradientTape, f)
    plain = ours(X)
    gradients.register("Tanh", replace=True)(tripled_tanh)
    close(ours(X), 3 * plain)
    close(runner(mode, tf.GradientTape, f)(X), plain)


@pytest.mark.parametrize("mode", ["eager", "traced"])
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["inline", "nested"])
def test_an_override_around_part_of_the_forward_pass_governs_that_part(mode, wrap):
    def f(x):
        with gradients.override({"Tanh": tripled_tanh}):
            inside = loop(x)
        return inside + loop(x)

    close(runner(mode, gradients.GradientTape, wrap(f))(X), 4 * gradient(tf.GradientTape, loop))


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_an_override_around_the_backward_pass_alone_applies(wrap):
    def run(x):
        with gradients.GradientTape() as tape:
            tape.watch(x)
            y = tf.tanh(x)
        with gradients.override({"Tanh": tripled_tanh}):
            return tape.gradient(y, x)

    close(wrap(run)(X), 3 * gradient(tf.GradientTape, tf.tanh))


def test_a_rule_that_comes_too_late_for_a_recorded_function_is_warned_about():
    @tf.function
    def squash(x):
        return tf.tanh(x)

    with gradients.GradientTape() as tape:
        tape.watch(X)
        y = squash(X)
    with gradients.override({"Tanh": tripled_tanh}), pytest.warns(match="Tanh.*squash"):
        tape.gradient(y, X)


def test_overrides_nest_and_the_inner_one_wins():
    plain = gradient(tf.GradientTape, tf.tanh)
    with gradients.override({"Tanh": tripled_tanh, "Neg": lambda op, grad: [grad]}):
        with gradients.override({"Tanh": lambda op, grad: [grad]}):
            close(gradient(gradients.GradientTape, lambda x: -tf.tanh(x)), [1, 1, 1])
        close(gradient(gradients.GradientTape, lambda x: -tf.tanh(x)), 3 * plain)


def test_an_override_belongs_to_its_asyncio_task():
    async def task(rules):
        with gradients.override(rules):
            await asyncio.sleep(0)
            return gradient(gradients.GradientTape, tf.tanh)

    async def both():
        return await asyncio.gather(task({"Tanh": tripled_tanh}), task({}))

    tripled, plain = asyncio.run(both())
    close(tripled, 3 * plain)


@pytest.mark.parametrize("place", ["plain", "slow path", "nested function"])
@pytest.mark.parametrize("ours_outside", [True, False])
def test_a_stock_tape_open_beside_ours_keeps_tensorflows_rules(place, ours_outside):
    f = PLACES[place]()
    ours, stock = gradients.GradientTape(), tf.GradientTape()
    outer, inner = (ours, stock) if ours_outside else (stock, ours)
    with gradients.override({"Tanh": tripled_tanh}):
        with outer, inner:
            outer.watch(X)
            inner.watch(X)
            y = f(X)
        close(ours.gradient(y, X), 3 * gradient(tf.GradientTape, f))
        close(stock.gradient(y, X), gradient(tf.GradientTape, f))


def test_a_function_that_calls_a_differentiating_function_follows_the_rules_too():
    inner = runner("traced", gradients.GradientTape, tf.tanh)
    plain = inner(X)
    outer = tf.function(lambda x: inner(x) + 0)
    close(outer(X), plain)
    with gradients.override({"Tanh": tripled_tanh}):
        close(outer(X), 3 * plain)
    with gradients.override({"Tanh": tripled_tanh}):
        outer(X)
    assert outer.experimental_get_tracing_count() == 2


def test_a_function_under_an_eager_tape_runs_its_side_effects_once():
    calls = tf.Variable(0.0)

    @tf.function
    def noisy(x):
        calls.assign_add(1.0)
        return tf.tanh(x + tf.random.normal([3]))

    with gradients.override({"Tanh": from_the_input}), gradients.GradientTape() as tape:
        tape.watch(X)
        y = noisy(X)
    np.testing.assert_allclose(tape.gradient(y, X), 3 * (1 - y**2), atol=1e-5)
    assert calls.numpy() == 1


def test_a_thread_that_finishes_recording_leaves_anothers_tape_whole():
    with (
        gradients.override({"Pack": lambda op, grad: [None] * 3}),
        gradients.GradientTape() as tape,
    ):
        thread = threading.Thread(target=gradient, args=(gradients.GradientTape, tf.tanh))
        thread.start()
        thread.join()
        tape.watch(X)
        y = slow_path(X)
    assert tape.gradient(y, X) is None


def test_an_override_applies_under_xla():
    compiled = tf.function(lambda x: gradient(gradients.GradientTape, cond, x), jit_compile=True)
    with gradients.override({"Tanh": tripled_tanh}):
        close(compiled(X), 3 * gradient(tf.GradientTape, cond))


@pytest.mark.parametrize("mode", ["eager", "traced"])
@pytest.mark.parametrize("read", [tf.square, lambda v: v * v], ids=["by the op", "converted"])
def test_a_rule_for_reading_a_variable_applies(mode, read):
    def run():
        with gradients.GradientTape() as tape:
            y = read(SCALE)
        return tape.gradient(y, SCALE)

    with gradients.override({"ReadVariableOp": lambda op, grad: [5 * grad]}):
        close((tf.function(run) if mode == "traced" else run)(), 10.0)


@pytest.mark.parametrize("mode", ["eager", "traced"])
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["inline", "nested"])
def test_tensorflows_own_custom_gradients_step_aside_for_a_rule(mode, wrap):
    x = tf.cast(X, tf.float64)
    tanh = runner(mode, gradients.GradientTape, wrap(lambda x: tf.tanh(x)))
    silu = runner(mode, gradients.GradientTape, wrap(lambda x: tf.nn.silu(x)))
    plain = gradient(tf.GradientTape, tf.tanh, x)
    close(tanh(x), plain)
    with gradients.override({"Tanh": tripled_tanh, "Sigmoid": lambda op, grad: [0 * grad]}):
        close(tanh(x), 3 * plain)
        close(silu(x), tf.sigmoid(x))
