"""Every private name of TensorFlow and Keras that this package uses. A test fails if one moves."""

import tensorflow as tf
from keras import Optimizer, Variable
from keras.src.backend.common import global_state
from keras.src.losses.losses import LossFunctionWrapper as LossFunctionWrapper
from keras.src.random import seed_generator
from keras.src.utils import rng_utils
from tensorflow.python.eager import context
from tensorflow.python.framework.ops import EagerTensor as EagerTensor

LAYER_NAME_COUNTERS = "object_name_uids"
THREAD_SETTINGS = (
    "dtype_policy",
    LAYER_NAME_COUNTERS,
    rng_utils.GLOBAL_RANDOM_SEED,
    seed_generator.GLOBAL_SEED_GENERATOR,
)

get_setting = global_state.get_global_attribute
set_setting = global_state.set_global_attribute
make_global_seed_generator = seed_generator.global_seed_generator
element_count = EagerTensor._num_elements


def as_built_for(optimizer: Optimizer, variable: object) -> Variable:
    """Keras's variable, for TensorFlow's or a replica's copy of it."""
    return optimizer._trainable_variables[optimizer._get_variable_index(variable)]


def dataset_inputs(dataset: tf.data.Dataset) -> list[tf.data.Dataset]:
    return list(dataset._inputs())


def devices_are_fixed() -> bool:
    return bool(context.context()._initialized)


def clear_kernel_cache() -> None:
    context.context().clear_kernel_cache()
