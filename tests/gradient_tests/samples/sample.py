"""One row of the sample table, and the makers of its inputs."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

NO_RULE = "TensorFlow has no gradient for it."


@dataclass(frozen=True)
class Sample:
    """A function that puts `ops` on the backward path, and the inputs to try it at.

    Float and complex inputs are differentiated. Others are passed as tensors too, so that a
    trace does not know their values.
    """

    ops: tuple[str, ...]
    case: str
    f: Callable
    makers: tuple
    # Why our gradient, or only our second derivative, is not TensorFlow's. Tests confirm it.
    differs: str = ""
    second_differs: str = ""
    stock_f: Callable | None = None  # an equal function for TensorFlow, if it may refuse `f`
    # Why finite differences say nothing here, or nothing about the second derivative.
    kink: str = ""
    second_kink: str = ""
    twice: bool = True  # False only where TensorFlow has no second derivative either
    any_rank: bool = True  # False where the function cannot be traced without ranks
    xla: bool = True  # False only where TensorFlow's gradient does not compile either
    complex_too: bool = True  # False where the function takes no complex input
    variable: bool = False  # the first input is held in a tf.Variable
    slow: bool = False  # the default suite only takes its first derivative, eagerly

    @property
    def name(self):
        return "-".join((self.ops[0], *self.case.split()))

    def random(self, purpose):
        """Seeded by name, so that adding a sample changes no other."""
        return np.random.default_rng(zlib.crc32(f"{self.name} {purpose}".encode()))

    def inputs(self):
        random = self.random("inputs")
        return [np.asarray(m(random) if callable(m) else m) for m in self.makers]


def sample(ops, f, *makers, case="", **notes):
    return Sample(tuple(ops.split()), case, f, makers, **notes)


def normal(*shape, dtype=np.float64):
    return lambda random: np.asarray(random.normal(size=shape)).astype(dtype)


def normal32(*shape):
    return normal(*shape, dtype=np.float32)


def between(low, high, *shape, dtype=np.float64):
    return lambda random: np.asarray(random.uniform(low, high, shape)).astype(dtype)


def positive(*shape, dtype=np.float64):
    return between(0.5, 2, *shape, dtype=dtype)


def complex_normal(*shape):
    return lambda random: random.normal(size=shape) + 1j * random.normal(size=shape)


def distinct32(*shape):
    """Values so far apart that a float32 step cannot change which is largest."""
    size = int(np.prod(shape))
    return lambda random: (random.permutation(size) / size).reshape(shape).astype(np.float32)


def invertible(*shape):
    return lambda random: 0.3 * random.normal(size=shape) + 2 * np.eye(shape[-1])


def ints(values):
    return np.array(values, np.int32)


def sized(f, *shapes):
    """For a function that TensorFlow cannot trace, even forward, without these sizes."""
    return lambda *inputs: f(*map(tf.ensure_shape, inputs, shapes))
