"""Every built-in rule, on every sample in the table. Ours run with TensorFlow's disabled."""

import contextlib
import dataclasses
from functools import partial

import numpy as np
import pytest
import tensorflow as tf

import gradients
from gradients import registry
from tests.gradient_tests.samples import SAMPLES
from tests.gradient_tests.samples.harness import (
    OUR_OPS,
    STEPS,
    Problem,
    rules_run,
    without_tensorflows_rules,
)

OURS, STOCK = gradients.GradientTape, tf.GradientTape
BY_NAME = {sample.name: sample for sample in SAMPLES}
FIRST_OF_EACH_OP = set({sample.ops[0]: sample.name for sample in reversed(SAMPLES)}.values())
# How a wrong or missing rule of TensorFlow's shows itself.
FAILURES = (
    AssertionError,
    LookupError,
    NotImplementedError,
    TypeError,
    ValueError,
    tf.errors.OpError,
)


def each(samples, always=False):
    cases = [
        pytest.param(s, id=s.name, marks=[pytest.mark.slow] if s.slow and not always else [])
        for s in samples
    ]
    return pytest.mark.parametrize("sample", cases)


@contextlib.contextmanager
def standing_alone(sample):
    with without_tensorflows_rules(), rules_run() as steps:
        yield
    assert {(op, "ours") for op in sample.ops} <= steps, "the sample never ran its rule"


def unless(reason):
    """Where a sample says that TensorFlow is wrong, it must indeed disagree with us."""
    return pytest.raises(FAILURES) if reason else contextlib.nullcontext()


def assert_no_less_connected(grads, stock):
    assert all(
        ours is not None or theirs is None for ours, theirs in zip(grads, stock, strict=True)
    )


def check_against_tensorflow(problem):
    with standing_alone(problem.sample):
        grads = problem.first(OURS, problem.tensors())
    with unless(problem.sample.differs):
        stock = problem.first(STOCK, problem.tensors())
        problem.assert_same(grads, stock)
        assert_no_less_connected(grads, stock)


def check_against_finite_differences(problem):
    with standing_alone(problem.sample):
        grads = problem.first(OURS, problem.tensors())
    problem.assert_near(grads, problem.slopes())


def takes_steps(problem):
    return problem.precision in STEPS and not problem.sample.kink


@each(SAMPLES, always=True)
def test_gradient(sample):
    problem = Problem(sample)
    check_against_tensorflow(problem)
    if takes_steps(problem):
        check_against_finite_differences(problem)


@each(SAMPLES)
def test_second_derivative(sample):
    problem = Problem(sample)
    if not sample.twice:
        with pytest.raises(FAILURES):
            problem.second(STOCK, problem.tensors())
        return
    with standing_alone(sample):
        grads = problem.second(OURS, problem.tensors())
    if takes_steps(problem) and not sample.second_kink:
        problem.assert_near(grads, problem.curvatures())
    if not sample.differs:
        with unless(sample.second_differs):
            stock = problem.second(STOCK, problem.tensors())
            problem.assert_same(grads, stock)
            assert_no_less_connected(grads, stock)


@each(SAMPLES)
def test_sparse_gradient_comes_in(sample):
    problem = Problem(sample)
    with standing_alone(sample):
        grads = problem.through_rows(OURS)
    with gradients.override({"GatherV2": dense_gather}):
        problem.assert_same(grads, problem.through_rows(OURS))
    if not sample.differs:
        stock = grads
        with contextlib.suppress(TypeError):  # a few of TensorFlow's rules refuse an IndexedSlices
            stock = problem.through_rows(STOCK)
        for ours, theirs in zip(grads, stock, strict=True):
            assert isinstance(ours, tf.IndexedSlices) or not isinstance(theirs, tf.IndexedSlices)


def dense_gather(op, grad, sparse_gather=gradients.lookup("GatherV2")):  # noqa: B008
    return [tf.convert_to_tensor(sparse_gather(op, grad)[0]), None, None]


def check_traced(sample, blur, twice=False):
    problem = Problem(sample)
    methods = [partial(problem.first, OURS), partial(problem.second, OURS)][: 1 + twice]
    function, arguments = problem.traced(methods, blur)
    with standing_alone(sample):
        results = function(*arguments)
    for method, grads in zip(methods, results, strict=True):
        problem.assert_same(grads, method(problem.tensors()))


@each(SAMPLES)
def test_traced_with_unknown_dimensions(sample):
    """Tracing a second derivative is slow, so one sample for each op does that."""
    check_traced(
        sample,
        lambda shape: [None] * len(shape),
        twice=sample.twice and sample.name in FIRST_OF_EACH_OP,
    )


@each(
    [sample for sample in SAMPLES if not sample.slow and any(x.ndim > 1 for x in sample.inputs())]
)
def test_traced_with_unknown_batch(sample):
    check_traced(sample, lambda shape: [None, *shape[1:]][: len(shape)])


@each([sample for sample in SAMPLES if sample.any_rank])
def test_traced_with_unknown_rank(sample):
    check_traced(sample, lambda shape: tf.TensorShape(None))


@each([sample for sample in SAMPLES if sample.xla or not sample.differs])
def test_xla_accepts_it_wherever_it_accepts_tensorflows(sample):
    problem = Problem(sample)
    method = partial(problem.first, OURS if sample.xla else STOCK)
    function, arguments = problem.traced([method], list, jit_compile=True)
    with standing_alone(sample) if sample.xla else pytest.raises(FAILURES):
        function.experimental_get_compiler_ir(*arguments)(stage="hlo")


def made_complex(sample):
    random = sample.random("imaginary parts")
    inputs = [
        x + 0.3j * random.normal(size=x.shape) if x.dtype == np.float64 else x
        for x in sample.inputs()
    ]
    return dataclasses.replace(sample, makers=tuple(inputs))


@each(
    [
        sample
        for sample in SAMPLES
        if sample.complex_too
        and registry.resolve(sample.ops[0]).handles_complex
        and any(x.dtype == np.float64 for x in sample.inputs())
    ]
)
def test_complex_input(sample):
    check_against_finite_differences(Problem(made_complex(sample)))


@pytest.mark.parametrize(
    "name", ["Exp", "Log", "Sqrt", "Square", "Sin", "Tanh", "Sigmoid", "Pow", "Prod-all-axes"]
)
def test_complex_input_goes_to_tensorflow_where_a_rule_is_real(name):
    problem = Problem(made_complex(BY_NAME[name]))
    with rules_run() as steps:
        grads = problem.first(OURS, problem.tensors())
    assert (problem.sample.ops[0], "tensorflow") in steps
    problem.assert_near(grads, problem.slopes())


def test_every_rule_has_a_sample():
    tested_by_quantile = {"StatelessRandomGammaV3"}  # in test_beyond_tensorflow.py
    assert {op for sample in SAMPLES for op in sample.ops} == OUR_OPS - tested_by_quantile
    assert len(BY_NAME) == len(SAMPLES)


@pytest.mark.parametrize("check", [check_against_tensorflow, check_against_finite_differences])
@pytest.mark.parametrize(
    ("name", "wrong_rule", "complaint"),
    [
        ("Sub-equal-shapes", lambda op, grad: [grad, grad], "Not equal to tolerance"),
        ("AddV2", lambda op, grad: [grad, grad], "differ in shape"),
    ],
    ids=["flipped sign", "missing un-broadcast"],
)
def test_the_suite_catches_a_wrong_rule(own_table, check, name, wrong_rule, complaint):
    problem = Problem(BY_NAME[name])
    check(problem)
    registry._table[problem.sample.ops[0]] = registry.Entry(wrong_rule, "ours")
    with pytest.raises(AssertionError, match=complaint):
        check(problem)


def test_tensorflows_rules_really_are_disabled():
    problem = Problem(BY_NAME["Exp"])
    with without_tensorflows_rules(), pytest.raises(AssertionError, match="rule for Exp ran"):
        problem.first(STOCK, problem.tensors())
