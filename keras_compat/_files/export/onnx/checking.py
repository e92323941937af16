"""Runs a file against the model that it came from, and a quantized file against the exact one."""

from collections.abc import Iterator

import numpy as np
import onnx
import tensorflow as tf

from keras_compat._files.export.endpoint import Endpoint
from keras_compat._files.export.errors import NotConvertibleError
from keras_compat._files.export.onnx import examples, runtime
from keras_compat._files.export.onnx.examples import Batch, is_float
from keras_compat._files.export.onnx.reference import Reference

_BATCHES = 3
_SHARE_OF_SPREAD = 1e-4
_ROUNDINGS = 8
# These work out a small result as a difference from 1, so its error does not shrink with it.
_COARSE_NEAR_ZERO = {"Elu", "Erf", "Exp", "GRU", "Gelu", "LSTM", "Log", "Selu", "Sigmoid"}

_Case = tuple[Batch, Batch]  # inputs, and the model's answers


def require_agreement(
    endpoint: Endpoint, model: onnx.ModelProto, content: bytes, sample: Batch | None
) -> None:
    reference = Reference(endpoint)
    cases = _cases(reference, model.graph, endpoint, sample)
    session = runtime.Session(content)
    is_coarse = any(node.op_type in _COARSE_NEAR_ZERO for node in model.graph.node)
    floor = 2 * reference.precision if is_coarse else 0.0
    for batch, expected in cases:
        nudged: Batch = []
        served = session.run(endpoint.for_graph(batch))
        for index, (right, actual) in enumerate(zip(expected, served, strict=True)):
            others = [answers[index] for _, answers in cases]
            allowed = floor + _allowance(right, others, reference.precision)
            error = _distance(right, actual)
            if allowed < error < np.inf:
                # A deep network magnifies rounding. Rounding it another way shows by how much.
                nudged = nudged or reference.nudged_answers(batch, _ROUNDINGS)
                allowed += _ROUNDINGS * _distance_of_finite(right, nudged[index])
            if error > allowed:
                raise NotConvertibleError(
                    f"The ONNX form of {endpoint.model.name} does not give the model's answers: "
                    f"for inputs of shape {', '.join(str(x.shape) for x in batch)}, its output "
                    f"{model.graph.output[index].name} is off by {error:.3g}."
                )


def _cases(
    reference: Reference, graph: onnx.GraphProto, endpoint: Endpoint, sample: Batch | None
) -> list[_Case]:
    """From the first batches that the model takes."""
    cases: list[_Case] = []
    refusal = None
    for batch in (
        _made_up(graph, endpoint)
        if sample is None
        else examples.variations(sample, endpoint.sample_specs)
    ):
        try:
            cases.append((batch, reference.answers(batch)))
        except (ValueError, tf.errors.OpError) as error:
            if sample is not None and not cases:
                raise ValueError(f"The model does not take the sample: {error}") from error
            refusal = error
        if len(cases) == _BATCHES:
            break
    if not cases:
        raise NotConvertibleError(
            "The model takes none of the inputs that were made up to check its ONNX form. "
            "Give a sample of real ones."
        ) from refusal
    return cases


def _made_up(graph: onnx.GraphProto, endpoint: Endpoint) -> Iterator[Batch]:
    for batch in examples.made_up(graph, endpoint.specs):
        for at, text in endpoint.texts.items():
            batch[at] = text.made_up(len(batch[at]))
        yield batch


def _allowance(right: np.ndarray, others: list[np.ndarray], precision: float) -> float:
    """By its spread, since against its size a nearly constant output could never be wrong."""
    if not is_float(right):
        return 0.0
    spread = _spread(right) or min(filter(None, map(_spread, others)), default=0.0)
    size = _distance(right, np.zeros_like(right))
    return _SHARE_OF_SPREAD * spread + _ROUNDINGS * precision * size


def _spread(answers: np.ndarray) -> float:
    """How far the answer moves from one example of a batch to the next."""
    rows = np.atleast_1d(answers)
    return _distance_of_finite(rows, np.roll(rows, 1, 0))


def _distance(right: np.ndarray, other: np.ndarray) -> float:
    """The largest difference. Infinite for another shape, or a NaN where `right` has a number."""
    if right.shape != other.shape:
        return np.inf
    if is_float(right) and np.any(np.isfinite(right) & ~np.isfinite(other)):
        return np.inf
    return _distance_of_finite(right, other)


def _distance_of_finite(first: np.ndarray, second: np.ndarray) -> float:
    if first.shape != second.shape or not is_float(first):
        return float(not np.array_equal(first, second))
    both = np.isfinite(first) & np.isfinite(second)
    return float(np.abs(first[both].astype(np.float64) - second[both]).max(initial=0))


def movement(exact: bytes, quantized: bytes, batches: list[Batch]) -> float:
    """Root mean square of the change over that of the answers, for the output that moved most."""
    return max(map(_relative_change, _outputs(exact, batches), _outputs(quantized, batches)))


def _outputs(content: bytes, batches: list[Batch]) -> Batch:
    by_batch = map(runtime.Session(content).run, batches)
    return [np.concatenate(parts, None) for parts in zip(*by_batch, strict=True)]


def _relative_change(before: np.ndarray, after: np.ndarray) -> float:
    if before.shape != after.shape:
        return np.inf
    if not is_float(before):
        return float(np.mean(before != after))
    if np.isnan(before).any():
        raise ValueError("The model answers NaN for part of the sample. Give another.")
    finite = np.isfinite(before)
    before, after = before[finite].astype(np.float64), after[finite]
    change = float(np.linalg.norm(after - before)) if np.isfinite(after).all() else np.inf
    return change and change / max(float(np.linalg.norm(before)), np.finfo(float).tiny.item())
