"""Keras 2's convolutions without shared weights, which Keras 3 dropped."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_compat._files.errors import Refusal

_PARTS = {
    "activation": keras.activations,
    "kernel_initializer": keras.initializers,
    "bias_initializer": keras.initializers,
    "kernel_regularizer": keras.regularizers,
    "bias_regularizer": keras.regularizers,
    "kernel_constraint": keras.constraints,
    "bias_constraint": keras.constraints,
}


@keras.saving.register_keras_serializable("keras_compat")
class LocallyConnected(keras.Layer):  # type: ignore[misc]
    """In one or two dimensions, by the length of `kernel_size`."""

    def __init__(
        self,
        filters: int,
        kernel_size: Sequence[int],
        strides: Sequence[int],
        use_bias: bool,
        **kwargs: Any,
    ) -> None:
        parts = {name: module.get(kwargs.pop(name)) for name, module in _PARTS.items()}
        for name, usual in [("implementation", 1), ("data_format", "channels_last")]:
            if (saved := kwargs.pop(name, usual)) != usual:
                raise Refusal(f"A LocallyConnected layer has {name}={saved}, which is not rebuilt")
        kwargs.pop("padding", None)  # the first implementation has only "valid"
        super().__init__(**kwargs)
        self.filters, self.use_bias = filters, use_bias
        self.kernel_size, self.strides = tuple(kernel_size), tuple(strides)
        self._part: Callable[[str], Any]
        self._part = lambda name: parts[name]  # in a closure, since Keras would track a dict

    def build(self, input_shape: Sequence[int]) -> None:
        sizes = zip(input_shape[1:-1], self.kernel_size, self.strides, strict=True)
        self._places = tuple((size - kernel) // stride + 1 for size, kernel, stride in sizes)
        patch = math.prod(self.kernel_size) * input_shape[-1]
        self.kernel = self._weight("kernel", (math.prod(self._places), patch, self.filters))
        self.bias = self._weight("bias", (*self._places, self.filters)) if self.use_bias else 0

    def _weight(self, name: str, shape: tuple[int, ...]) -> Any:
        roles = ("initializer", "regularizer", "constraint")
        parts = {role: self._part(f"{name}_{role}") for role in roles}
        return self.add_weight(shape=shape, name=name, **parts)

    def call(self, inputs: Any) -> Any:
        images = inputs if len(self.strides) == 2 else inputs[:, None]
        sizes, strides = ([1, *(1, *pair)[-2:], 1] for pair in (self.kernel_size, self.strides))
        patches = tf.image.extract_patches(images, sizes, strides, [1, 1, 1, 1], "VALID")
        patches = tf.reshape(patches, [-1, *self.kernel.shape[:2]])
        outputs = keras.ops.einsum("bpi,pif->bpf", patches, self.kernel)
        outputs = tf.reshape(outputs, [-1, *self._places, self.filters])
        return self._part("activation")(outputs + self.bias)

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("filters", "kernel_size", "strides")}
        serialize = keras.saving.serialize_keras_object
        parts = {name: serialize(self._part(name)) for name in _PARTS}
        return {**super().get_config(), **own, "use_bias": self.use_bias, **parts}
