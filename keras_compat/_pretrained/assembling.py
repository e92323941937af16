"""Puts a tokenizer before a published body, and a new head after it."""

import collections
import os
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np

from keras_compat._additions.tokenizing import MASK, TYPES, Tokenize
from keras_compat._adoption.adopting import adopt
from keras_compat._keras import Layer, Model
from keras_compat._pretrained.text_model import TextModel
from keras_compat._support import class_names as naming_classes


def load(
    name: str | os.PathLike[str],
    class_names: Iterable[str] | None = None,
    revision: str | None = None,
) -> Model:
    """A published model, which takes texts, or images with values from 0 to 255.

    Args:
        name: A name on the Hugging Face Hub, or a local folder.
        class_names: Freezes the body, and gives it a new head with a logit for each name.
        revision: A branch, tag or commit of the repository.
    """
    # The libraries behind these load only for those who use them.
    from keras_compat._pretrained import opening, tokenizer_files

    names = None if class_names is None else _distinct(class_names)
    published = opening.open_pretrained(name, revision, as_features=names is not None)
    model = body = published.model
    head = []
    if names is not None:
        body.trainable = False
        head = _head(len(names))
    if published.folder is not None and published.max_length is not None:
        tokenizer = Tokenize(
            tokenizer_files.definition(
                published.folder, published.max_length, published.lower_case
            ),
            token_types=TYPES in body.input,
            prompt=published.prompt,
            name="tokenizer",
        )
        output_name = "embedding" if published.task == "embedding" else "logits"
        model = _over_texts(tokenizer, body, head or [keras.layers.Identity(name=output_name)])
    elif head:
        model = _stacked(body, head)
    if names is not None:
        naming_classes.give(model, names)  # the loss tells whether classes exclude one another
    elif published.class_names is not None:
        activation = "sigmoid" if published.multi_label else "softmax"
        naming_classes.give(model, published.class_names, activation)
    return adopt(model)


def id_model(model: Model) -> Model:
    """The part of a text model after its tokenizer. It shares the weights, and is all stock Keras.

    Args:
        model: A text model from `load`, trained or not.
    """
    _, _, body, *head = _text_model(model).layers
    stacked = _stacked(body, head)
    naming_classes.copy(model, stacked)
    return adopt(stacked)


def tokenize(model: Model, texts: Any) -> dict[str, np.ndarray]:
    """The inputs of `id_model` by name, padded to the longest text.

    Args:
        model: A text model from `load`.
        texts: A list or array of texts, or of pairs.
    """
    layer = _text_model(model).layers[1]
    return dict(zip(layer.fields, layer.encode(model.as_tensor(texts).numpy()), strict=True))


def _text_model(model: Model) -> Model:
    if not isinstance(model, TextModel):
        raise ValueError(f"Expected a pretrained text model, as it was loaded. Received: {model}")
    return model


def _distinct(class_names: Iterable[str]) -> list[str]:
    names = naming_classes.checked(class_names)
    if len(names) < 2:
        raise ValueError(f"A new head needs two class names or more. Received: {names}")
    name, count = collections.Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"class_names has {name!r} {count} times. Name each class once.")
    return names


def _head(classes: int) -> list[Layer]:
    """Bodies give features of any size. At a variance of 1, optimizers' defaults suit them all."""
    return [
        keras.layers.LayerNormalization(
            epsilon=1e-12, center=False, scale=False, dtype="float32", name="features"
        ),
        keras.layers.Dense(classes, kernel_initializer="zeros", dtype="float32", name="logits"),
    ]


def _over_texts(tokenizer: Tokenize, body: Model, head: Sequence[Layer]) -> Model:
    text = keras.Input((1,), dtype="string", name="text")
    return TextModel(text, _through(tokenizer(text), body, head), name=f"{body.name}_text")


def _stacked(body: Model, head: Sequence[Layer]) -> Model:
    inputs = keras.tree.map_structure(
        lambda x: keras.Input(batch_shape=x.shape, dtype=x.dtype, name=x.name), body.input
    )
    return keras.Model(inputs, _through(inputs, body, head), name=f"{body.name}_model")


def _through(inputs: Any, body: Model, head: Sequence[Layer]) -> keras.KerasTensor:
    outputs = body(inputs)
    if len(outputs.shape) == 3:  # zeros for the padding, or an answer would depend on its batch
        outputs *= keras.ops.cast(keras.ops.expand_dims(inputs[MASK], -1), outputs.dtype)
    for layer in head:
        outputs = layer(outputs)
    return outputs
