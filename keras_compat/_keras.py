"""Every private name of Keras that this package uses. A test fails when one moves."""

import os
import sys
from types import MethodType
from typing import Any, TypeAlias

os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras as keras
from keras.src.backend.common.masking import get_keras_mask as get_keras_mask
from keras.src.backend.common.masking import set_keras_mask as set_keras_mask
from keras.src.backend.tensorflow import random as backend_random
from keras.src.backend.tensorflow import trainer as backend_trainer
from keras.src.export.export_utils import get_input_signature as get_input_signature
from keras.src.export.export_utils import make_tf_tensor_spec as make_tf_tensor_spec
from keras.src.legacy import backend as keras2_backend
from keras.src.legacy import layers as keras2_layers
from keras.src.losses.loss import unscale_loss_for_distribution as unscale_loss_for_distribution
from keras.src.random.seed_generator import draw_seed
from keras.src.saving.orbax_util import is_orbax_checkpoint as is_orbax_checkpoint
from keras.src.saving.serialization_lib import SafeModeScope as SafeModeScope
from keras.src.saving.serialization_lib import in_safe_mode as in_safe_mode
from keras.src.trainers.data_adapters import (
    array_data_adapter,
    array_slicing,
    data_adapter_utils,
    tf_dataset_adapter,
)
from keras.src.trainers.trainer import model_supports_jit as model_supports_jit
from keras.src.utils.file_utils import is_remote_path as is_remote_path
from keras.src.utils.io_utils import ask_to_proceed_with_overwrite as ask_to_proceed_with_overwrite
from keras.src.utils.python_utils import func_load as func_load
from keras.src.utils.python_utils import pythonify_logs as pythonify_logs
from keras.src.utils.traceback_utils import filter_traceback as filter_traceback
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel as SavedModelProto

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"keras-compat runs Keras on TensorFlow, but its backend is {keras.backend.backend()}. "
        "Set KERAS_BACKEND=tensorflow before Keras is first imported."
    )

Layer: TypeAlias = Any
Model: TypeAlias = Any

CELL_DROPOUT_METHOD = keras.layers.LSTMCell._create_dropout_mask.__name__
KERAS2_BACKEND = keras2_backend
KERAS2_LAYERS = keras2_layers
# A subclass in files/keras2/masking.py overrides it, so the import fails if it moves.
MASKED_SOFTMAX = keras.layers.MultiHeadAttention._masked_softmax


def all_layers(layer: Layer) -> list[Layer]:
    """The layer and everything nested in it."""
    return list(layer._flatten_layers())


def call_in_training(model: Model, x: Any) -> Any:
    return model(x, training=True) if model._call_has_training_arg else model(x)


def training_loss(model: Model, x: Any, y: Any, y_pred: Any, sample_weight: Any) -> Any:
    return model._compute_loss(x=x, y=y, y_pred=y_pred, sample_weight=sample_weight, training=True)


def loss_tracker(model: Model) -> Any:
    return model._loss_tracker


def is_distributed(model: Model) -> bool:
    return model._distribute_strategy is not None


def direct_layers(layer: Layer) -> list[Layer]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def own_weights(layer: Layer) -> list[Any]:
    """The layer's weights without those of its sublayers, in the order that files hold them."""
    return [*layer._trainable_variables, *layer._non_trainable_variables]


def producer_name(symbolic_tensor: Any) -> str:
    return str(symbolic_tensor._keras_history.operation.name)


def symbolic_ends(model: Model) -> tuple[Any, Any] | None:
    """The inputs and outputs, nested as the model takes and gives them. A subclass has none."""
    graph = model._functional if isinstance(model, keras.Sequential) else model
    if not isinstance(graph, keras.Function):
        return None
    return graph._inputs_struct, graph._outputs_struct


def start_fit_at(model: Model, epoch: int | None) -> None:
    """From `on_train_begin`, overrides the `initial_epoch` that `fit` was given."""
    model._initial_epoch = epoch


def first_epoch(model: Model) -> int | None:
    epoch: int | None = model._initial_epoch
    return epoch


def validates_in(model: Model, epoch: int, frequency: int | list[int]) -> bool:
    return bool(model._should_eval(epoch, frequency))


def metric_results_or(model: Model, logs: dict[str, Any]) -> dict[str, Any]:
    """The metrics' results, unless a step of the user's logs other things."""
    results: dict[str, Any] = model._get_metrics_result_or_logs(logs)
    return results


def in_order_of_metrics(model: Model, logs: dict[str, Any]) -> Any:
    return model._flatten_metrics_in_order(logs)


def function_over_iterator(model: Model, step: Any) -> Any:
    return model._make_function(step)


def joined_batches(parts: list[Any]) -> Any:
    joined = backend_trainer.potentially_ragged_concat(parts)
    return backend_trainer.convert_to_np_if_not_ragged(joined)


def checked_arrays(x: Any, y: Any, sample_weight: Any, class_weight: Any) -> Any:
    """Packed for a step, with equal lengths, and with class weights as sample weights."""
    return array_data_adapter.ArrayDataAdapter(
        x, y, sample_weight, class_weight=class_weight
    )._inputs


def with_class_weights(dataset: Any, class_weight: Any) -> Any:
    return tf_dataset_adapter.TFDatasetAdapter(dataset, class_weight).get_tf_dataset()


def as_keras_would_feed(array: Any) -> Any:
    return array_slicing.convert_to_sliceable(array, target_backend="tensorflow")


def train_validation_split(arrays: Any, share: float) -> Any:
    return array_slicing.train_validation_split(arrays, share)


def is_pandas(value: Any) -> bool:
    return bool(
        data_adapter_utils.is_pandas_data_frame(value) or data_adapter_utils.is_pandas_series(value)
    )


def watch_jit_compile(model: Model) -> None:
    """Keras turns "auto" into False on a CPU and forgets that it did, so note which it was."""
    model.__dict__.update(
        _resolve_auto_jit_compile=MethodType(_resolve_auto, model),
        _setattr_hook=MethodType(_note_jit_compile, model),
    )


def _resolve_auto(model: Model) -> Any:
    # Reading `jit_compile` also resolves it, but only while it is unset and nothing is assigned.
    model.__dict__["_jit_was_resolved"] = sys._getframe(1).f_code.co_name == "compile"
    return type(model)._resolve_auto_jit_compile(model)


def _note_jit_compile(model: Model, name: str, value: Any) -> Any:
    if name == "jit_compile":
        model.__dict__["_jit_was_chosen"] = not model.__dict__.pop("_jit_was_resolved", False)
    return type(model)._setattr_hook(model, name, value)


def chose_jit_compile(model: Model) -> bool:
    return bool(vars(model).get("_jit_was_chosen"))


def next_seed(seed_generator: Any) -> Any:
    """The seed that Keras's next draw from this generator would use."""
    return backend_random._cast_seed(draw_seed(seed_generator))


def parse_saved_model(serialized: bytes) -> Any:
    return SavedModelProto.FromString(serialized)


def whole_model_function(saved_model: Any) -> Any:
    """What Keras 3 or Keras 2 saved beside the signatures, which keeps the inputs' order."""
    return getattr(saved_model, "serve", getattr(saved_model, "_default_save_signature", None))


# Distribution


def strategy_of(model: Model) -> Any:
    return getattr(model, "_distribute_strategy", None)  # a layer can be saved too


def swap_strategy(model: Model, strategy: Any) -> None:
    model.__dict__["_distribute_strategy"] = strategy


def shuffle_with(epoch_iterator: Any, shuffle: Any) -> None:
    """If it shuffles arrays in whole epochs, it then orders the row numbers with `shuffle`."""
    adapter = epoch_iterator.data_adapter
    is_arrays = isinstance(adapter, array_data_adapter.ArrayDataAdapter)
    if (
        is_arrays
        and adapter._shuffle not in (False, None, "batch")
        and not epoch_iterator.steps_per_epoch
    ):
        adapter._tf_shuffle = shuffle
        epoch_iterator._distributed_dataset = adapter.get_tf_dataset()


def build_for(model: Model, batch: Any) -> None:
    """Makes whichever of the layers, the loss, the metrics and the optimizer is not yet built."""
    model._symbolic_build(data_batch=batch)


# The model's method that sees a run's iterator first, and the optimizer's that sums over replicas.
PREPARES_ITERATOR = keras.Model._maybe_symbolic_build.__name__
SUMS_OVER_REPLICAS = keras.Optimizer._all_reduce_sum_gradients.__name__
