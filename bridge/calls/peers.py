"""Makes the Python side of objects that are C# subclasses, and makes them again from a config."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

import keras_compat as kc
from bridge import _private
from bridge.calls import held, layer_peers, resuming, steps
from bridge.calls.entries import Config, Entries, Peer, finder, returned
from bridge.calls.parts import SAVED_MODULE, Schedule
from gradients._tf import Tensor
from keras_compat._keras import Layer, Model


class _MetricPeer(Peer):
    def update_state(
        self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None
    ) -> None:
        self._entries["update"]((y_true, y_pred, sample_weight))

    def result(self) -> Tensor:
        return self._entries["result"](True)

    def reset_state(self) -> None:
        self._entries["reset"](True)


class _OptimizerPeer(Peer):
    built: bool

    def build(self, variables: list[keras.Variable]) -> None:
        if not self.built:
            super().build(variables)  # type: ignore[misc]
            self._entries["build_state"](variables)

    def update_step(self, gradient: Tensor, variable: tf.Variable, learning_rate: Tensor) -> None:
        # C# gets the variable that it built its state for, and an embedding's gradient whole.
        weight = _private.as_built_for(self, variable)
        gradient, rate = (
            tf.cast(tf.convert_to_tensor(x), variable.dtype) for x in (gradient, learning_rate)
        )
        self._entries["update_step"]((gradient, weight, rate))


class _LossPeer(Peer):
    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return returned(self._entries["losses"]((y_true, y_pred)), self, "Call")


class _SchedulePeer(Peer):
    def __call__(self, step: Tensor) -> Tensor:
        rate = self._entries["rate"](keras.ops.cast(step, "float32"))
        return keras.ops.cast(returned(rate, self, "Call"), "float32")

    def base_config(self) -> Config:
        return {}


_BASES = {
    "layer": (layer_peers.LayerPeer, keras.Layer),
    "cell": (layer_peers.CellPeer, keras.Layer),
    "model": (resuming.ModelPeer, keras.Model),
    "metrics": (_MetricPeer, keras.Metric),
    "optimizers": (_OptimizerPeer, keras.Optimizer),
    "losses": (_LossPeer, keras.Loss),
    "optimizers.schedules": (_SchedulePeer, Schedule),
}


@functools.cache
def _peer_class(kind: str, class_name: str) -> type:
    return type(class_name, _BASES[kind], {"__module__": SAVED_MODULE})


def make_peer(kind: str, class_name: str, number: int, entries: Entries, settings: Config) -> Any:
    given = {name: value for name, value in settings.items() if value is not None}
    peer = _peer_class(kind, class_name)(**given)
    if kind == "model":
        resuming.keep_record(kc.adopt(peer))
    _connect(peer, number, entries)
    return peer


def derive(model: Model, class_name: str, number: int, entries: Entries) -> None:
    """Gives a functional or sequential model the steps of a class that derives from it."""
    _connect(model, number, entries)
    resuming.keep_record(model, class_name)


def _connect(peer: Any, number: int, entries: Entries) -> None:
    # Straight into the instance, where Keras does not take them for state to save.
    vars(peer).update(_peer_number=number, _entries=entries)
    if "compute_mask" in entries:
        layer_peers.use_own_masks(peer)
    if isinstance(peer, keras.Model):
        held.keep_optimizers(peer, finder(peer))
        steps.use_own(peer)


def is_subclass(layer: Layer) -> bool:
    return isinstance(layer, layer_peers.LayerPeer)


def base_config(part: Any) -> Any:
    if isinstance(part, Peer):
        return part.base_config()
    if isinstance(part, keras.Model):
        return resuming.plain_config(part)
    return part.get_config() if hasattr(part, "get_config") else {"name": part.__name__}


def reset_metric(metric: keras.Metric) -> None:
    if isinstance(metric, Peer):
        keras.Metric.reset_state(metric)
    else:
        metric.reset_state()


def revivable(class_name: str, factory: Callable[[Config], Any]) -> type:
    """A class for Keras's custom objects, whose instances come from a C# factory."""
    return _reviving(class_name, lambda config, record: factory(record.get("settings", config)))


def revivable_layer(class_name: str, factory: Callable[[Config], Layer]) -> type:
    """Keras builds the instances of such a class last, within their models' name scopes."""
    return type(class_name, (revivable(class_name, factory), keras.Layer), {})


def revivable_around_layers(class_name: str, factory: Callable[[Config, Model], Model]) -> type:
    def make(config: Config, record: resuming.Record) -> Model:
        if "derived" not in record:
            raise ValueError(f"{class_name} is not made from layers, so its factory takes no model")
        return factory(record["settings"], resuming.plain_model(config))

    return _reviving(class_name, make)


def _reviving(class_name: str, make: Callable[[Config, resuming.Record], Any]) -> type:
    def from_config(config: Config) -> Any:
        record = resuming.take_record(config := dict(config))
        if (part := make(config, record)) is None:
            raise ValueError(f"The factory for {class_name} returned null")
        _restore_settings(part, config)
        resuming.restore(part, record)
        return part

    # An .h5 file's optimizer is made by calling its class.
    body = {"from_config": staticmethod(from_config), "__new__": lambda _, **kw: from_config(kw)}
    return type(class_name, (), body)


def _restore_settings(part: Any, config: Config) -> None:
    """Those of the base class, which a factory need not pass on."""
    if hasattr(part, "name"):
        part.name = config.get("name", part.name)
    if isinstance(part, keras.Layer):
        if not config.get("trainable", True):
            part.trainable = False
        if config.get("dtype"):
            part.dtype_policy = keras.dtype_policies.get(config["dtype"])
        layer_peers.gather_if_unbuilt(part)
    elif isinstance(part, _OptimizerPeer | _LossPeer):
        for name in (part.base_config().keys() & config.keys()) - {"dtype"}:
            is_saved_object = isinstance(value := config[name], dict)
            revived = keras.saving.deserialize_keras_object(value) if is_saved_object else value
            setattr(part, name, revived)


def scope(custom_objects: dict[str, Any]) -> Callable[[], Any]:
    return functools.partial(keras.saving.custom_object_scope, custom_objects)
