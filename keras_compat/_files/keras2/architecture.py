"""Builds a Keras 3 model from a Keras 2 config."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import configs
from keras_compat._files.configs import Config, CustomObjects
from keras_compat._files.errors import Refusal
from keras_compat._files.keras2 import arguments, graph_nodes, masking, migrations
from keras_compat._files.keras2.operators import TENSOR, TensorFlowOperator
from keras_compat._files.keras2.values import decode
from keras_compat._keras import Layer, Model

_OPERATORS = ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer")
_SIDE_EFFECTS = ("AddLoss", "AddMetric")
_WITHOUT_EQUAL = ("InstanceProperty", "InstanceMethod", "ClassMethod", "DenseFeatures", "Merge")
# The arguments in which built-in layers hold other layers.
_WRAPPED = ("layer", "backward_layer", "cell", "cells", "activation")
_SIGNS_OF_A_LAYER = ("trainable", "layers")
_CONSTANT = "_CONSTANT_VALUE"


class Layout:
    """Keras 2's order and class names for the layers, by which its files arrange the weights."""

    def __init__(self) -> None:
        self.members: dict[Layer, list[Layer]] = {}
        self.class_names: dict[Layer, str] = {}

    def layers_of(self, layer: Layer) -> list[Layer]:
        if layer in self.members:
            return self.members[layer]
        return _keras.direct_layers(layer)

    def class_name(self, layer: Layer) -> str:
        return self.class_names.get(layer, type(layer).__name__)


def build(config: Config, custom_objects: CustomObjects, version: str) -> tuple[Model, Layout]:
    builder = _Builder(custom_objects, masking.uses_masks(config, custom_objects))
    config = decode(config)
    migrations.apply(config, custom_objects, version)
    model = builder.layer(config)
    if not model.built and config.get("build_config"):
        model.build_from_config(config["build_config"])
    for layer in _keras.all_layers(model):
        if not layer.trainable and not isinstance(layer, keras.Model):
            # For the sublayers made in `build`. An assignment that changes nothing is skipped.
            keras.Layer.trainable.fset(layer, False)
    return model, builder.layout


class _Builder:
    def __init__(self, custom_objects: CustomObjects, uses_masks: bool) -> None:
        self.custom_objects = custom_objects
        self._uses_masks = uses_masks
        self.layout = Layout()
        self._shared: dict[int, Layer] = {}

    def layer(self, entry: Config) -> Layer:
        shared_id = entry.get("shared_object_id")
        if shared_id in self._shared:
            return self._shared[shared_id]
        layer = self._make(entry)
        self.layout.class_names[layer] = entry["class_name"].rpartition(">")[2]
        if shared_id is not None:
            self._shared[shared_id] = layer
        return layer

    def _make(self, entry: Config) -> Layer:
        kind, saved = entry["class_name"], entry["config"]
        if isinstance(saved, dict) and saved.get("name"):
            saved = {**saved, "name": _without_slashes(saved["name"])}
        if configs.find_custom(entry.get("registered_name") or kind, self.custom_objects) is None:
            if kind == "Sequential":
                return self._sequential(saved if isinstance(saved, dict) else {"layers": saved})
            if "input_layers" in saved:
                return self._functional(saved)
            if kind == "InputLayer":
                return _input_layer(saved)
            if kind == "Lambda":
                return arguments.lambda_layer(saved, self.custom_objects)
            if kind in _WITHOUT_EQUAL:
                raise Refusal(
                    f"Keras 3 has no equal of Keras 2's {kind} layer",
                    "Save the model as a SavedModel, or supply that class as a custom object.",
                )
        layer_class = configs.find_class(
            entry, self.custom_objects, (keras.layers, _keras.KERAS2_LAYERS)
        )
        if not isinstance(layer_class, type):
            return keras.layers.Lambda(layer_class, name=saved.get("name"))
        # `from_config` wants wrapped layers serialized, and takes a custom object's name for that.
        wrapped: dict[str, Layer] = {}
        saved = {key: self._set_aside(key, value, wrapped) for key, value in saved.items()}
        translated = arguments.translate(layer_class, saved, self.custom_objects)
        if self._uses_masks:
            layer_class = masking.substitute(layer_class, entry["config"])
        with keras.saving.custom_object_scope({**self.custom_objects, **wrapped}):
            return layer_class.from_config(translated)  # type: ignore[attr-defined]

    def _set_aside(self, key: str, value: Any, wrapped: dict[str, Layer]) -> Any:
        if isinstance(value, list):
            return [self._set_aside(key, item, wrapped) for item in value]
        if not isinstance(value, dict) or not isinstance(value.get("config"), dict | list):
            return value
        if key not in _WRAPPED and not any(sign in value["config"] for sign in _SIGNS_OF_A_LAYER):
            return value
        layer = self.layer(value)
        if key == "activation":
            return layer
        name = f"wrapped layer {len(wrapped)}"
        wrapped[name] = layer
        return name

    def _sequential(self, saved: Config) -> Model:
        entries = saved["layers"]
        layers = [self.layer(entry) for entry in entries]
        first = entries[0]["config"] if entries else {}
        start = []
        if entries and entries[0]["class_name"] != "InputLayer":
            own_shape = first.get("batch_input_shape") if isinstance(first, dict) else None
            if shape := own_shape or saved.get("build_input_shape"):
                dtype = first.get("dtype") if own_shape else None
                start = [_input_layer({"batch_input_shape": shape, "dtype": dtype})]
        model = keras.Sequential(start + layers, saved.get("trainable", True), saved.get("name"))
        self.layout.members[model] = layers
        return model

    def _functional(self, saved: Config) -> Model:
        entries = {entry["name"]: entry for entry in saved["layers"]}
        graph = _Graph(entries, [saved["input_layers"], saved["output_layers"]])
        layers = {
            name: self.layer(entry)
            for name, entry in entries.items()
            if entry["class_name"] not in _OPERATORS + _SIDE_EFFECTS
        }
        if any(entry["class_name"] in _SIDE_EFFECTS for entry in entries.values()):
            warnings.warn(
                f"Keras 3 has no add_loss or add_metric on a model, so {saved.get('name')} "
                "predicts as before but trains without those terms.",
                stacklevel=2,
            )
        graph.connect(layers)
        model = keras.Model(
            _unwrap(graph.resolve(saved["input_layers"])),
            _unwrap(graph.resolve(saved["output_layers"])),
            name=saved.get("name"),
            trainable=saved.get("trainable", True),
        )
        self.layout.members[model] = list(layers.values())
        return model


class _Graph:
    """Replays the calls of a functional model. A reference is [layer, call, output, keywords?]."""

    def __init__(self, entries: dict[str, Config], ends: Any) -> None:
        self._entries = entries
        self._results: dict[str, list[list[Any]]] = {name: [] for name in entries}
        # A nested model's calls are numbered from 0 or 1, by version and by how it was built.
        self._first_call: dict[str, int] = {}
        nodes = [entry["inbound_nodes"] for entry in entries.values()]
        for name, call, *_ in self._references([ends, nodes]):
            if name in entries:
                self._first_call[name] = min(call, self._first_call.get(name, call))

    def connect(self, layers: dict[str, Layer]) -> None:
        waiting = {}
        for name, entry in self._entries.items():
            if entry["class_name"] == "InputLayer":
                self._results[name].append([layers[name].output])
            elif entry["class_name"] not in _SIDE_EFFECTS and entry["inbound_nodes"]:
                waiting[name] = list(entry["inbound_nodes"])
        while waiting:
            progressed = False
            for name, nodes in list(waiting.items()):
                while nodes and all(map(self._is_ready, self._references(nodes[0]))):
                    result = self._call(name, layers.get(name), nodes.pop(0))
                    self._results[name].append(keras.tree.flatten(result))
                    progressed = True
                if not nodes:
                    del waiting[name]
            if not progressed:
                raise Refusal(f"The inputs of the layer {next(iter(waiting))} are never computed")

    def resolve(self, nest: Any, convert: Callable[[Any], Any] = lambda tensor: tensor) -> Any:
        if self._is_reference(nest):
            name, call, output = nest[:3]
            if name == _CONSTANT:
                return output
            return convert(self._results[name][call - self._first_call[name]][output])
        if isinstance(nest, list | tuple):
            return type(nest)(self.resolve(item, convert) for item in nest)
        if isinstance(nest, dict):
            return {key: self.resolve(item, convert) for key, item in nest.items()}
        return nest

    def _call(self, name: str, layer: Layer | None, node: Any) -> Any:
        # Each reference in the first argument repeats the call's keywords.
        keywords: Config = next(
            (found[3] for found in self._references(node) if len(found) == 4), {}
        )
        if layer is None:
            return self._call_operator(name, node, keywords)
        inputs = _unwrap(self.resolve(node))
        keywords = {key: item for key, item in self.resolve(keywords).items() if item is not None}
        if "training" not in inspect.signature(layer.call).parameters:
            keywords.pop("training", None)
        is_recurrent = isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional)
        if is_recurrent and isinstance(inputs, list):
            inputs, *keywords["initial_state"] = inputs
        return layer(inputs, **keywords)

    def _call_operator(self, name: str, node: Any, keywords: Config) -> Any:
        tensors: list[Any] = []

        def mark(tensor: Any) -> Config:
            tensors.append(tensor)
            return {TENSOR: len(tensors) - 1}

        saved, first = self._entries[name]["config"], self.resolve(node, mark)
        if "node_def" in saved:
            (function, keywords), first = graph_nodes.as_call(saved, first), None
        else:
            function, keywords = saved["function"], self.resolve(keywords, mark)
        repeats = len(self._results[name])
        return TensorFlowOperator(
            function,
            first,
            keywords,
            name=_without_slashes(f"{name}_call_{repeats}" if repeats else name),
        )(tensors)

    def _is_ready(self, reference: Any) -> bool:
        name, call = reference[:2]
        return bool(name == _CONSTANT or call - self._first_call[name] < len(self._results[name]))

    def _is_reference(self, nest: Any) -> bool:
        if not isinstance(nest, list | tuple) or len(nest) not in (3, 4):
            return False
        if not isinstance(nest[0], str) or not isinstance(nest[1], int):
            return False
        if nest[0] != _CONSTANT and nest[0] not in self._entries:
            raise Refusal(f"The model uses the output of {nest[0]}, but has no such layer")
        return True

    def _references(self, nest: Any) -> Iterator[Any]:
        if self._is_reference(nest):
            yield nest
            nest = nest[3:]
        if isinstance(nest, dict):
            nest = list(nest.values())
        if isinstance(nest, list | tuple):
            for item in nest:
                yield from self._references(item)


def _input_layer(saved: Config) -> Layer:
    return keras.layers.InputLayer(
        batch_shape=saved["batch_input_shape"],
        dtype=saved.get("dtype") if isinstance(saved.get("dtype"), str) else None,
        sparse=saved.get("sparse"),
        ragged=saved.get("ragged"),
        name=saved.get("name"),
    )


def _without_slashes(name: str) -> str:
    return name.replace("/", "_")  # Keras 3 keeps the slash for paths


def _unwrap(nest: Any) -> Any:
    return nest[0] if isinstance(nest, list) and len(nest) == 1 else nest
