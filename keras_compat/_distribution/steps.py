"""The `train_function`, `test_function` and `predict_function` of a model that has a strategy."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from keras_compat import _keras
from keras_compat._distribution import batches
from keras_compat._keras import Model
from keras_compat._support import cluster
from keras_compat._support.cluster import SAME_DATA


class _Function:
    def __init__(self, model: Model, run: Callable[..., Any]) -> None:
        self._model = model
        traced = tf.function(run, reduce_retracing=True, autograph=False)
        self._run = run if model.run_eagerly else traced
        self.has_compared_content = False

    def _checked(self, batch: Any) -> Any:
        if batch is not None:
            batch = keras.tree.map_structure(_as_tensor, batch)
        if not cluster.has_peers(self._model):
            return batch
        leaves = [leaf for leaf in keras.tree.flatten(batch) if leaf is not None]
        cluster.require_same_batch(self._model, [tuple(leaf.shape) for leaf in leaves])
        if leaves and not self.has_compared_content:
            self.has_compared_content = True
            dense = [
                tf.io.serialize_tensor(it).numpy() for it in leaves if isinstance(it, tf.Tensor)
            ]
            if not cluster.agrees(self._model, b"".join(dense)):
                warnings.warn(
                    "The workers' first batches differ, so an epoch may miss some examples and "
                    f"repeat others. {SAME_DATA} Give each shuffle a seed.",
                    RuntimeWarning,
                    stacklevel=2,
                )
        return batch


class Steps(_Function):
    """Draws `steps_per_execution` batches from an iterator, and trains or tests on them."""

    def __init__(self, model: Model, step: Callable[[Any], Any]) -> None:
        super().__init__(model, lambda *given: batches.train_or_test(model, step, *given))
        self._is_built = False

    def __call__(self, iterator: Iterator[Any]) -> Any:
        is_divided = isinstance(iterator, tf.distribute.DistributedIterator)
        logs = None
        for _ in range(self._model.steps_per_execution):
            batch = next(iterator, None)
            if (batch := batch if is_divided else self._checked(batch)) is None:
                break
            self._build(batch)
            logs = self._run(batch, is_divided)
        if logs is None:
            raise StopIteration
        return logs

    def _build(self, batch: Any) -> None:
        if not self._is_built:
            strategy = _keras.strategy_of(self._model)
            with strategy.scope():
                _keras.build_for(self._model, strategy.experimental_local_results(batch)[0])
            self._is_built = True


class Predictions(_Function):
    """Predicts for a list of batches."""

    def __init__(self, model: Model) -> None:
        super().__init__(model, lambda batch: batches.predict(model, batch))
        self.locally = tf.function(model.predict_step, reduce_retracing=True, autograph=False)

    def __call__(self, several: list[Any]) -> Any:
        outputs = [self._run(self._checked(batch)) for batch in several]
        return keras.tree.map_structure(lambda *parts: tf.concat(parts, 0), *outputs)


def _as_tensor(leaf: Any) -> Any:
    """In a dataset, an empty Optional stands for None."""
    if leaf is None or isinstance(leaf, tf.experimental.Optional):
        return None
    return leaf if tf.is_tensor(leaf) else tf.convert_to_tensor(leaf)
