"""Differentiates a sample: by either tape, once or twice, eager, traced or by finite steps."""

import contextlib

import numpy as np
import tensorflow as tf

import gradients
from gradients import _tf, dispatch

OUR_OPS = gradients.registered_ops()

# Bytes of the coarsest real component → how far two exact methods may differ by rounding.
ROUNDING = {8: 1e-10, 4: 1e-4, 2: 4e-2}
# The same → a finite step, and the error that it allows. 16-bit floats are too coarse for one.
STEPS = {8: (1e-6, 1e-6), 4: (2e-3, 5e-3)}


class Problem:
    """A sample's inputs, and a loss of its outputs that has a second derivative."""

    def __init__(self, sample):
        self.sample = sample
        self.inputs = sample.inputs()
        self.moved = [i for i, x in enumerate(self.inputs) if is_continuous(x)]
        outputs = self.outputs(self.tensors())
        random = sample.random("weights")
        self.weights = [_uniform_like(y.numpy(), random) for y in outputs]
        self.direction = [_uniform_like(self.inputs[i], random) for i in self.moved]
        dtypes = [tf.as_dtype(x.dtype) for x in (*self.weights, *self.direction)]
        self.precision = min(dtype.real_dtype.size for dtype in dtypes)

    def tensors(self, inputs=None):
        tensors = [tf.constant(x) for x in inputs or self.inputs]
        return [tf.Variable(tensors[0]), *tensors[1:]] if self.sample.variable else tensors

    def outputs(self, tensors, tape_type=None):
        f = (tape_type is tf.GradientTape and self.sample.stock_f) or self.sample.f
        return tf.nest.flatten(f(*tensors))

    def first(self, tape_type, tensors):
        """The gradient of Σ w · (y + y²/4), whose seed depends on the outputs."""
        sources = [tensors[i] for i in self.moved]
        with tape_type() as tape:
            tape.watch(sources)
            outputs = self.outputs(tensors, tape_type)
        seeds = [w * tf.math.conj(1 + y / 2) for w, y in zip(self.weights, outputs, strict=True)]
        return tape.gradient(outputs, sources, seeds)

    def second(self, tape_type, tensors):
        """The gradient of the first gradient's component along a fixed direction."""
        sources = [tensors[i] for i in self.moved]
        with tape_type() as tape:
            tape.watch(sources)
            grads = [
                g if g is None else tf.convert_to_tensor(g) for g in self.first(tape_type, tensors)
            ]
        pairs = [
            (g, tf.constant(v)) for g, v in zip(grads, self.direction, strict=True) if g is not None
        ]
        return (
            tape.gradient([g for g, _ in pairs], sources, [v for _, v in pairs]) if pairs else grads
        )

    def through_rows(self, tape_type):
        """The gradient when each output's own gradient arrives as an IndexedSlices."""
        tensors = self.tensors()
        sources = [tensors[i] for i in self.moved]
        with tape_type() as tape:
            tape.watch(sources)
            rows = [
                tf.gather(y, [len(y) - 1, 0, 0]) if y.shape.rank and len(y) else y
                for y in self.outputs(tensors, tape_type)
            ]
        return tape.gradient(rows, sources)

    def slopes(self):
        """What `first` should give, by central differences in every element."""
        results = []
        for index in self.moved:
            x = self.inputs[index]
            slopes = np.zeros(x.shape, np.complex128)
            for place in np.ndindex(x.shape):
                for unit in (1, 1j) if np.iscomplexobj(x) else (1,):
                    offset = np.zeros_like(x)
                    offset[place] = unit
                    slopes[place] += unit * self._difference(self._loss, {index: offset})
            results.append(slopes)
        return results

    def curvatures(self):
        """What `second` should give: the Hessian is symmetric, so step along the direction."""

        def gradient(inputs):
            grads = self.arrays(self.first(gradients.GradientTape, self.tensors(inputs)))
            return np.concatenate([g.ravel() for g in grads])

        flat = self._difference(gradient, dict(zip(self.moved, self.direction, strict=True)))
        pieces = np.split(flat, np.cumsum([v.size for v in self.direction])[:-1])
        return [piece.reshape(v.shape) for piece, v in zip(pieces, self.direction, strict=True)]

    def _loss(self, inputs):
        outputs = [y.numpy().astype(np.complex128) for y in self.outputs(self.tensors(inputs))]
        return sum(
            np.vdot(w, y + y * y / 4).real for w, y in zip(self.weights, outputs, strict=True)
        )

    def _difference(self, f, offsets):
        step = STEPS[self.precision][0]

        def at(distance):
            return f(
                [
                    np.asarray(x + distance * offsets[i], x.dtype) if i in offsets else x
                    for i, x in enumerate(self.inputs)
                ]
            )

        return (at(step) - at(-step)) / (2 * step)

    def arrays(self, grads):
        """Dense, wide and with zeros for None, once each gradient is seen to fit its input."""
        arrays = []
        for grad, index in zip(grads, self.moved, strict=True):
            x = self.inputs[index]
            array = np.zeros_like(x) if grad is None else tf.convert_to_tensor(grad).numpy()
            assert (array.shape, array.dtype) == (x.shape, x.dtype), (
                f"input {index} and its gradient differ in shape or dtype"
            )
            arrays.append(np.asarray(array).astype(np.complex128))
        return arrays

    def assert_same(self, grads, expected):
        assert_close(self.arrays(grads), self.arrays(expected), ROUNDING[self.precision])

    def assert_near(self, grads, differences):
        assert_close(self.arrays(grads), differences, STEPS[self.precision][1])

    def traced(self, methods, blur, **options):
        """A tf.function of these methods that knows shapes as `blur` leaves them, and its input."""
        tensors = self.tensors()
        held = (
            [tf.Variable(self.inputs[0], shape=blur(self.inputs[0].shape))]
            if self.sample.variable
            else []
        )
        given = tensors[len(held) :]
        specs = [tf.TensorSpec(blur(t.shape), t.dtype) for t in given]

        def run(*arguments):
            results = [method([*held, *arguments]) for method in methods]
            return tf.nest.map_structure(
                lambda g: g if g is None else tf.convert_to_tensor(g), results
            )

        return tf.function(run, input_signature=specs, autograph=False, **options), given


def assert_close(arrays, expected, tolerance):
    for array, wanted in zip(arrays, expected, strict=True):
        np.testing.assert_allclose(array, wanted, rtol=tolerance, atol=tolerance, equal_nan=False)


def is_continuous(x):
    dtype = tf.as_dtype(x.dtype)
    return dtype.is_floating or dtype.is_complex


def _uniform_like(x, random):
    values = random.uniform(0.5, 1.5, x.shape) * random.choice([-1, 1], x.shape)
    if np.iscomplexobj(x):
        values = values + 1j * random.uniform(0.5, 1.5, x.shape)
    return np.asarray(values).astype(x.dtype)


@contextlib.contextmanager
def without_tensorflows_rules():
    """Make TensorFlow's rule raise, for every op that has one of ours."""
    table = _tf.ops._gradient_registry._registry
    before = {op_type: table[op_type] for op_type in OUR_OPS if op_type in table}
    table.update({op_type: {**entry, "type": _refuse} for op_type, entry in before.items()})
    try:
        yield
    finally:
        table.update(before)


def _refuse(op, *grads):
    raise AssertionError(f"TensorFlow's rule for {op.type} ran")


@contextlib.contextmanager
def rules_run():
    """Collects (op, whose rule) for each step of the backward passes inside the block."""
    steps = set()

    def listen(op, entry):
        steps.add((op.type, entry.source))
        return entry

    token = dispatch.listener.set(listen)
    try:
        yield steps
    finally:
        dispatch.listener.reset(token)
