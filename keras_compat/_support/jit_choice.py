"""Keras turns `jit_compile="auto"` into True or False, and forgets that it did. We note it."""

from typing import Any

import tensorflow as tf

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._support.marker import adoption_of


def sees_an_accelerator() -> bool:
    return any(device.device_type != "CPU" for device in tf.config.get_visible_devices())


def resolve_auto(model: Model) -> bool:
    """Keras would count a GPU that is hidden too, and force XLA on the CPU."""
    adoption_of(model).is_resolving_jit = True
    return bool(getattr(type(model), _keras.RESOLVES_AUTO_JIT)(model)) and sees_an_accelerator()


def note_assignment(model: Model, name: str, value: Any) -> Any:
    """`compile` assigns what it resolved to the property. Reading it stores that behind it."""
    adoption = adoption_of(model)
    if name == "jit_compile":
        adoption.chose_jit, adoption.is_resolving_jit = not adoption.is_resolving_jit, False
    elif name == _keras.BEHIND_JIT_COMPILE and value is not None:
        adoption.is_resolving_jit = False
    return getattr(type(model), _keras.SEES_ASSIGNMENTS)(model, name, value)
