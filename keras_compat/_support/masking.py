"""Has recurrent layers pass masks on. Keras 3.16 drops them, so padding changes answers."""

import functools
from typing import Any

import keras

from keras_compat._keras import Layer

_KINDS = (keras.layers.RNN, keras.layers.Bidirectional, keras.layers.TimeDistributed)
_SEEN = "_keras_compat_masking"


def pass_on(layer: Layer) -> Layer:
    """Once for each layer, so that its user can still turn `supports_masking` off."""
    if isinstance(layer, _KINDS) and _SEEN not in vars(layer):
        vars(layer)[_SEEN] = True
        # Keras's `compute_mask` fails for the states of a stateful Bidirectional.
        fails = (
            isinstance(layer, keras.layers.Bidirectional) and layer.stateful and layer.return_state
        )
        # Another `call` may change the number of steps.
        if type(layer).call.__module__.startswith("keras.") and not fails:
            layer.supports_masking = True
    return layer


@functools.cache
def reader(class_name: str) -> type | None:
    """Stands for such a class of Keras's in a config, since loading already calls the layers."""
    original: Any = getattr(keras.layers, class_name, None)
    if not any(base in _KINDS for base in getattr(original, "__mro__", ())):
        return None
    from_config = staticmethod(lambda config: pass_on(original.from_config(config)))
    return type(class_name, (keras.Layer,), {"from_config": from_config})
