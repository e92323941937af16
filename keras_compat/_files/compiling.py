"""Restores the loss, metrics and optimizer of a Keras 2 file, or of any `.h5` file."""

from collections.abc import Callable, Sequence
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import configs, layer_lists
from keras_compat._files.configs import Config, CustomObjects
from keras_compat._files.errors import missing_object
from keras_compat._files.keras2 import migrations
from keras_compat._files.keras2.values import decode
from keras_compat._keras import Model

# Keras picks these metrics' functions when it first sees the targets.
_CHOSEN_BY_SHAPE = ("accuracy", "acc", "crossentropy", "ce")
_LOSS_SCALING = ("initial_scale", "dynamic_growth_steps")


def compile_model(model: Model, saved: Config, custom_objects: CustomObjects) -> None:
    saved = decode(saved)

    def loss(entry: Any) -> Any:
        return _loss_or_metric(entry, keras.losses, custom_objects)

    def metric(entry: Any) -> Any:
        if entry in _CHOSEN_BY_SHAPE:
            return entry
        return _loss_or_metric(_without_output_prefix(entry, model), keras.metrics, custom_objects)

    model.compile(
        optimizer=_optimizer(optimizer_entry(saved), custom_objects),
        loss=_map(loss, saved.get("loss")),
        loss_weights=saved.get("loss_weights"),
        metrics=_map(metric, _per_output(saved.get("metrics"), model)),
        weighted_metrics=_map(metric, _per_output(saved.get("weighted_metrics"), model)),
    )


def optimizer_entry(saved: Config) -> Any:
    return saved.get("optimizer_config") or saved["optimizer"]


def restore_keras3_optimizer(model: Model, values: Sequence[Any]) -> None:
    model.optimizer.build(model.trainable_variables)
    layer_lists.assign(model.optimizer.variables, values, "The optimizer")


def _map(convert: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, list | tuple):
        return [_map(convert, item) for item in nest]
    if isinstance(nest, dict) and "class_name" not in nest:
        return {key: _map(convert, item) for key, item in nest.items()}
    return None if nest is None else convert(nest)


def _per_output(metrics: Any, model: Model) -> Any:
    """Keras 2 applies a flat list to every output; Keras 3 wants a list for each."""
    ends = _keras.symbolic_ends(model)
    if not metrics or not isinstance(metrics, list | tuple):
        return metrics or None
    count = len(model.outputs) if ends else 1
    if not all(isinstance(item, list | tuple) for item in metrics):
        metrics = [metrics] * count
    lists = [[metric for metric in group if metric is not None] for group in metrics]
    if count == 1:
        return lists[0] or None
    if ends and isinstance(ends[1], dict):
        return dict(zip(sorted(ends[1]), lists, strict=True))
    return lists


def _without_output_prefix(entry: Any, model: Model) -> Any:
    """Keras puts the output's name before a metric's again, each time that it compiles."""
    outputs = getattr(model, "output_names", [])
    if len(outputs) > 1 and isinstance(entry, dict) and isinstance(entry["config"], dict):
        for output in outputs:
            if (name := entry["config"].get("name", "")).startswith(f"{output}_"):
                return {**entry, "config": {**entry["config"], "name": name[len(output) + 1 :]}}
    return entry


def _loss_or_metric(entry: Any, module: Any, custom_objects: CustomObjects) -> Any:
    if isinstance(entry, dict) and entry["class_name"] == "function":
        entry = entry["config"]
    if isinstance(entry, str):
        return _by_name(entry, module, custom_objects)
    name, arguments = entry.get("registered_name") or entry["class_name"], dict(entry["config"])
    if arguments.get("reduction") == "auto":
        del arguments["reduction"]
    if (custom := configs.find_custom(name, custom_objects)) is not None:
        return custom.from_config(arguments) if hasattr(custom, "from_config") else custom
    function = arguments.pop("fn", None)
    if name == "MeanMetricWrapper":
        function = _loss_or_metric(function, module, custom_objects)
        if isinstance(function, str):
            function = getattr(module, function, None) or keras.losses.get(function)
        return module.MeanMetricWrapper(function, **arguments)
    if not isinstance(built_in := getattr(module, name, None), type):
        raise missing_object(name)
    return built_in(**arguments)


def _by_name(name: str, module: Any, custom_objects: CustomObjects) -> Any:
    if (custom := configs.find_custom(name, custom_objects)) is not None:
        return custom() if isinstance(custom, type) else custom
    name = {"kullback_leibler_divergence": "kl_divergence", "logcosh": "log_cosh"}.get(name, name)
    try:
        module.get(name)  # else an unknown name would fail only in `fit`
    except ValueError as error:
        raise missing_object(name) from error
    return name


def _optimizer(entry: Any, custom_objects: CustomObjects) -> Any:
    if isinstance(entry, str):
        return keras.optimizers.get(entry)
    migrations.apply_to_optimizer(entry)
    arguments = dict(entry["config"])
    if "inner_optimizer" in arguments:
        inner = _optimizer(arguments["inner_optimizer"], custom_objects)
        scaling = {key: arguments[key] for key in _LOSS_SCALING if arguments.get(key)}
        return keras.optimizers.LossScaleOptimizer(inner, **scaling)
    if isinstance(rate := arguments.get("learning_rate"), dict):
        schedule = configs.find_class(rate, custom_objects, [keras.optimizers.schedules])
        arguments["learning_rate"] = schedule.from_config(rate["config"])
    return configs.find_class(entry, custom_objects, [keras.optimizers])(**arguments)
