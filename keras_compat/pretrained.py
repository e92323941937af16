"""Published models, from the Hugging Face Hub or a folder, as ordinary Keras models."""

from keras_compat._pretrained.assembling import id_model, load, tokenize
from keras_compat._pretrained.tuning import unfreeze

__all__ = ["id_model", "load", "tokenize", "unfreeze"]
