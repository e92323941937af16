"""`keras.models`. Every model that it makes is adopted."""

from typing import Any

import keras

from keras_compat.adoption import adopt
from keras_compat.facades import facade
from keras_compat.files import loading
from keras_compat.namespace import mirror
from keras_compat.saving import load_model as load_model
from keras_compat.saving import save_model as save_model

Model = facade(keras.Model, __name__)
Sequential = facade(keras.Sequential, __name__)


def clone_model(model: Any, *args: Any, **kwargs: Any) -> Any:
    """A model of the same architecture with fresh weights. Takes Keras's arguments."""
    return adopt(keras.models.clone_model(model, *args, **kwargs))


def model_from_json(json_string: str, custom_objects: dict[str, Any] | None = None) -> Any:
    """The untrained model that an architecture from `to_json`, of Keras 2 or 3, describes."""
    return adopt(loading.build_from_json(json_string, custom_objects))


__all__ = mirror(globals(), keras.models)
