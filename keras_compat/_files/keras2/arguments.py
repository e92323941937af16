"""Translates the constructor arguments of a Keras 2 layer into Keras 3's."""

import inspect
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import configs
from keras_compat._files.configs import Config, CustomObjects
from keras_compat._files.errors import Refusal, missing_object, unsafe
from keras_compat._files.keras2.operators import keras2_hard_sigmoid

# Where Keras 3's class lacks one of these, leaving it out changes no result.
_WITHOUT_EFFECT = frozenset(
    {"input_length", "input_dim", "implementation", "fused", "enable_caching_device"}
    | {"query_shape", "key_shape", "value_shape", "sparse", "rng_type"}
    | {"kernel_initializer", "kernel_regularizer", "kernel_constraint"}
    | {"robust_masking", "softmax_robust_masking"}
)
# These have no effect at this value, and no equal in Keras 3 at another.
_NEUTRAL = {
    "time_major": False,
    "groups": 1,
    "renorm": False,
    "virtual_batch_size": None,
    "adjustment": None,
    "num_constants": 0,
    "causal": False,
    "output_padding": None,
}
_PART_MODULES = (keras.initializers, keras.regularizers, keras.constraints)


def translate(layer_class: Any, saved: Config, custom_objects: CustomObjects) -> Config:
    arguments = {key: _value(key, value, custom_objects) for key, value in saved.items()}
    arguments.pop("batch_input_shape", None)
    arguments.pop("dynamic", None)
    if not layer_class.__module__.startswith("keras."):
        return arguments

    accepted = inspect.signature(layer_class.__init__).parameters
    for key in set(arguments) - set(accepted):
        if key in _NEUTRAL and arguments[key] != _NEUTRAL[key]:
            raise Refusal(
                f"The layer {saved.get('name')} has {key}={arguments[key]}, "
                f"which Keras 3's {layer_class.__name__} cannot do"
            )
        if key in _NEUTRAL or key in _WITHOUT_EFFECT:
            del arguments[key]
    if "kwargs" not in accepted:  # a few layers without weights, such as SpatialDropout2D
        for key in {"trainable", "noise_shape"} - set(accepted):
            arguments.pop(key, None)
    return arguments


def _value(key: str, value: Any, custom_objects: CustomObjects) -> Any:
    if key.endswith("activation") and isinstance(value, str):
        return _activation(value, custom_objects)
    if not isinstance(value, dict) or "class_name" not in value:
        return value
    if key == "dtype":  # a mixed-precision policy
        return value["config"]["name"]
    if value["class_name"] == "function":
        if key.endswith("activation"):
            return _activation(value["config"], custom_objects)
        return value
    if key.endswith(("initializer", "regularizer", "constraint")):
        found = configs.find_class(value, custom_objects, _PART_MODULES)
        if not isinstance(found, type):
            return found
        # Initializers once took a dtype, which now comes with each call.
        arguments = {name: item for name, item in value["config"].items() if name != "dtype"}
        name = value.get("registered_name") or value["class_name"]
        if found.__module__.startswith("keras."):
            return keras.saving.serialize_keras_object(found(**arguments))
        return {"module": None, "class_name": name, "registered_name": name, "config": arguments}
    return value


def _activation(name: str, custom_objects: CustomObjects) -> Any:
    if (custom := configs.find_custom(name, custom_objects)) is not None:
        return custom
    if name == "hard_sigmoid":
        return keras2_hard_sigmoid
    name = name.removesuffix("_v2")  # the name of tf.nn.softmax's function
    if not hasattr(keras.activations, name) or name in ("get", "serialize", "deserialize"):
        raise missing_object(name)
    return name


def lambda_layer(saved: Config, custom_objects: CustomObjects) -> Any:
    """A function supplied under the layer's name takes the place of the saved bytecode."""

    def function(key: str, kind: str) -> Any:
        if saved.get(kind) == "function":
            return configs.find_custom(saved[key], custom_objects) or keras.activations.get(
                _activation(saved[key], custom_objects)
            )
        if saved.get(kind) != "lambda":
            return saved.get(key)
        if _keras.in_safe_mode() is not False:
            raise unsafe(
                f"The Lambda layer '{saved['name']}' holds Python bytecode, which could run any "
                "code, and no function was supplied under its name"
            )
        # The names that such functions use in the scripts that define them.
        names = {"tf": tf, "np": np, "keras": keras, "K": _keras.KERAS2_BACKEND, **custom_objects}
        return _keras.func_load(tuple(saved[key]), globs=names)

    shape = saved.get("output_shape") if saved.get("output_shape_type") == "raw" else None
    return keras.layers.Lambda(
        custom_objects.get(saved["name"]) or function("function", "function_type"),
        output_shape=tuple(shape) if shape else None,
        mask=function("mask", "mask_type"),
        arguments=saved.get("arguments"),
        name=saved["name"],
        dtype=_value("dtype", saved.get("dtype"), custom_objects),
    )
