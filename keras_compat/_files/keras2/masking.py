"""Subclasses that treat masks as Keras 2 did. Only a model that has masks gets them."""

import functools
from typing import Any

import keras
import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import configs
from keras_compat._files.configs import Config, CustomObjects


def uses_masks(config: Config, custom_objects: CustomObjects) -> bool:
    for entry in configs.entries(config):
        saved = entry.get("config")
        if entry["class_name"] == "Masking" or (isinstance(saved, dict) and saved.get("mask_zero")):
            return True
        name = entry.get("registered_name") or entry["class_name"]
        custom = configs.find_custom(name, custom_objects)
        if (
            getattr(custom, "compute_mask", keras.Layer.compute_mask)
            is not keras.Layer.compute_mask
        ):
            return True
    return False


class _Merge:
    """A step counts if all masks keep it. Keras 3 needs only one to, and alters masked values."""

    def call(self, inputs: list[Any]) -> Any:
        return super().call([tf.identity(x) for x in inputs])  # type: ignore[misc]

    def compute_mask(self, inputs: list[Any], mask: Any = None) -> Any:
        if getattr(self, "axis", -1) not in (-1, len(inputs[0].shape) - 1):
            return super().compute_mask(inputs, mask)  # type: ignore[misc]
        masks = [one for one in mask or [] if one is not None]
        return functools.reduce(keras.ops.logical_and, masks) if masks else None


class _PassesMask:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_masking = True


class _PassesMaskUnchanged(_PassesMask):
    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        return previous_mask


class _Attention:
    """Leaves the masks on its inputs for other layers, and has a masked query attend evenly."""

    @functools.wraps(keras.layers.MultiHeadAttention.call)
    def call(self, *args: Any, **kwargs: Any) -> Any:
        tensors = [x for x in (*args, *kwargs.values()) if tf.is_tensor(x)]
        masks = [_keras.get_keras_mask(x) for x in tensors]
        outputs = super().call(*args, **kwargs)  # type: ignore[misc]
        for x, mask in zip(tensors, masks, strict=True):
            _keras.set_keras_mask(x, mask)
        return outputs

    def _masked_softmax(self, scores: Any, mask: Any = None) -> Any:
        if mask is not None:
            while len(mask.shape) < len(scores.shape):
                mask = mask[:, None]  # over the heads
            scores = tf.where(tf.cast(mask, tf.bool), scores, scores.dtype.min)
        return super()._masked_softmax(scores)  # type: ignore[misc]


def _subclasses(mixin: type, *names: str) -> dict[type, type]:
    register = keras.saving.register_keras_serializable("keras_compat")
    bases = [getattr(keras.layers, name) for name in names]
    return {
        base: register(type(f"Keras2{base.__name__}", (mixin, base), {"__module__": __name__}))
        for base in bases
    }


_RECURRENT = ("RNN", "SimpleRNN", "LSTM", "GRU", "ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D")
_MERGES = ("Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Subtract")
_SUBSTITUTES = {
    **_subclasses(_PassesMask, "Bidirectional", *_RECURRENT),
    **_subclasses(_PassesMaskUnchanged, "TimeDistributed"),
    **_subclasses(_Attention, "MultiHeadAttention"),
    **_subclasses(_Merge, *_MERGES),
}


def substitute(layer_class: type, saved: Config) -> type:
    recurrent = saved["layer"]["config"] if layer_class is keras.layers.Bidirectional else saved
    if recurrent.get("return_sequences") is False:  # no mask comes out, so Keras's class will do
        return layer_class
    return _SUBSTITUTES.get(layer_class, layer_class)
