"""Compares the registry's gradients with finite differences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from gradients._tf import Tensor
from gradients.tape import GradientTape

# Bytes of a real component → the step and the tolerance that its rounding allows.
_PRECISION = {8: (1e-6, 1e-6), 4: (1e-3, 5e-3)}


def check(
    f: Callable[..., Any],
    *inputs: Any,
    step: float | None = None,
    tolerance: float | None = None,
    max_elements: int = 1000,
) -> None:
    """Raise AssertionError, naming the worst element, unless `f`'s gradient matches its slope.

    The outputs are weighted by fixed random numbers and summed. Each float or complex input is
    moved one element at a time, at `max_elements` places at most. Other inputs are held still.
    An error counts relative to the slope, or absolutely where the slope is under 1.
    """
    tensors = [tf.convert_to_tensor(value) for value in inputs]
    moved = [index for index, tensor in enumerate(tensors) if _is_continuous(tensor)]
    with GradientTape() as tape:
        tape.watch([tensors[index] for index in moved])
        outputs = _outputs(f, tensors)
    if not moved or not outputs:
        raise ValueError("Nothing to check: f needs a float or complex input and output.")
    size = min(t.dtype.real_dtype.size for t in (*outputs, *(tensors[i] for i in moved)))
    if size not in _PRECISION:
        raise ValueError("16-bit floats are too coarse for finite differences. Use float64.")
    step = step or _PRECISION[size][0]
    tolerance = tolerance or _PRECISION[size][1]

    random = np.random.default_rng(0)
    weights = [_weights(output, random) for output in outputs]
    grads = tape.gradient(
        outputs,
        [tensors[index] for index in moved],
        [tf.constant(weight) for weight in weights],
        tf.UnconnectedGradients.ZERO,
    )
    failures = []
    for index, grad in zip(moved, grads, strict=True):
        computed = np.asarray(tf.convert_to_tensor(grad))
        if computed.shape != tuple(tensors[index].shape):
            raise AssertionError(
                f"The gradient of input {index} has shape {computed.shape}. "
                f"Expected {tensors[index].shape}."
            )
        for flat in random.permutation(computed.size)[:max_elements]:
            place = tuple(int(i) for i in np.unravel_index(flat, computed.shape))
            slope = _slope(f, tensors, weights, index, place, step)
            error = abs(computed[place] - slope) / max(1.0, abs(slope))
            if not error <= tolerance:
                failures.append((np.nan_to_num(error, nan=np.inf), index, place, computed, slope))
    if failures:
        error, index, place, computed, slope = max(failures, key=lambda failure: failure[0])
        raise AssertionError(
            f"The gradient differs from finite differences at {len(failures)} element(s). "
            f"The worst is input {index} at {list(place)}: the rules give {computed[place]:.8g}, "
            f"finite differences {slope:.8g} (error {error:.3g}, tolerance {tolerance:.3g})."
        )


def _is_continuous(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


def _outputs(f: Callable[..., Any], tensors: Sequence[Tensor]) -> list[Tensor]:
    outputs = [tf.convert_to_tensor(y) for y in tf.nest.flatten(f(*tensors)) if y is not None]
    return [output for output in outputs if _is_continuous(output)]


def _weights(output: Tensor, random: np.random.Generator) -> NDArray[Any]:
    """Unequal, so that errors cannot cancel; a lone real output keeps its own gradient."""
    shape = tuple(output.shape)
    weights: Any = random.uniform(0.5, 1.5, shape) if np.prod(shape) > 1 else np.ones(shape)
    if output.dtype.is_complex:
        weights = weights + 1j * random.uniform(0.5, 1.5, shape)
    return np.asarray(weights, output.dtype.as_numpy_dtype)


def _slope(
    f: Callable[..., Any],
    tensors: Sequence[Tensor],
    weights: Sequence[NDArray[Any]],
    index: int,
    place: tuple[int, ...],
    step: float,
) -> complex:
    """A central difference; for a complex input, along both axes, as TensorFlow defines it."""
    start = np.asarray(tensors[index])

    def at(offset: complex) -> tuple[complex, list[NDArray[Any]]]:
        moved = start.copy()
        moved[place] += offset
        outputs = _outputs(f, [*tensors[:index], tf.constant(moved), *tensors[index + 1 :]])
        return moved[place].item(), [np.asarray(y, np.complex128) for y in outputs]

    slope: complex = 0
    for direction in (1, 1j) if np.iscomplexobj(start) else (1,):
        offset = direction * step * max(1.0, float(abs(start[place])))
        (high, above), (low, below) = at(offset), at(-offset)
        rise = sum(np.vdot(w, a - b).real for w, a, b in zip(weights, above, below, strict=True))
        slope += direction * float(rise) / abs(high - low)
    return slope
