"""Building, calling, fitting and running layers and models."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

import keras_compat as kc
from bridge.calls import (
    advice,
    arrays,
    datasets,
    delegates,
    layer_peers,
    masks,
    preconditions,
    steps,
    strays,
    structures,
    tensors,
)
from bridge.calls.feeds import Watch
from bridge.calls.runtime import weight_access
from bridge.calls.runtime.exclusion import exclusive
from bridge.calls.structures import Nest, unwrapped
from bridge.calls.tables import takes_tables
from bridge.ndarray import Array
from keras_compat import _keras
from keras_compat._keras import Layer, Model
from keras_compat._support import masking
from keras_compat._training import entry_points as training
from keras_compat._training.hooks import SamplingCallback
from keras_compat.data.rows import require_positive

Data: TypeAlias = "Nest | datasets.Plan"

_DEFAULT_BATCH_SIZE = 32
_COUNTS = (
    "batch_size",
    "steps",
    "steps_per_epoch",
    "validation_batch_size",
    "validation_freq",
    "validation_steps",
)


def functional(inputs: Nest, outputs: Nest, name: str | None) -> Model:
    if isinstance(outputs, dict):
        outputs = [_named(x, key) for key, x in outputs.items()]
    return kc.Model(unwrapped(inputs), unwrapped(outputs), name=name)


def _named(output: Any, name: str) -> Nest:
    """By a layer, since Keras would put a dict of outputs in the order of the alphabet."""
    if not keras.backend.is_keras_tensor(output) or _keras.producer_name(output) == name:
        return output
    return keras.layers.Identity(name=name, dtype=output.dtype)(output)


def sequential(layers: list[Layer], name: str | None) -> Model:
    return kc.Sequential(layers, name=name)


def clone(model: Model, custom_objects: dict[str, Any] | None) -> Model:
    def copy(layer: Layer) -> Layer:
        return masking.pass_on(type(layer).from_config(layer.get_config()))

    is_graph = isinstance(model, keras.Function | keras.Sequential)
    with keras.saving.custom_object_scope(delegates.for_cloning(model) | (custom_objects or {})):
        return kc.models.clone_model(model, clone_function=copy if is_graph else None)


def exclusively(target: Any, method: str, /, *args: Any, **kwargs: Any) -> Any:
    with exclusive(target):
        return getattr(target, method)(*args, **kwargs)


def apply(layer: Layer, /, *inputs: Nest, **options: Any) -> Nest:
    values = [keras.tree.map_structure(tensors.as_tensor, value) for value in inputs]
    if isinstance(layer, keras.Model):
        values = [structures.as_inputs(layer, values[0])]
    else:
        preconditions.require_values(layer, values)
    with _while_building(layer), strays.calling(layer):
        return masks.note(layer(*values, **options))


def build(layer: Layer, shapes: list[tuple[int | None, ...]]) -> None:
    with exclusive(layer):
        if not layer.built:
            layer.build(unwrapped(shapes))
            if hasattr(layer, "build_parts"):
                layer.build_parts(unwrapped(shapes), {})


def set_trainable(layer: Layer, value: bool) -> None:
    """TensorFlow skips an assignment of the same value, which would leave the parts as they are."""
    for part in _keras.all_layers(layer):
        part.trainable = value


def get_weights(layer: Layer) -> list[Array]:
    with weight_access.reading(layer):
        return list(layer.get_weights())


def set_weights(layer: Layer, values: list[Array]) -> None:
    with weight_access.replacing(layer):
        weights = layer.weights
        if len(values) != len(weights):
            raise ValueError(f"{layer.name} has {len(weights)} weights. Received {len(values)}.")
        for weight, value in zip(weights, values, strict=True):
            if tuple(weight.shape) != tuple(value.shape) or tf.is_tensor(value):
                raise ValueError(
                    f"{weight.path} takes numbers of shape {tuple(weight.shape)}. "
                    f"Received {tf.as_dtype(value.dtype).name} of shape {tuple(value.shape)}."
                )
        layer.set_weights(values)


def summary(model: Model, **options: Any) -> str:
    parts: list[str] = []
    model.summary(print_fn=lambda text, **_: parts.append(text), **options)
    return "\n".join(parts).rstrip()


@takes_tables
def fit(
    model: Model, watch: Watch, x: Data, y: Nest, **options: Any
) -> tuple[list[int], dict[str, list[float]]]:
    validation = options.get("validation_data")
    nan_watch = advice.NanWatch(
        x=x, y=y, sampleWeight=options.get("sample_weight"), validationData=validation
    )
    options["callbacks"] = [nan_watch, *options.get("callbacks", [])]
    with datasets.opened(x, watch) as x, datasets.opened(validation, watch) as validation:
        if isinstance(validation, kc.data.Dataset):
            size = options.pop("validation_batch_size", None)
            if size is None and not validation.is_batched:
                size = options.get("batch_size")
            datasets.require_end(validation, options.get("validation_steps"))
            options["validation_data"] = _batches(model, validation, size)
        elif validation:
            options["validation_data"] = _examples(model, *validation)
            if "batch_size" in options:
                options.setdefault("validation_batch_size", options["batch_size"])
        if isinstance(x, kc.data.Dataset):
            x = datasets.shuffled_for_fit(x, options)
        x, y = _arrays_or_batches(model, x, y, options)
        with exclusive(model, "fitted"), advice.watching_trainable(model, warns=True):
            layer_peers.gather_if_unbuilt(model)  # before a backup is restored into it
            history = model.fit(x, y, **_with_defaults(options, watch))
    by_name: dict[str, list[float]] = {}
    for name, values in history.history.items():
        for value in values:
            for flat_name, number in flatten_logs({name: value}).items():
                by_name.setdefault(flat_name, []).append(number)
    return history.epoch, by_name


@takes_tables
def evaluate(model: Model, watch: Watch, x: Data, y: Nest, **options: Any) -> Any:
    # A dataset may run users' code, as a callback does.
    is_long = "callbacks" in options or isinstance(x, datasets.Plan)
    given = {"x": x, "y": y}
    with datasets.opened(x, watch) as x:
        x, y = _arrays_or_batches(model, x, y, options)
        with exclusive(model, "evaluated" if is_long else None):
            logs = model.evaluate(x, y, return_dict=True, **_with_defaults(options, watch))
    advice.check_losses(logs, **given)
    return logs


@takes_tables
def on_batch(model: Model, method: str, x: Nest, y: Nest, **options: Any) -> Any:
    *examples, options["sample_weight"] = _examples(model, x, y, options.get("sample_weight"))
    # A GAN freezes a compiled model on purpose, and goes on training it by batches.
    with exclusive(model), advice.watching_trainable(model, warns=False):
        logs = getattr(model, method)(*examples, return_dict=True, **options)
    advice.check_losses(logs, x=x, y=y)
    return logs


@takes_tables
def predict(model: Model, watch: Watch, x: Data, **options: Any) -> list[tuple[str, Array]]:
    if isinstance(x, datasets.Plan):
        with datasets.opened(x, watch) as dataset, _predicting(model, x.feed is not None):
            datasets.require_end(dataset, options.get("steps"))
            batches = datasets.mapped(
                datasets.batched(dataset, options.pop("batch_size", None)),
                lambda x, *_: (structures.as_inputs(model, datasets.as_lists(x)),),
            )
            outputs = model.predict(batches, **_with_defaults({"verbose": 0, **options}, watch))
        return structures.named_outputs(model, outputs)
    x = structures.as_inputs(model, x)
    is_one_batch = max(_row_count(x), 1) <= options.get("batch_size", _DEFAULT_BATCH_SIZE)
    if is_one_batch or not training.predicts_piece_by_piece(model, x, options.get("steps")):
        x = arrays.large_to_tensors(x)
    with _predicting(model):
        if is_one_batch and not any(map(options.get, ("verbose", "steps", "callbacks"))):
            outputs = model.predict_on_batch(x)  # `predict` spends most of its time setting up
        else:
            outputs = model.predict(x, **_with_defaults({"verbose": 0, **options}, watch))
    return structures.named_outputs(model, outputs)


def flatten_logs(logs: dict[str, Any]) -> dict[str, float]:
    flat: dict[str, float] = {}
    for name, value in logs.items():
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":  # such as the outputs that a predict hook receives
            continue
        if array.size == 1:
            flat[name] = float(array.item())
        elif name != "outputs":
            flat.update((f"{name}_{i}", float(number)) for i, number in enumerate(array.flat))
    return flat


class _Watcher(SamplingCallback):
    """Lets .NET cancel, or stop the thread at exit, before each call of the step."""

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self._watch = watch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._watch()

    on_test_batch_begin = on_predict_batch_begin = on_train_batch_begin


def _with_defaults(options: dict[str, Any], watch: Watch) -> dict[str, Any]:
    # Keras would take 0 for "not given".
    require_positive(**{name: options[name] for name in _COUNTS if name in options})
    if not 0 <= (share := options.get("validation_split", 0)) < 1:
        raise ValueError(f"validation_split must be from 0 to under 1. Received: {share}")
    # A progress bar redraws itself, which in a file or a log is a line for every redraw.
    verbose = "auto" if sys.stdout and sys.stdout.isatty() else 2
    callbacks = [_Watcher(watch), *options.get("callbacks", [])]
    return {"verbose": verbose, **options, "callbacks": callbacks}


def _arrays_or_batches(model: Model, x: Nest, y: Nest, options: dict[str, Any]) -> tuple[Any, Any]:
    if not isinstance(x, kc.data.Dataset):
        x, y, options["sample_weight"] = _examples(model, x, y, options.get("sample_weight"))
        return x, y
    if y is not None or "sample_weight" in options:
        raise ValueError(
            "A Dataset holds its own targets and weights. Leave out y and sampleWeight."
        )
    datasets.require_end(x, options.get("steps", options.get("steps_per_epoch")))
    return _batches(model, x, options.pop("batch_size", None)), None


def _batches(model: Model, dataset: kc.data.Dataset, batch_size: int | None) -> kc.data.Dataset:
    def arrange(x: Nest, y: Nest = None, weights: Nest = None) -> tuple[Nest, ...]:
        parts = _arranged(model, *map(datasets.as_lists, (x, y, weights)))
        return tuple(part for part in parts if part is not None)

    return datasets.mapped(datasets.batched(dataset, batch_size), arrange)


def _examples(model: Model, x: Nest, y: Nest, weights: Nest = None) -> tuple[Nest, Nest, Nest]:
    x, y, weights = _arranged(model, x, y, weights)
    if _row_count(x) == 0:
        raise ValueError("There are no examples: the first axis of x has length 0.")
    return arrays.large_to_tensors(x), arrays.large_to_tensors(y), weights


def _arranged(model: Model, x: Nest, y: Nest, weights: Nest) -> tuple[Nest, Nest, Nest]:
    x = structures.as_inputs(model, x)
    if y is None and getattr(model, "loss", None) is not None and not steps.may_lack_targets(model):
        raise ValueError(f"{model.name} was compiled with a loss, which needs the targets, y.")
    if isinstance(weights, dict | list):
        weights = structures.as_targets(model, weights)
    return x, structures.as_targets(model, y), weights


def _row_count(x: Nest) -> int:
    shapes = [tuple(tensors.as_tensor(value).shape) for value in keras.tree.flatten(x)]
    if () in shapes or len({shape[0] for shape in shapes}) != 1 or shapes[0][0] is None:
        raise ValueError(
            f"Expected inputs whose first axis counts the examples. Received: {shapes}"
        )
    return int(shapes[0][0])


def _while_building(layer: Layer) -> contextlib.AbstractContextManager[None]:
    """Two threads must not both make a layer's weights."""
    return contextlib.nullcontext() if layer.built else exclusive(layer)


@contextlib.contextmanager
def _predicting(model: Model, is_fed_by_user: bool = False) -> Iterator[None]:
    with _while_building(model), weight_access.reading(model, is_fed_by_user):
        yield
