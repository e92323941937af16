"""The Python side of layers, models and metrics that are C# subclasses."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

import keras_compat as kc
from bridge.calls import structures
from bridge.calls.parts import SAVED_MODULE
from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat.training.step import default_step

Entries = dict[str, Callable[..., Any]]


@dataclass
class Batch:
    x: Any
    y: Any
    sample_weight: Any


class _Peer:
    _entries: Entries

    def get_config(self) -> Any:
        return self._entries["config"](True)

    def base_config(self) -> Any:
        return super().get_config()  # type: ignore[misc]


class _LayerPeer(_Peer):
    def build(self, input_shape: Any) -> None:
        shapes: list[Any] = []
        keras.tree.map_shape_structure(shapes.append, input_shape)
        track(self, self._entries["build"](shapes))

    def call(self, inputs: Any, training: bool | None = False) -> Any:
        vars(self)["_input_dtypes"] = [
            keras.backend.standardize_dtype(x.dtype) for x in keras.tree.flatten(inputs)
        ]
        outputs = self._entries["call"]((inputs, bool(training)))
        return outputs[0] if len(outputs) == 1 else outputs

    def get_build_config(self) -> Any:
        config = super().get_build_config()  # type: ignore[misc]
        return config and {**config, "input_dtypes": vars(self).get("_input_dtypes")}

    def build_from_config(self, config: dict[str, Any]) -> None:
        if config:
            super().build_from_config(config)  # type: ignore[misc]
            self.build_parts(config["input_shape"], config.get("input_dtypes"))

    def build_parts(self: Any, input_shape: Any, dtypes: list[str] | None = None) -> None:
        """Inner layers make their weights when first called, so call them on placeholders."""
        if not all(layer.built for layer in _keras.all_layers(self)):
            remaining = iter(dtypes or [])
            inputs = keras.tree.map_shape_structure(
                lambda shape: keras.KerasTensor(shape, next(remaining, self.input_dtype)),
                input_shape,
            )
            self.compute_output_spec(inputs)


class _MetricPeer(_Peer):
    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        self._entries["update"]((y_true, y_pred, sample_weight))

    def result(self) -> Any:
        return self._entries["result"](True)

    def reset_state(self) -> None:
        self._entries["reset"](True)


_BASES = {
    "layer": (_LayerPeer, keras.Layer),
    "model": (_LayerPeer, keras.Model),
    "metric": (_MetricPeer, keras.Metric),
}


@functools.cache
def _peer_class(kind: str, class_name: str) -> type:
    return type(class_name, _BASES[kind], {"__module__": SAVED_MODULE})


def make_peer(
    kind: str, class_name: str, number: int, entries: Entries, name: str | None, dtype: str | None
) -> Any:
    peer = _peer_class(kind, class_name)(name=name, dtype=dtype)
    connect(kc.adopt(peer) if kind == "model" else peer, number, entries)
    return peer


def connect(peer: Any, number: int, entries: Entries) -> None:
    # Straight into the instance, where Keras does not take them for state to save.
    vars(peer).update(_peer_number=number, _entries=entries)
    if step := entries.get("train_step"):
        unpack = keras.utils.unpack_x_y_sample_weight
        vars(peer)["train_step"] = lambda data: step(Batch(*unpack(data)))


def track(peer: Any, parts: dict[str, Any]) -> None:
    """The names are those of C# fields, and become the keys of the saved weights."""
    for name, part in parts.items():
        setattr(peer, f"part_{name}", part)


def base_config(part: Any) -> Any:
    if isinstance(part, _Peer):
        return part.base_config()
    return part.get_config() if hasattr(part, "get_config") else {"name": part.__name__}


def reset_metric(metric: Any) -> None:
    if isinstance(metric, _Peer):
        keras.Metric.reset_state(metric)
    else:
        metric.reset_state()


def revivable(class_name: str, factory: Callable[[Any], Any]) -> type:
    def from_config(cls: type, config: dict[str, Any]) -> Any:
        peer = factory(config)
        peer.name = config.get("name", peer.name)
        if isinstance(peer, keras.Layer):
            if not config.get("trainable", True):
                peer.trainable = False
            if config.get("dtype"):
                peer.dtype_policy = keras.dtype_policies.get(config["dtype"])
        return peer

    return type(class_name, (keras.Layer,), {"from_config": classmethod(from_config)})


def default_train_step(model: Model, batch: Batch) -> Any:
    return default_step(model, (batch.x, batch.y, batch.sample_weight))


def compute_loss(model: Model, batch: Batch, predictions: list[Tensor]) -> Tensor:
    y_pred = structures.as_targets(model, predictions)
    return model.compute_loss(batch.x, batch.y, y_pred, batch.sample_weight)


def compute_metrics(model: Model, batch: Batch, loss: Tensor, predictions: list[Tensor]) -> Any:
    rows = tf.shape(keras.tree.flatten(batch.x)[0])[0]
    _keras.loss_tracker(model).update_state(loss, sample_weight=rows)
    y_pred = structures.as_targets(model, predictions)
    return model.compute_metrics(batch.x, batch.y, y_pred, batch.sample_weight)
