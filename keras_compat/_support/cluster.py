"""What the worker processes of a MultiWorkerMirroredStrategy tell each other.

Except for `is_chief` and `has_peers`, every worker must make the same calls in the same order.
With one process, each of them does nothing.
"""

import contextlib
import functools
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from gradients import _tf
from keras_compat import _keras
from keras_compat._keras import Model

SAME_DATA = "Each must be given the same data and arguments, and takes its own part of each batch."
_FAILED = "A worker failed with"


class Disagreement(ValueError):
    """Every worker raises it at the same point, so the cluster stays usable."""


def has_peers(model: Model) -> bool:
    resolver = getattr(_keras.strategy_of(model), "cluster_resolver", None)
    jobs = resolver.cluster_spec().as_dict() if resolver else {}
    return len(jobs.get("chief", ())) + len(jobs.get("worker", ())) > 1


def is_chief(model: Model) -> bool:
    """Whether this process writes the model's files."""
    return not has_peers(model) or bool(_keras.strategy_of(model).extended.should_checkpoint)


def anyone(model: Model, wish: bool) -> bool:
    return any(_roll_call(model, int(wish))) if has_peers(model) else wish


def agrees(model: Model, fact: bytes) -> bool:
    return not has_peers(model) or len(set(_roll_call(model, zlib.crc32(fact)))) == 1


def require_same(model: Model, what: str, value: object, advice: str) -> None:
    if not agrees(model, repr(value).encode()):
        raise Disagreement(f"The workers differ in {what}. This one has {value}. {advice}")


def require_same_batch(model: Model, shapes: list[tuple[int, ...]]) -> None:
    """Workers that ran different steps would wait for each other for ever. No shapes: the end."""
    require_same(model, "the shapes of a batch", shapes or "no more batches", SAME_DATA)


def from_chief(model: Model, arrays: Sequence[Any]) -> list[Any]:
    """The chief's small arrays, whose number and shapes the others need not know."""
    if not has_peers(model):
        return list(arrays)
    packed = io.BytesIO()
    np.savez(packed, *arrays)
    content = np.frombuffer(packed.getvalue(), "uint8")
    size = sum(_roll_call(model, content.size if is_chief(model) else 0))
    content = _chiefs(model, tf.constant(np.resize(content, size))).numpy()
    with np.load(io.BytesIO(content.tobytes())) as unpacked:
        return list(unpacked.values())


def copy_chiefs_state(model: Model) -> None:
    """The chief alone may have read a file: the others need not share its disk."""
    if not has_peers(model):
        return
    variables = [*model.variables, *(model.optimizer.variables if model.optimizer else [])]
    shapes = [tuple(variable.shape) for variable in variables]
    require_same(model, "their weights", shapes, "Each must build and compile the same model.")
    for variable in variables:
        variable.assign(_chiefs(model, tf.convert_to_tensor(variable.value)))


@contextlib.contextmanager
def failing_together(model: Model) -> Iterator[None]:
    """Names the loss of a worker, and keeps the others from waiting for one that has raised."""
    try:
        yield
    except BaseException as error:
        if not has_peers(model) or isinstance(error, Disagreement | ConnectionAbortedError):
            raise
        if _comes_from_a_peer(error):
            reported = re.search(f"{_FAILED} .*", str(error))
            raise ConnectionAbortedError(
                f"{reported[0] if reported else 'A worker has stopped, or cannot be reached.'} "
                "Start every worker again. With BackupAndRestore, the fit resumes from its backup."
            ) from error
        with contextlib.suppress(tf.errors.OpError):  # the cluster may have failed already
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            _tf.fail_cluster(f"{_FAILED} {type(error).__name__}: {cause}.")
        raise


def _comes_from_a_peer(error: BaseException) -> bool:
    if not isinstance(error, tf.errors.OpError):
        return False
    signs = ("Collective ops is aborted", "/job:", "Coordination", _FAILED)
    is_lost = isinstance(error, tf.errors.UnavailableError | tf.errors.AbortedError)
    return is_lost or any(sign in error.message for sign in signs)


def _chiefs(model: Model, value: Any) -> Any:
    """A sum to which the others add zeros, in a type that collective ops take."""
    strategy = _keras.strategy_of(model)
    wide = tf.cast(value, tf.float32 if value.dtype.is_floating else tf.int64)
    wide = value if value.dtype == tf.float64 else wide
    parts = strategy.experimental_distribute_values_from_function(
        lambda replica: tf.zeros_like(wide) if replica.replica_id_in_sync_group else wide
    )
    return tf.cast(strategy.reduce("SUM", parts, axis=None), value.dtype)


def _roll_call(model: Model, answer: int) -> list[int]:
    """Each worker's answer."""
    strategy = _keras.strategy_of(model)
    answers = _gatherer(strategy)(tf.constant([answer], tf.int64)).numpy().tolist()
    return list(answers[:: len(strategy.extended.worker_devices)])


@functools.cache
def _gatherer(strategy: Any) -> Callable[[Any], Any]:
    def gather(answer: Any) -> Any:
        replica = tf.distribute.get_replica_context()
        place = tf.one_hot(replica.replica_id_in_sync_group, replica.num_replicas_in_sync)
        return replica.all_reduce("SUM", tf.cast(place, tf.int64) * answer)

    def run(answer: Any) -> Any:
        return strategy.experimental_local_results(strategy.run(gather, (answer,)))[0]

    traced: Callable[[Any], Any] = tf.function(run, autograph=False)
    return traced
