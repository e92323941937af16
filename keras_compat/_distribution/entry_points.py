"""The methods of a model that has a strategy: one process's loop, over distributed steps."""

import contextlib
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._distribution import batches, steps
from keras_compat._distribution.callbacks import for_this_worker, shuffled_for_this_epoch
from keras_compat._keras import Model
from keras_compat._support import cluster
from keras_compat._training import entry_points as training


def fit(model: Model, *args: Any, **kwargs: Any) -> Any:
    _make_train_function(model)
    model.train_function.has_compared_content = False
    prepare(model)
    return _loop(model, "fit", args, kwargs)


def evaluate(model: Model, *args: Any, **kwargs: Any) -> Any:
    _make_test_function(model)
    model.test_function.has_compared_content = False
    return _loop(model, "evaluate", args, kwargs)


def predict(model: Model, *args: Any, **kwargs: Any) -> Any:
    _make_predict_function(model)
    model.predict_function.has_compared_content = False
    return _loop(model, "predict", args, kwargs)


def train_on_batch(model: Model, *args: Any, **kwargs: Any) -> Any:
    _make_train_function(model)
    with cluster.failing_together(model):
        return type(model).train_on_batch(model, *args, **kwargs)


def test_on_batch(model: Model, *args: Any, **kwargs: Any) -> Any:
    _make_test_function(model)
    with cluster.failing_together(model):
        return type(model).test_on_batch(model, *args, **kwargs)


def predict_on_batch(model: Model, x: Any) -> Any:
    """Like a call of the model, it involves no other worker."""
    _make_predict_function(model)
    with contextlib.nullcontext() if model.built else _keras.strategy_of(model).scope():
        outputs = model.predict_function.locally((x,))
    return keras.tree.map_structure(keras.ops.convert_to_numpy, outputs)


def compile(model: Model, *args: Any, **kwargs: Any) -> Any:
    """An optimizer or a metric that is given by name is then made in the right scope."""
    with _keras.strategy_of(model).scope():
        return _under(model, "compile")(model, *args, **kwargs)


def prepare(model: Model, iterator: Any = None, data_batch: Any = None) -> None:
    """Keras would draw a batch here, which a generator then lacks. The steps build the rest."""
    if iterator is not None:
        cluster.require_same(
            model, "the length of the run", iterator.num_batches, cluster.SAME_DATA
        )
        _keras.shuffle_with(iterator, lambda rows: shuffled_for_this_epoch(model, rows))
    if model.built and model.optimizer is not None and not model.optimizer.built:
        with _keras.strategy_of(model).scope():
            model.optimizer.build(model.trainable_variables)


def _make_train_function(model: Model) -> None:
    model.make_train_function()  # drops ours if the gradient rules have changed
    if not isinstance(model.train_function, steps.Steps):
        _check_scope(model)
        model.train_function = steps.Steps(model, model.train_step)


def _make_test_function(model: Model) -> None:
    model.make_test_function()
    if not isinstance(model.test_function, steps.Steps):
        _check_scope(model)
        model.test_function = steps.Steps(model, model.test_step)


def _make_predict_function(model: Model) -> None:
    model.make_predict_function()
    if not isinstance(model.predict_function, steps.Predictions):
        model.predict_function = steps.Predictions(model)


def _check_scope(model: Model) -> None:
    """A variable that is not mirrored would silently miss the other replicas' updates."""
    of_optimizers = [v for optimizer in batches.optimizers_of(model) for v in optimizer.variables]
    for variable in [*model.weights, *of_optimizers, *model.metrics_variables]:
        if not _keras.strategy_of(model).extended.variable_created_in_scope(variable.value):
            raise ValueError(
                f"{variable.path} was made outside the strategy of {model.name}. Make the layers, "
                "the optimizer and the metrics inside `strategy.scope()`, in C# `Strategy.Build`."
            )


def _under(model: Model, name: str) -> Callable[..., Any]:
    """The method that the model would have without a strategy."""
    method: Callable[..., Any] = getattr(
        type(model) if _keras.overrides(model, name) else training, name
    )
    return method


def _loop(model: Model, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    names = list(inspect.signature(getattr(keras.Model, name)).parameters)[1:]
    method = _under(model, name)
    position = names.index("callbacks")
    if len(args) > position:
        args = (*args[:position], for_this_worker(model, args[position]), *args[position + 1 :])
    else:
        kwargs = {**kwargs, "callbacks": for_this_worker(model, kwargs.get("callbacks"))}
    with _WholeBatches.on(model), cluster.failing_together(model):
        return method(model, *args, **kwargs)


class _WholeBatches:
    """Stands for the strategy during Keras's loop, which would have it divide the dataset.

    TensorFlow's division depends on how the dataset is read, and leaves some replicas empty.
    """

    _lock = threading.Lock()

    def __init__(self, strategy: Any) -> None:
        self._strategy, self._users = strategy, 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._strategy, name)

    def __hash__(self) -> int:
        return hash(self._strategy)

    def __eq__(self, other: object) -> bool:
        return self._strategy is getattr(other, "_strategy", other)

    def experimental_distribute_dataset(self, dataset: Any) -> Any:
        return dataset

    @classmethod
    @contextlib.contextmanager
    def on(cls, model: Model) -> Iterator[None]:
        with cls._lock:
            stand_in = _keras.strategy_of(model)
            stand_in = stand_in if isinstance(stand_in, cls) else cls(stand_in)
            stand_in._users += 1
            _keras.swap_strategy(model, stand_in)
        try:
            yield
        finally:
            with cls._lock:
                stand_in._users -= 1
                if not stand_in._users:
                    _keras.swap_strategy(model, stand_in._strategy)
