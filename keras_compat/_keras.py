"""The private names of Keras and TensorFlow that this package uses. A test fails when one moves."""

import os
from typing import Any, TypeAlias

os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras as keras
from keras.src.backend.common.masking import get_keras_mask as get_keras_mask
from keras.src.backend.common.masking import set_keras_mask as set_keras_mask
from keras.src.backend.tensorflow import rnn as backend_rnn
from keras.src.backend.tensorflow import trainer as backend_trainer
from keras.src.export.export_utils import get_input_signature as get_input_signature
from keras.src.export.export_utils import make_tf_tensor_spec as make_tf_tensor_spec
from keras.src.layers.preprocessing.index_lookup import IndexLookup as IndexLookup
from keras.src.legacy import backend as keras2_backend
from keras.src.legacy import layers as keras2_layers
from keras.src.legacy.saving.legacy_h5_format import save_model_to_hdf5 as save_model_to_hdf5
from keras.src.losses.loss import unscale_loss_for_distribution as unscale_loss_for_distribution
from keras.src.saving import saving_lib, serialization_lib
from keras.src.saving.keras_saveable import KerasSaveable as KerasSaveable
from keras.src.saving.orbax_util import is_orbax_checkpoint as is_orbax_checkpoint
from keras.src.saving.serialization_lib import ObjectSharingScope as ObjectSharingScope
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
from keras.src.utils.naming import to_snake_case as to_snake_case
from keras.src.utils.python_utils import func_load as func_load
from keras.src.utils.python_utils import pythonify_logs as pythonify_logs
from keras.src.utils.traceback_utils import filter_traceback as filter_traceback
from tensorflow.core.protobuf import config_pb2, device_properties_pb2, meta_graph_pb2
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.framework import convert_to_constants
from tensorflow.python.grappler import cluster as grappler_cluster
from tensorflow.python.grappler import tf_optimizer

if keras.backend.backend() != "tensorflow":
    raise ImportError(
        f"keras-compat runs Keras on TensorFlow, but its backend is {keras.backend.backend()}. "
        "Set KERAS_BACKEND=tensorflow before Keras is first imported."
    )

Layer: TypeAlias = keras.Layer
Model: TypeAlias = keras.Model

# Methods that we replace on an instance or in a subclass, and the attribute behind a property.
MAKES_WRAPPED_MODEL = keras.wrappers.SKLearnRegressor._get_model.__name__
RESOLVES_AUTO_JIT = keras.Model._resolve_auto_jit_compile.__name__
SEES_ASSIGNMENTS = keras.Model._setattr_hook.__name__
BEHIND_JIT_COMPILE = "_jit_compile"

KERAS2_BACKEND = keras2_backend
KERAS2_LAYERS = keras2_layers
SavedModelProto = SavedModel
# A subclass in _files/keras2/masking.py overrides it, so the import fails if it moves.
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


def mark_as_called(model: Model) -> None:
    """Keras exports a subclass only then."""
    model._called = True


def is_distributed(model: Model) -> bool:
    return model._distribute_strategy is not None


def direct_layers(layer: Layer) -> list[Layer]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def own_weights(layer: Layer) -> list[Any]:
    """The layer's weights without those of its sublayers, in the order that files hold them."""
    return [*layer._trainable_variables, *layer._non_trainable_variables]


def untrack(layer: Layer, part: Layer) -> None:
    layer._tracker.untrack(part)


def trained_by(optimizer: Any) -> list[Any]:
    """The variables that it was built for, in the order of its state."""
    return list(optimizer._trainable_variables)


def adam_moments(optimizer: Any, variable: Any) -> tuple[Any, Any]:
    """The TensorFlow variables that hold Adam's two averages for a weight."""
    index = optimizer._get_variable_index(variable)
    return optimizer._momentums[index].value, optimizer._velocities[index].value


def compile_arguments(model: Model) -> dict[str, Any]:
    return dict(model._compile_config.config) if model.compiled else {}


def producer_name(symbolic_tensor: Any) -> str:
    return str(symbolic_tensor._keras_history.operation.name)


def producer(symbolic_tensor: Any) -> tuple[Any, list[Any]]:
    """The layer or op that gave the tensor, and the tensors that it took."""
    operation, call, _ = symbolic_tensor._keras_history
    return operation, list(operation._inbound_nodes[call].input_tensors)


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


def overrides(model: Model, method: str) -> bool:
    return getattr(type(model), method) is not getattr(keras.Model, method)


def whole_model_function(saved_model: Any) -> Any:
    """What Keras 3 or Keras 2 saved beside the signatures, which keeps the inputs' order."""
    return getattr(saved_model, "serve", getattr(saved_model, "_default_save_signature", None))


# Saving

AssetStore = saving_lib.DiskIOStore
WeightStore = saving_lib.H5IOStore
ShardStore = saving_lib.ShardedH5IOStore
# A subclass in _files/stores.py overrides it, so the import fails if it moves.
OPENS_HDF5 = saving_lib.H5IOStore._get_h5_file
saved_attributes = saving_lib._walk_saveable


def saved_config(model: Model, shared: list[Layer]) -> Any:
    """Keras marks a layer as shared when it meets it again, too late inside a nested model."""
    with ObjectSharingScope():
        for layer in shared:
            serialization_lib.record_object_after_serialization(layer, {"module": None})
        return keras.saving.serialize_keras_object(model)


def save_state(model: Model, weights: Any, assets: Any, skipped: set[int]) -> None:
    saving_lib._save_state(model, weights, assets, "", set(skipped))


def load_state(
    layers: dict[str, Layer], weights: Any, assets: Any, skipped: set[int]
) -> list[tuple[Any, Exception]]:
    """Loads each layer from its place in the stores. Returns what did not fit, and why."""
    visited, failed = set(skipped), set[int]()
    causes: dict[int, Any] = {}
    for place, layer in layers.items():
        saving_lib._load_state(layer, weights, assets, place, False, visited, failed, causes)
    return [causes[key] for key in causes if key in failed]


def set_own_trainable(layer: Layer, trainable: bool) -> None:
    """The public setter also changes every weight and layer inside."""
    layer._trainable = trainable


def own_seed_states(layer: Layer) -> list[Any]:
    return [generator.state for generator in layer._seed_generators]


def tensorflow_variable(variable: Any) -> Any:
    return variable._value


def set_path(variable: Any, path: str) -> None:
    variable._path = path


def special_tokens(lookup: Layer) -> list[Any]:
    masks = [lookup.mask_token] * lookup._oov_start_index()
    return [*masks, *[lookup.oov_token] * lookup.num_oov_indices]


def is_adaptable(lookup: Layer) -> bool:
    return not lookup._has_input_vocabulary


def recorded_vocabulary_size(lookup: Layer) -> int | None:
    size: int | None = lookup._frozen_vocab_size
    return size


def set_tokens(lookup: Layer, tokens: Any) -> None:
    """`set_vocabulary` passes through NumPy's strings, which drop a NUL at the end."""
    lookup.lookup_table = lookup._lookup_table_from_tokens(tokens)
    lookup._record_vocabulary_size()


def lookup_inside(vectorization: Layer) -> Layer:
    return vectorization._lookup_layer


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


# Export

ATTENDS = keras.layers.MultiHeadAttention._compute_attention.__name__
LOOKS_UP = keras.layers.StringLookup._lookup_dense.__name__


def steps_time_first(layer: Layer, sequences: Any, states: Any, mask: Any) -> Any:
    """A recurrent layer's `inner_loop`, with time as the first axis of all that has one."""

    def step(inputs: Any, states: Any) -> Any:
        output, states = layer.cell(inputs, states)
        return output, states if keras.tree.is_nested(states) else [states]

    return backend_rnn.rnn(
        step,
        sequences,
        states,
        go_backwards=layer.go_backwards,
        mask=mask,
        input_length=sequences.shape[0],
        time_major=True,
        zero_output_for_mask=layer.zero_output_for_mask,
    )


def optimized(graph_def: Any, kept: list[str], passes: list[str]) -> Any:
    """The graph after these passes of Grappler's. Loops and branches stay as they are."""
    config = config_pb2.ConfigProto()
    options = config.graph_options.rewrite_options
    options.optimizers.extend(passes)
    options.function_optimization = options.AGGRESSIVE
    options.min_graph_nodes = -1
    options.experimental_disable_folding_quantization_emulation = True
    graph_def = convert_to_constants.disable_lower_using_switch_merge(graph_def)
    program = meta_graph_pb2.MetaGraphDef(graph_def=graph_def)
    program.collection_def["train_op"].node_list.value.extend(kept)
    # A made-up device, since looking for the real ones prints.
    device = device_properties_pb2.NamedDevice(name="/job:localhost/replica:0/task:0/device:CPU:0")
    device.properties.type = "CPU"
    devices = grappler_cluster.Cluster(devices=[device])
    return tf_optimizer.OptimizeGraph(config, program, verbose=False, cluster=devices)


def with_constants(graph_def: Any, variables: dict[str, Any]) -> Any:
    """The graph with the value of each variable in place of the placeholder of that name."""
    data = convert_to_constants._ConverterData(graph_def)
    for name, variable in variables.items():
        dtype = variable.dtype.as_datatype_enum
        data.tensor_data[name] = convert_to_constants._TensorData(variable.numpy(), dtype, None)
    return convert_to_constants._replace_variables_by_constants(data)[0]
