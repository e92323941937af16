"""Every private name of Keras that this package uses. A test fails when one moves."""

import os
from typing import Any, TypeAlias

os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras as keras
from keras.src.backend.common.masking import get_keras_mask as get_keras_mask
from keras.src.backend.common.masking import set_keras_mask as set_keras_mask
from keras.src.export.export_utils import get_input_signature as get_input_signature
from keras.src.export.export_utils import make_tf_tensor_spec as make_tf_tensor_spec
from keras.src.legacy import backend as keras2_backend
from keras.src.legacy import layers as keras2_layers
from keras.src.losses.loss import unscale_loss_for_distribution as unscale_loss_for_distribution
from keras.src.saving.orbax_util import is_orbax_checkpoint as is_orbax_checkpoint
from keras.src.saving.serialization_lib import SafeModeScope as SafeModeScope
from keras.src.saving.serialization_lib import in_safe_mode as in_safe_mode
from keras.src.utils.file_utils import is_remote_path as is_remote_path
from keras.src.utils.io_utils import ask_to_proceed_with_overwrite as ask_to_proceed_with_overwrite
from keras.src.utils.python_utils import func_load as func_load
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel as SavedModelProto

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"keras-compat runs Keras on TensorFlow, but its backend is {keras.backend.backend()}. "
        "Set KERAS_BACKEND=tensorflow before Keras is first imported."
    )

Layer: TypeAlias = Any
Model: TypeAlias = Any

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


def parse_saved_model(serialized: bytes) -> Any:
    return SavedModelProto.FromString(serialized)


def whole_model_function(saved_model: Any) -> Any:
    """What Keras 3 or Keras 2 saved beside the signatures, which keeps the inputs' order."""
    return getattr(saved_model, "serve", getattr(saved_model, "_default_save_signature", None))
