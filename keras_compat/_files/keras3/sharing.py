"""Rebuilds a Keras 3 functional model that shares a layer with a model nested in it.

A file numbers a layer's calls within each model, but Keras's reader counts them across all models,
and so silently connects such a layer wrongly.
"""

from typing import Any

import keras

from keras_compat._files import configs
from keras_compat._files.configs import Config
from keras_compat._files.errors import Refusal
from keras_compat._keras import Model


def readers(config: Config) -> dict[str, Any]:
    """Custom objects that take the place of Keras's reader, if this config needs that."""
    entries = configs.entries(config)
    shares = any("shared_object_id" in entry and "inbound_nodes" in entry for entry in entries)
    return {"Functional": _FunctionalReader} if shares else {}


class _NotYetComputed(Exception):
    pass


class _FunctionalReader:
    def __init__(self, entries: list[Config]) -> None:
        deserialize = keras.saving.deserialize_keras_object
        self._layers = {entry["name"]: deserialize(entry) for entry in entries}
        self._results = {
            name: [[layer.output]] if isinstance(layer, keras.layers.InputLayer) else []
            for name, layer in self._layers.items()
        }

    @classmethod
    def from_config(cls, config: Config) -> Model:
        reader = cls(config["layers"])
        waiting = {entry["name"]: list(entry["inbound_nodes"]) for entry in config["layers"]}
        while any(waiting.values()):
            if not sum(reader._call_while_ready(name, nodes) for name, nodes in waiting.items()):
                raise Refusal("The inputs of some layers are never computed")
        return keras.Model(
            reader._ends(config["input_layers"]),
            reader._ends(config["output_layers"]),
            name=config.get("name"),
            trainable=config.get("trainable", True),
        )

    def _call_while_ready(self, name: str, nodes: list[Config]) -> int:
        before = len(nodes)
        while nodes:
            try:
                node = self._resolve(nodes[0])
            except _NotYetComputed:
                break
            result = self._layers[name](*node["args"], **node["kwargs"])
            self._results[name].append(keras.tree.flatten(result))
            del nodes[0]
        return before - len(nodes)

    def _resolve(self, saved: Any) -> Any:
        if isinstance(saved, list):
            return [self._resolve(item) for item in saved]
        if not isinstance(saved, dict):
            return saved
        match saved.get("class_name"):
            case None:
                return {key: self._resolve(item) for key, item in saved.items()}
            case "__tuple__":
                return tuple(self._resolve(saved["config"]["value"]))
            case "__keras_tensor__":
                name, call, output = saved["config"]["keras_history"]
                if call >= len(self._results[name]):
                    raise _NotYetComputed
                return self._results[name][call][output]
        return keras.saving.deserialize_keras_object(saved)

    def _ends(self, saved: Any) -> Any:
        if isinstance(saved, dict):
            return {key: self._ends(item) for key, item in saved.items()}
        if not isinstance(saved[0], str):
            return [self._ends(item) for item in saved]
        name, call, output = saved
        # Here, and only here, the calls of a nested functional model count from 1.
        first = 1 if isinstance(self._layers[name], keras.Function) else 0
        return self._results[name][call - first][output]
