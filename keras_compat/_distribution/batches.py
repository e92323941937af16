"""Divides a global batch among the replicas, so that together they take one process's step.

Keras averages the replicas' gradients, which is right only when they have equally many rows, and
it clips each replica's gradient before the sum.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Model

_gradient_weight: contextvars.ContextVar[Tensor] = contextvars.ContextVar("gradient_weight")


class Part(NamedTuple):
    """A replica's examples. One that has none gets a stand-in, since many layers need a row."""

    examples: Any
    rows: Tensor


def divide(strategy: Any, batch: Any) -> Any:
    total = _row_count(batch)

    def part(replica: Any) -> Part:
        index, replicas = replica.replica_id_in_sync_group, replica.num_replicas_in_sync
        start, stop = total * index // replicas, total * (index + 1) // replicas
        end = max(stop, start + 1) if isinstance(total, int) else tf.maximum(stop, start + 1)
        examples = keras.tree.map_structure(lambda leaf: _slice(leaf, start, end), batch)
        return Part(examples, tf.convert_to_tensor(stop - start))

    return strategy.experimental_distribute_values_from_function(part)


def train_or_test(model: Model, step: Callable[[Any], Any], batch: Any, is_divided: bool) -> Any:
    """Runs `train_step` or `test_step` on every replica, and returns the logs of them all."""
    strategy = _keras.strategy_of(model)

    def on_replica(given: Any, total: Tensor | None) -> Any:
        replica = tf.distribute.get_replica_context()
        part = Part(given, _row_count(given)) if total is None else given
        rows = tf.cast(part.rows, tf.float64)
        share = rows / (replica.all_reduce("SUM", rows) if total is None else total)
        # Keras has divided a mean loss by the number of replicas, and left a sum as it is.
        weight = tf.sign(share) if _sums_its_loss(model) else share * replica.num_replicas_in_sync
        _gradient_weight.set(weight)
        before = [tf.identity(variable.value) for variable in model.metrics_variables]
        logs = step(part.examples)
        for variable, earlier in zip(model.metrics_variables, before, strict=False):
            variable.assign(tf.where(rows > 0, variable.value, earlier))
        if step == model.train_step:
            _average_moving_statistics(model, share)
        return keras.tree.map_structure(lambda value: _weighted(value, share), logs)

    with _summing_gradients_first(model):
        if is_divided:
            logs = strategy.run(on_replica, (batch, None))
        else:
            total = tf.cast(_row_count(batch), tf.float64)
            logs = strategy.run(on_replica, (divide(strategy, batch), total))
    metrics = model.get_metrics_result()
    if isinstance(logs, dict) and logs.keys() == metrics.keys():
        return metrics
    return keras.tree.map_structure(lambda value: strategy.reduce("SUM", value, None), logs)


def predict(model: Model, batch: Any) -> Any:
    """Every worker receives the predictions for the whole batch, in order."""
    strategy = _keras.strategy_of(model)

    def on_replica(part: Part) -> Any:
        outputs = model.predict_step(part.examples)
        return keras.tree.map_structure(lambda output: output[: part.rows], outputs)

    outputs = strategy.run(on_replica, (divide(strategy, batch),))
    return keras.tree.map_structure(lambda output: strategy.gather(output, axis=0), outputs)


def optimizers_of(model: Model) -> list[Any]:
    """A model with its own `train_step` may have several."""
    return list(
        {id(it): it for it in vars(model).values() if isinstance(it, keras.Optimizer)}.values()
    )


@contextlib.contextmanager
def _summing_gradients_first(model: Model) -> Iterator[None]:
    replaced: list[tuple[Any, str, Any]] = []
    for optimizer in optimizers_of(model):
        replaced.append((optimizer, "apply", functools.partial(_sum_and_apply, optimizer.apply)))
        inner = getattr(optimizer, "inner_optimizer", optimizer)
        replaced.append((inner, _keras.SUMS_OVER_REPLICAS, list))
    with contextlib.ExitStack() as stack:
        for owner, name, method in replaced:
            if name in vars(owner):
                stack.callback(vars(owner).__setitem__, name, vars(owner)[name])
            else:
                stack.callback(vars(owner).pop, name)
            vars(owner)[name] = method
        yield


def _sum_and_apply(apply: Callable[..., Any], grads: Any, trainable_variables: Any = None) -> Any:
    weight = _gradient_weight.get()
    present = [_weighted(grad, weight) for grad in grads if grad is not None]
    sums = iter(tf.distribute.get_replica_context().all_reduce("SUM", present))
    return apply([None if grad is None else next(sums) for grad in grads], trainable_variables)


def _average_moving_statistics(model: Model, share: Tensor) -> None:
    """Keras lets each replica's drift apart, so that a row's prediction depends on its place."""
    variables = [
        variable
        for layer in _keras.all_layers(model)
        if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable and layer.built
        for variable in (layer.moving_mean, layer.moving_variance)
    ]
    if variables:
        parts = [_weighted(variable.value, share) for variable in variables]
        means = tf.distribute.get_replica_context().all_reduce("SUM", parts)
        for variable, mean in zip(variables, means, strict=True):
            variable.assign(mean)


def _sums_its_loss(model: Model) -> bool:
    reductions = {getattr(loss, "reduction", "mean") for loss in keras.tree.flatten(model.loss)}
    return bool(reductions) and reductions <= {"sum", "none", None}


def _weighted(value: Any, weight: Tensor) -> Any:
    if not isinstance(value, tf.IndexedSlices):
        value = keras.ops.convert_to_tensor(value)
        value = value if value.dtype.is_floating else tf.cast(value, tf.float32)
    return tf.math.scalar_mul(tf.cast(weight, value.dtype), value)


def _row_count(batch: Any) -> Any:
    """An int where the trace knows it, so that the parts' shapes are known too."""
    first = next(leaf for leaf in keras.tree.flatten(batch) if leaf is not None)
    if first.shape.rank == 0:
        raise ValueError(
            "Expected batches, whose first axis counts the examples. Received a scalar."
        )
    return tf.shape(first)[0] if first.shape[0] is None else first.shape[0]


def _slice(leaf: Any, start: Any, stop: Any) -> Any:
    if leaf is None or leaf.shape.rank == 0:
        return leaf
    if isinstance(leaf, tf.SparseTensor):
        others = leaf.shape.rank - 1
        size = tf.concat([[tf.cast(stop - start, tf.int64)], leaf.dense_shape[1:]], 0)
        rows = tf.sparse.slice(leaf, tf.cast([start, *[0] * others], tf.int64), size)
        rows.set_shape([None, *leaf.shape[1:]])
        return rows
    return leaf[start:stop]
