"""`LayerNormalization(fused=True)`, which always runs FusedBatchNormV3.

The flag is an attribute of Keras's own layer. It stays out of the config, which stock Keras reads.
"""

import inspect
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._keras import Layer
from keras_compat._lowerings.normalization import must_fuse


def layer_normalization(*args: Any, fused: bool = False, **kwargs: Any) -> Layer:
    layer = keras.layers.LayerNormalization(*args, **kwargs)
    if fused:
        if layer.rms_scaling or layer.compute_dtype == "float64":
            raise ValueError(
                "With fused=True, LayerNormalization has no rms_scaling and no float64."
            )
        layer.fused = True
    return layer


def copy_flags(original: Layer, clone: Layer) -> None:
    names = {layer.name for layer in _keras.all_layers(original) if must_fuse(layer)}
    for layer in _keras.all_layers(clone):
        if layer.name in names and isinstance(layer, keras.layers.LayerNormalization):
            layer.fused = True


*_named, _others = inspect.signature(keras.layers.LayerNormalization).parameters.values()
_fused = inspect.Parameter("fused", inspect.Parameter.KEYWORD_ONLY, default=False)
layer_normalization.__signature__ = inspect.Signature([*_named, _fused, _others])  # type: ignore[attr-defined]
