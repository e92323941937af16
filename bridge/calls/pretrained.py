"""What a model knows of its classes and its tokenizer."""

import tensorflow as tf

import keras_compat as kc
from bridge.calls.runtime import weight_access
from bridge.calls.runtime.exclusion import exclusive
from keras_compat import _keras
from keras_compat._additions.tokenizing import Tokenize
from keras_compat._files.export import class_scores, text_inputs
from keras_compat._keras import Model
from keras_compat._support import class_names as naming_classes


def class_names(model: Model) -> list[str]:
    return naming_classes.of(model) or []


def set_class_names(model: Model, names: list[str]) -> None:
    naming_classes.give(model, names or None)


def class_activation(model: Model) -> str | None:
    return class_scores.activation(model)


def unfreeze(model: Model, lora_rank: int | None) -> None:
    with exclusive(model), weight_access.replacing(model):
        kc.pretrained.unfreeze(model, lora_rank)


def tokenizer_record(model: Model) -> str | None:
    layers = [it for it in _keras.all_layers(model) if isinstance(it, Tokenize)]
    if len(layers) != 1:
        return None
    spec = tf.TensorSpec(None, tf.string, "text")
    return text_inputs.record([text_inputs.TextInput(spec, layers[0], is_alone=True)])
