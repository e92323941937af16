"""A SavedModel folder as a model that only predicts."""

import contextlib
import dataclasses
import functools
import glob
import logging
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import containers, errors, graphs, signature_order
from keras_compat._files.errors import Refusal
from keras_compat._files.signature_order import Order

DEFAULT_SIGNATURE = "serving_default"
_PARTS = [containers.SAVED_MODEL, containers.SAVED_MODEL_TEXT, "variables", "assets"]
_LOST_IN_EXPORT = ("Variable", "VariableV2", "HashTable", "HashTableV2")
_ADVICE = ("because it is a reference variable", "is not a valid tf.function parameter name")


@dataclasses.dataclass(frozen=True)
class Signature:
    inputs: dict[str, tf.TensorSpec]
    outputs: dict[str, tf.TensorSpec]


def load(folder: Path, max_bytes: int, safe: bool) -> "SavedModel":
    containers.check_folder(folder, [*_PARTS, containers.ORDER_RECORD], max_bytes, safe)
    meta_graph = _serving_graph(folder)
    graphs.check(meta_graph, safe)
    tags = list(meta_graph.meta_info_def.tags)
    if glob.has_magic(str(folder)) or "\\" in folder.as_posix():
        loaded = _load_through_alias(folder, tags)
    else:
        loaded = restore(folder, tags)
    if not loaded.signatures:
        raise Refusal("The SavedModel has no signature to call", "Export it again with one.")
    order = signature_order.recorded(folder, loaded.signatures.get(DEFAULT_SIGNATURE))
    return SavedModel(loaded, order)


def _serving_graph(folder: Path) -> Any:
    is_text = not (folder / containers.SAVED_MODEL).exists()
    path = folder / (containers.SAVED_MODEL_TEXT if is_text else containers.SAVED_MODEL)
    found = graphs.parse(path, _keras.SavedModelProto(), is_text).meta_graphs
    if not found:
        raise errors.damaged(path.name, "it holds no graph")

    def unfitness(meta_graph: Any) -> tuple[bool, int]:
        tags = meta_graph.meta_info_def.tags
        return "serve" not in tags, len(tags)  # a further tag, such as "tpu", narrows its use

    return min(found, key=unfitness)


def _load_through_alias(folder: Path, tags: list[str]) -> Any:
    """TensorFlow takes the path of the variables for a pattern, and offers no escape."""
    alias = Path(tempfile.mkdtemp())
    try:
        for part in filter(Path.exists, map(folder.resolve().joinpath, _PARTS)):
            try:
                (alias / part.name).symlink_to(part, part.is_dir())
            except OSError:  # Windows allows links only to some users
                with errors.in_temporary_folder():
                    (shutil.copytree if part.is_dir() else shutil.copy)(part, alias / part.name)
        loaded = restore(alias, tags)
    except BaseException:
        shutil.rmtree(alias)
        raise
    weakref.finalize(loaded, shutil.rmtree, alias, True)  # an export reads the assets again
    return loaded


def restore(folder: Path, tags: list[str] | None = None) -> Any:
    """TensorFlow's object for a folder that has passed the checks."""
    try:
        with _without_advice():
            return tf.saved_model.load(str(folder), tags)
    except (tf.errors.DataLossError, tf.errors.OutOfRangeError, IndexError) as error:
        raise errors.damaged("A file of its variables", error) from error
    except (tf.errors.NotFoundError, FileNotFoundError) as error:
        for part in ("variables", "assets"):
            if str(folder / part) in str(error):
                cause = f"A file of its {part} is missing"
                raise Refusal(cause, "Copy the whole folder.") from error
        raise


@contextlib.contextmanager
def _without_advice() -> Iterator[None]:
    """TensorFlow has several lines for each variable of version 1, about training it."""

    def is_no_advice(record: logging.LogRecord) -> bool:
        return not any(advice in record.getMessage() for advice in _ADVICE)

    with contextlib.ExitStack() as stack:
        for logger in (tf.get_logger(), logging.getLogger("absl")):
            logger.addFilter(is_no_advice)
            stack.callback(logger.removeFilter, is_no_advice)
        yield


class SavedModel(keras.Model):  # type: ignore[misc]
    """Calling it runs the default signature: one output as a tensor, several as a dict."""

    def __init__(self, loaded: Any, order: Order | None = None) -> None:
        super().__init__(autocast=False, trainable=False)
        self.loaded = loaded  # an attribute, so that an export finds its tables
        self.class_names = order.class_names if order else None
        self.class_activation = order.class_activation if order else None

        @functools.cache  # each call asks
        def order_of(name: str) -> Order:
            is_recorded = name == DEFAULT_SIGNATURE
            return order if order and is_recorded else signature_order.guessed(loaded, name)

        self._order_of = order_of
        self.built = True

    @property
    def signatures(self) -> dict[str, Signature]:
        return {name: self._signature(name) for name in self.loaded.signatures}

    @property
    def default_signature(self) -> str:
        names = list(self.loaded.signatures)
        if DEFAULT_SIGNATURE in names:
            return DEFAULT_SIGNATURE
        if len(names) > 1:
            raise ValueError(f"The SavedModel has no default signature. Call one of {names}.")
        return str(names[0])

    def call_signature(self, name: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Run a signature on inputs by name. Returns its outputs by name."""
        if name not in self.loaded.signatures:
            raise ValueError(
                f"The SavedModel has no signature '{name}'. It has {list(self.loaded.signatures)}."
            )
        specs = self._signature(name).inputs
        if set(inputs) != set(specs):
            wrong = [f"'{key}' is missing" for key in specs if key not in inputs]
            wrong += [f"'{key}' is unknown" for key in inputs if key not in specs]
            raise ValueError(f"The input {', '.join(wrong)}: '{name}' takes {list(specs)}.")
        tensors = {key: _as_input(key, inputs[key], spec) for key, spec in specs.items()}
        with _without_advice():
            outputs = self.loaded.signatures[name](**tensors)
        return {key: outputs[key] for key in self._order_of(name).outputs}

    def __call__(self, inputs: Any, training: bool = False) -> Any:
        if any(map(keras.backend.is_keras_tensor, keras.tree.flatten(inputs))):
            return super().__call__(inputs)
        return self.call(inputs)  # Keras would wrap our errors, and refuse arrays of text

    def call(self, inputs: Any) -> Any:
        outputs = self.call_signature(self.default_signature, self._by_name(inputs))
        return next(iter(outputs.values())) if len(outputs) == 1 else outputs

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        if not all(map(_is_in_memory, keras.tree.flatten(x))):  # a dataset, or a generator
            return super().predict(x, batch_size, *args, **kwargs)
        tensors = {name: _as_array(name, value) for name, value in self._by_name(x).items()}
        if not all(tensor.ndim for tensor in tensors.values()):  # a scalar has no rows to split
            return self.predict_on_batch(tensors)
        rows = {name: tensor.shape[0] for name, tensor in tensors.items()}
        if len(set(rows.values())) > 1:
            raise ValueError(
                f"predict needs as many rows in each input, but the counts are {rows}. "
                "For inputs that are not rows, use predict_on_batch."
            )
        return super().predict(tensors, batch_size or self._fixed_batch_size(), *args, **kwargs)

    def predict_on_batch(self, x: Any) -> Any:
        return keras.tree.map_structure(keras.ops.convert_to_numpy, self.call(x))

    def check_can_be_exported(self) -> None:
        graph = getattr(self.loaded, "graph", None)  # which only version 1 has
        for op in graph.get_operations() if graph else []:
            if op.type in _LOST_IN_EXPORT:
                raise ValueError(
                    f"An export would lose the values of {op.name}, as TensorFlow 1 keeps them. "
                    "Serve the original file instead."
                )

    def _fixed_batch_size(self) -> int | None:
        specs = self._signature(self.default_signature).inputs.values()
        return next((spec.shape[0] for spec in specs if spec.shape.rank and spec.shape[0]), None)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            "A model loaded from a SavedModel or a frozen graph can only predict and be "
            "exported. To train it or to save it or its weights, load it from a .keras "
            "or .h5 file."
        )

    fit = train_on_batch = save = save_weights = load_weights = get_config = _refuse

    def _signature(self, name: str) -> Signature:
        function, order = self.loaded.signatures[name], self._order_of(name)
        inputs, outputs = signature_order.input_specs(function), function.structured_outputs
        return Signature(
            {key: inputs[key] for key in order.inputs or sorted(inputs)},
            {
                key: tf.TensorSpec(outputs[key].shape, outputs[key].dtype, key)
                for key in order.outputs
            },
        )

    def _by_name(self, inputs: Any) -> Mapping[str, Any]:
        if isinstance(inputs, Mapping):
            return inputs
        names = list(self._signature(self.default_signature).inputs)
        is_list = isinstance(inputs, list | tuple) and all(hasattr(x, "shape") for x in inputs)
        given = list(inputs) if is_list else [inputs]
        if len(given) != len(names):
            raise ValueError(f"The model takes the inputs {names}, but received {len(given)}.")
        if self._order_of(self.default_signature).inputs is None:
            raise ValueError(f"The SavedModel does not order its inputs. Pass {names} by name.")
        return dict(zip(names, given, strict=True))


def _is_in_memory(value: Any) -> bool:
    return bool(hasattr(value, "__array__") or np.isscalar(value))


def _as_array(name: str, value: Any) -> Any:
    """An array of numbers, or a tensor of strings, which Keras's adapters take in no other form."""
    if tf.is_tensor(value):
        return value
    if hasattr(value, "dtype") and value.dtype.kind not in "OSUT":
        return np.asarray(value)
    with contextlib.suppress(ValueError):  # NumPy's, over uneven rows
        items = np.asarray(value, object)  # NumPy's own bytes would lose the zeros at their end
        if all(isinstance(item, str | bytes) for item in items.flat):
            return tf.constant(items, tf.string)
        if (numbers := np.asarray(items.tolist())).dtype.kind in "biufc":
            return numbers
    raise ValueError(f"The input '{name}' must hold numbers or strings, in rows of one length.")


def _as_input(name: str, value: Any, spec: Any) -> Any:
    tensor = tf.convert_to_tensor(_as_array(name, value))
    dtype = tensor.dtype
    widens = dtype.is_integer and (spec.dtype.is_integer or spec.dtype.is_floating)
    if widens or (dtype.is_floating and spec.dtype.is_floating):
        tensor = tf.cast(tensor, spec.dtype)
    if not spec.is_compatible_with(tensor):
        raise ValueError(
            f"The input '{name}' must be {spec.dtype.name} of shape {spec.shape}. "
            f"Received: {dtype.name} of shape {tensor.shape}."
        )
    return tensor
