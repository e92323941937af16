"""`keras.models`. Every model that it makes is adopted."""

from typing import Any

import keras

from keras_compat._additions import fused_layer_normalization
from keras_compat._adoption.adopting import adopt
from keras_compat._files import loading
from keras_compat._mirror.facades import facade
from keras_compat._mirror.namespace import mirror
from keras_compat._support import class_names
from keras_compat.saving import load_model as load_model
from keras_compat.saving import save_model as save_model

Model = facade(keras.Model, __name__)
Sequential = facade(keras.Sequential, __name__)


def clone_model(model: Any, *args: Any, **kwargs: Any) -> Any:
    """A model of the same architecture with fresh weights. Takes Keras's arguments."""
    clone = keras.models.clone_model(model, *args, **kwargs)
    fused_layer_normalization.copy_flags(model, clone)
    class_names.copy(model, clone)
    return adopt(clone)


def model_from_json(json_string: str, custom_objects: dict[str, Any] | None = None) -> Any:
    """The untrained model that an architecture from `to_json`, of Keras 2 or 3, describes."""
    return adopt(loading.build_from_json(json_string, custom_objects))


__all__ = mirror(globals(), keras.models)
