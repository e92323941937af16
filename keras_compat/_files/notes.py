"""What Keras leaves out of its files, kept in the HDF5 where stock Keras does not look.

A JSON attribute holds a note for each layer's place. A group holds the states of stateful recurrent
layers, and the weights of LoRA layers as they were before Keras merged them.
"""

import json
from typing import Any, TypedDict

import keras
import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import layer_lists, stores, vocabularies
from keras_compat._keras import Layer
from keras_compat._support import class_names

_KEY = "keras_compat"


class Note(TypedDict, total=False):
    trainable: list[bool]  # the layer, then each of its own weights
    policy: str
    fused: bool
    seeds: list[list[int]]
    tokens: list[vocabularies.Token]
    idf_weights: list[float]
    bin_boundaries: list[float]
    lora: list[float]  # the rank and alpha
    class_names: list[str]
    class_activation: str


Notes = dict[str, Note]


def write(layers: stores.Places, store: Any) -> None:
    """Call it first, since the notes of sharded weights are looked for in the first shard."""
    notes = {place: _note(layer) for place, layer in layers.items()}
    store.h5_file.attrs[_KEY] = json.dumps(notes)
    for place, layer in layers.items():
        stores.put(store, f"{_KEY}/{place}", _unsaved_variables(layer))


def read(file: Any) -> Notes:
    notes: Notes = json.loads(file.attrs.get(_KEY, "{}"))
    return notes


def _note(layer: Layer) -> Note:
    note = Note(trainable=[part.trainable for part in (layer, *_keras.own_weights(layer))])
    if _has_plain_policy(layer):
        note["policy"] = layer.dtype_policy.name
    if isinstance(layer, keras.layers.LayerNormalization) and vars(layer).get("fused") is True:
        note["fused"] = True
    if states := _keras.own_seed_states(layer):
        note["seeds"] = [state.numpy().tolist() for state in states]
    if isinstance(layer, _keras.IndexLookup):
        note["tokens"] = vocabularies.tokens_of(layer)
        if layer.output_mode == "tf_idf" and note["tokens"]:
            note["idf_weights"] = layer.idf_weights_const.numpy().tolist()
    if _adapts_bins(layer) and layer.bin_boundaries is not None:
        note["bin_boundaries"] = [float(boundary) for boundary in layer.bin_boundaries]
    if lora := _lora(layer):
        note["lora"] = lora
    if isinstance(layer, keras.Model) and (names := class_names.of(layer)) is not None:
        note["class_names"] = names
        if isinstance(activation := getattr(layer, "class_activation", None), str):
            note["class_activation"] = activation
    return note


def _has_plain_policy(layer: Layer) -> bool:
    """A model's own policy only decides how `compile` wraps the optimizer, which is saved."""
    return type(layer.dtype_policy) is keras.DTypePolicy and not isinstance(layer, keras.Model)


def _adapts_bins(layer: Layer) -> bool:
    return isinstance(layer, keras.layers.Discretization) and layer.num_bins is not None


def _lora(layer: Layer) -> list[float]:
    is_enabled = getattr(layer, "lora_enabled", False) and hasattr(layer, "lora_alpha")
    return [float(layer.lora_rank), float(layer.lora_alpha)] if is_enabled else []


def recurrent_states(layer: Layer) -> list[Any]:
    """Keras does not count them among a model's variables."""
    is_stateful = isinstance(layer, keras.layers.RNN) and layer.stateful
    return list(keras.tree.flatten(layer.states or [])) if is_stateful else []


def _unsaved_variables(layer: Layer) -> list[Any]:
    return _keras.own_weights(layer) if _lora(layer) else recurrent_states(layer)


def restore_settings(layer: Layer, note: Note) -> None:
    """Those that a config lacks."""
    # A layer that another makes in its own code has taken the policy of the loading process.
    if "policy" in note and _has_plain_policy(layer):
        policy = keras.DTypePolicy(note["policy"])
        if policy != layer.dtype_policy and policy.variable_dtype == layer.variable_dtype:
            layer.dtype_policy = policy
    if note.get("fused"):
        layer.fused = True
    if "class_names" in note and class_names.of(layer) is None:  # a subclass may set its own
        class_names.give(layer, note["class_names"], note.get("class_activation"))
    # No config describes the projections inside an attention layer.
    if "lora" in note and layer.built and getattr(layer, "lora_enabled", None) is False:
        layer.enable_lora(int(note["lora"][0]), note["lora"][1])
    # A weight's flag is not saved, and a model's flag overwrites those of its layers.
    own, *flags = note["trainable"]
    _keras.set_own_trainable(layer, own)
    if len(flags) == len(weights := _keras.own_weights(layer)):
        for weight, flag in zip(weights, flags, strict=True):
            weight.trainable = flag


def restore_variables(layer: Layer, note: Note, store: Any, place: str) -> None:
    """Weights also fit a layer with other random streams, another LoRA or another batch size."""
    states = _keras.own_seed_states(layer)
    if len(states) == len(note.get("seeds", [])):
        for state, saved in zip(states, note.get("seeds", []), strict=True):
            state.assign(saved)
    variables = _unsaved_variables(layer)
    if variables and note.get("lora", []) == _lora(layer):
        values = stores.take(store, f"{_KEY}/{place}")
        if [value.shape for value in values] == [variable.shape for variable in variables]:
            layer_lists.assign(variables, values, layer.name)


def differs_in_adaptation(layer: Layer, note: Note) -> bool:
    present = _note(layer)
    keys = ("tokens", "idf_weights", "bin_boundaries")
    return any(note.get(key) and note.get(key) != present.get(key) for key in keys)


def restore_adaptation(layer: Layer, note: Note) -> None:
    if "bin_boundaries" in note and _adapts_bins(layer):
        layer.bin_boundaries = note["bin_boundaries"]
    if "tokens" in note and isinstance(layer, _keras.IndexLookup):
        vocabularies.set_tokens(layer, note["tokens"])
        if "idf_weights" in note:
            weights = tf.constant(note["idf_weights"], keras.config.floatx())
            layer.idf_weights = tf.Variable(weights, trainable=False)
            layer.idf_weights_const = layer.idf_weights.value()
        if _keras.is_adaptable(layer):
            layer.input_vocabulary = layer.input_idf_weights = None  # they were for stock Keras
