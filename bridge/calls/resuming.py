"""What a model that is written in C# adds to its file, so that training goes on after loading.

Its own step may call layers that `Call` does not, and may train only some of the weights.
The record goes where stock Keras ignores it, so a model of built-in layers still opens there.
"""

import functools
from typing import Any, TypedDict

import keras

from bridge.calls import held
from bridge.calls.entries import Config, entries_of, finder
from bridge.calls.layer_peers import LayerPeer
from keras_compat import _keras
from keras_compat._keras import Layer, Model

KEY = "dotnet"
_VERSION = 1
_BEING_SAVED = "_is_being_saved"


class Record(TypedDict, total=False):
    version: int
    parts: dict[str, Config]  # the build config of the layer in each field
    trained: list[int]  # the positions of the optimizer's weights, unless they are the usual ones
    derived: str  # the class of a functional or sequential model
    settings: Config  # what that class adds to the config


class ModelPeer(LayerPeer):
    @property
    def built(self) -> bool:
        """One that has only steps is never called, so it counts as built once its layers are."""
        if vars(self).get("_was_built") or "has_only_steps" not in entries_of(self):
            return bool(vars(self).get("_was_built"))
        layers = _keras.direct_layers(self)
        return bool(layers) and all(layer.built for layer in layers)

    @built.setter
    def built(self, value: bool) -> None:
        vars(self)["_was_built"] = value

    def build_from_config(self, config: Config) -> None:
        record = take_record(config := dict(config))
        super().build_from_config(config)
        _keras.mark_as_called(self)
        restore(self, record)


def keep_record(model: Model, derived: str | None = None) -> None:
    """`derived` is the C# class of a functional or sequential model, which Python does not see."""

    def with_record(config: Config | None) -> Config:
        record = _record(model)
        if derived:
            record |= Record(derived=derived, settings=_settings(model))
        return {**(config or {}), KEY: record}

    def has_build_config() -> bool:
        """Keras takes a model that has one for built, so any other has the record in its config."""
        return bool(model.built if derived else type(model).get_build_config(model))

    def get_config() -> Any:
        config = type(model).get_config(model)
        return config if has_build_config() else with_record(config)

    def get_build_config() -> Any:
        config = type(model).get_build_config(model)
        return with_record(config) if has_build_config() else config

    vars(model).update(get_config=get_config, get_build_config=get_build_config)


def plain_config(model: Model) -> Any:
    """While saving, a second description of the layers would mark them as shared."""
    is_being_saved = _BEING_SAVED in vars(model)
    return {"name": model.name} if is_being_saved else type(model).get_config(model)


def take_record(config: Config) -> Record:
    record: Record = config.pop(KEY, {})
    if record.get("version", _VERSION) > _VERSION:
        raise ValueError("A later release of keras-compat saved this model. Upgrade to load it")
    return record


def plain_model(config: Config) -> Model:
    kind = "Functional" if "input_layers" in config else "Sequential"
    module = "keras.src.models.functional" if kind == "Functional" else "keras"
    entry = {"module": module, "class_name": kind, "registered_name": kind, "config": dict(config)}
    shape = config["layers"][0]["config"].get("batch_shape") if config["layers"] else None
    model = keras.saving.deserialize_keras_object(entry)
    if shape and not model.built:  # a sequential one, which Keras leaves to its build config
        model.build(shape)
    return model


def restore(model: Model, record: Record) -> None:
    if record:
        for name, layer in _parts(model).items():
            if name in record["parts"] and not layer.built:
                layer.build_from_config(record["parts"][name])
        vars(model)["compile_from_config"] = functools.partial(_compile, model, record)


def _settings(model: Model) -> Config:
    vars(model)[_BEING_SAVED] = True
    try:
        return entries_of(model)["config"](True)
    finally:
        del vars(model)[_BEING_SAVED]


def _record(model: Model) -> Record:
    built = {name: layer.get_build_config() for name, layer in _parts(model).items()}
    record = Record(version=_VERSION, parts={name: it for name, it in built.items() if it})
    if optimizer := getattr(model, "optimizer", None):
        trained = list(map(id, _keras.trained_by(optimizer)))
        positions = {id(weight): i for i, weight in enumerate(model.weights)}
        if trained != list(map(id, model.trainable_variables)) and positions.keys() >= set(trained):
            record["trained"] = [positions[key] for key in trained]
    return record


def _parts(model: Model) -> dict[str, Layer]:
    members = held.members(model)
    found = finder(model)().items()
    return {name: it for name, it in found if isinstance(it, keras.Layer) and id(it) in members}


def _compile(model: Model, record: Record, config: Config) -> None:
    """Keras would give the optimizer every trainable weight, and an unbuilt model's none."""
    model.compile(**keras.saving.deserialize_keras_object(config))
    weights = model.weights
    usual = model.trainable_variables
    if trained := [weights[i] for i in record["trained"]] if "trained" in record else usual:
        model.optimizer.build(trained)
