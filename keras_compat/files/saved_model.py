"""A SavedModel folder as a model that only predicts."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NoReturn

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat.files import containers
from keras_compat.files.errors import Refusal, unsafe

DEFAULT_SIGNATURE = "serving_default"
# Ops that reach files, the network or Python. Every SavedModel saves and restores its variables,
# so those ops cannot be listed, and this is a check for accidents more than a sandbox.
_REACHES_OUTSIDE = re.compile(
    r"ReadFile|WriteFile|MatchingFiles.*|ImmutableConst|.*PyFunc.*|.*Reader(V2)?|Debug.*Identity.*"
    r"|(TextLine|TFRecord|FixedLengthRecord|CSV|Sql|Load|Save|Snapshot|DataService)Dataset.*"
    r"|DatasetToTFRecord|CreateSummary.*Writer|.*Rpc.*"
)


@dataclasses.dataclass(frozen=True)
class Signature:
    inputs: dict[str, Any]
    outputs: dict[str, Any]


def load(folder: Path, max_bytes: int, safe: bool) -> "SavedModel":
    parts = [containers.SAVED_MODEL, "variables", "assets"]
    containers.check_folder(folder, parts, max_bytes, safe)
    try:
        program = _keras.parse_saved_model((folder / containers.SAVED_MODEL).read_bytes())
    except PermissionError:
        raise
    except Exception as error:
        raise Refusal(f"{containers.SAVED_MODEL} is truncated or damaged") from error
    if not program.meta_graphs:
        raise Refusal(f"{containers.SAVED_MODEL} holds no graph")
    if safe:
        for meta_graph in program.meta_graphs:
            _check_stays_inside(meta_graph)
    tags = None if len(program.meta_graphs) == 1 else ["serve"]
    try:
        loaded = tf.saved_model.load(str(folder), tags)
    except (tf.errors.OpError, OSError, IndexError) as error:
        raise Refusal("Its variables or assets are missing, truncated or damaged") from error
    if not loaded.signatures:
        raise Refusal("The SavedModel has no signature to call", "Export it again with one.")
    return SavedModel(loaded)


def _check_stays_inside(meta_graph: Any) -> None:
    graph = meta_graph.graph_def
    for nodes in [graph.node, *(function.node_def for function in graph.library.function)]:
        for node in nodes:
            prints_to_file = node.op == "PrintV2" and b"://" in node.attr["output_stream"].s
            if prints_to_file or _REACHES_OUTSIDE.fullmatch(node.op):
                raise unsafe(f"The graph has the op {node.op}, which reaches outside the model")
    for asset in meta_graph.asset_file_def:
        name = PureWindowsPath(asset.filename)
        if name.anchor or ".." in name.parts:
            raise unsafe(f"The asset {asset.filename} is outside the folder")


class SavedModel(keras.Model):  # type: ignore[misc]
    """Calling it runs the default signature: one output as a tensor, several as a dict."""

    def __init__(self, loaded: Any) -> None:
        super().__init__(autocast=False, trainable=False)
        self.loaded = loaded  # an attribute, so that an export finds its tables
        self._output_order = functools.cache(self._find_output_order)  # each call asks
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
        outputs = self.loaded.signatures[name](**tensors)
        return {key: outputs[key] for key in self._output_order(name)}

    def __call__(self, inputs: Any, training: bool = False) -> Any:
        if any(map(keras.backend.is_keras_tensor, keras.tree.flatten(inputs))):
            return super().__call__(inputs)
        return self.call(inputs)  # Keras would wrap our errors, and refuse arrays of text

    def call(self, inputs: Any) -> Any:
        outputs = self.call_signature(self.default_signature, self._by_name(inputs))
        return next(iter(outputs.values())) if len(outputs) == 1 else outputs

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(keras.tree.map_structure(_text_as_tensor, x), *args, **kwargs)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            "A model loaded from a SavedModel can only predict and be exported. To train it or to "
            "save it or its weights, load it from a .keras or .h5 file."
        )

    fit = train_on_batch = save = save_weights = load_weights = get_config = _refuse

    def _signature(self, name: str) -> Signature:
        function = self.loaded.signatures[name]
        inputs = function.structured_input_signature[1]
        outputs = [(key, function.structured_outputs[key]) for key in self._output_order(name)]
        return Signature(
            {key: inputs[key] for key in self._input_order(inputs) or sorted(inputs)},
            {key: tf.TensorSpec(output.shape, output.dtype, key) for key, output in outputs},
        )

    def _input_order(self, names: Any) -> list[str] | None:
        """A signature does not order its inputs, but a function that Keras saves with it does."""
        if len(names) <= 1:
            return list(names)
        function = _keras.whole_model_function(self.loaded)
        for trace in getattr(function, "concrete_functions", []):
            specs = tf.nest.flatten(trace.structured_input_signature)
            order = [getattr(spec, "name", "") for spec in specs]
            if len(order) == len(names) and set(order) == set(names):
                return order
        return None

    def _find_output_order(self, signature: str) -> list[str]:
        """Our export traces the model twice, to the same nodes: as it is nested, and by name."""
        names = sorted(self.loaded.signatures[signature].structured_outputs)
        in_order = _sources(_keras.whole_model_function(self.loaded))
        by_name = _sources(getattr(self.loaded, signature, None))
        if len(by_name) == len(names) and sorted(by_name) == sorted(in_order):
            return sorted(names, key=lambda name: in_order.index(by_name[names.index(name)]))
        # So that output_2 comes before output_10.
        return sorted(names, key=lambda name: len(name) if name.startswith("output_") else 0)

    def _by_name(self, inputs: Any) -> Mapping[str, Any]:
        if isinstance(inputs, Mapping):
            return inputs
        names = list(self._signature(self.default_signature).inputs)
        is_list = isinstance(inputs, list | tuple) and all(hasattr(x, "shape") for x in inputs)
        given = list(inputs) if is_list else [inputs]
        if len(given) != len(names):
            raise ValueError(f"The model takes the inputs {names}, but received {len(given)}.")
        if self._input_order(names) is None:
            raise ValueError(f"The SavedModel does not order its inputs. Pass {names} by name.")
        return dict(zip(names, given, strict=True))


def _sources(function: Any) -> list[str]:
    """What each result of a saved function is, behind the Identity that returns it."""
    traces = getattr(function, "concrete_functions", [])
    outputs = traces[0].graph.outputs if traces else []
    return [(output.op.inputs or [output])[0].name for output in outputs]


def _text_as_tensor(value: Any) -> Any:
    return (
        tf.constant(value) if isinstance(value, np.ndarray) and value.dtype.kind in "SU" else value
    )


def _as_input(name: str, value: Any, spec: Any) -> Any:
    tensor = tf.convert_to_tensor(value if tf.is_tensor(value) else np.asarray(value))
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
