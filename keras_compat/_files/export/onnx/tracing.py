"""Traces a model into one TensorFlow graph, with its layers in their ONNX forms."""

import contextlib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from gradients import _tf
from gradients._tf import Tensor
from keras_compat import _keras, _lowerings
from keras_compat._files.export.endpoint import Endpoint, stateful_layers
from keras_compat._files.export.errors import NodeError, NotConvertibleError
from keras_compat._files.export.onnx import flattening, standing_in
from keras_compat._files.export.onnx.layer_forms import Form, form_of
from keras_compat._files.export.onnx.standing_in import Method
from keras_compat._keras import Layer

# A protocol buffer holds under 2 GiB, and the graph needs a little of that.
MAX_WEIGHT_BYTES = 2_100_000_000

Table = tuple[np.ndarray, np.ndarray]  # its keys, and their values


@dataclass(frozen=True)
class Trace:
    """Dicts go by the names of the graph's tensors.

    Attributes:
        graph: Has no calls, and no variables.
        inputs: The model's, in order.
        outputs: The name of each of the model's outputs, in order.
        weights: What each further placeholder stands for. Left out, they are not copied along.
        tables: The same for the handles of lookup tables.
        layers: A node that the layer at index 3 made has `layer3/` in its name.
    """

    graph: tf.Graph
    inputs: dict[str, tf.TensorSpec]
    outputs: dict[str, str]
    weights: dict[str, np.ndarray]
    tables: dict[str, Table]
    layers: list[Layer]

    @contextlib.contextmanager
    def naming_layers(self) -> Iterator[None]:
        """Turns an error about a node into one about the layer that made it."""
        try:
            yield
        except NodeError as error:
            scopes = re.findall(r"\blayer(\d+)(?:_\d+)?/", error.where)
            layer = self.layers[int(scopes[-1]) if scopes else 0]
            raise _refusal(layer, str(error)) from error


def trace(endpoint: Endpoint, opset: int | None) -> Trace:
    model, layers = endpoint.model, _keras.all_layers(endpoint.model)
    for layer in stateful_layers(model):
        raise _refusal(layer, "it is stateful, and a file keeps nothing from one call to the next")

    def call(*tensors: Tensor) -> list[Tensor]:
        with (
            _lowerings.suspended(),
            standing_in.methods(_stand_ins(layers, opset)),
            standing_in.variables(model, values) as scope,
        ):
            before = [scope.get_current_value(weight) for weight in model.weights]
            outputs = endpoint.graph(*tensors)
        for weight, value in zip(model.weights, before, strict=True):
            if scope.get_current_value(weight) is not value:
                raise _refusal(model, f"each call changes {weight.path}")
        for name, output in outputs.items():
            if not isinstance(output, tf.Tensor):
                raise _refusal(model, f"its output {name} is not a dense tensor")
        return list(outputs.values())

    values = standing_in.values_of(model)
    unnamed = [tf.TensorSpec(spec.shape, spec.dtype) for spec in endpoint.graph_specs]
    function = tf.function(call, autograph=False).get_concrete_function(*unnamed)
    captures = {inner.name: outer for outer, inner in function.graph.captures}
    weights = {name: np.asarray(x) for name, x in captures.items() if x.dtype != tf.resource}
    if function.graph.variables and flattening.assigns(function):
        raise _refusal(model, "each call changes a variable")
    size = sum(weight.nbytes for weight in weights.values())
    size += sum(x.shape.num_elements() * x.dtype.size for x in function.graph.variables)
    if size > MAX_WEIGHT_BYTES:
        raise _refusal(model, f"its weights take {size:,} bytes, and one file holds under 2 GiB")
    try:
        graph = flattening.flattened(function)
        tables = dict(_tables(graph, captures))
    except (ValueError, tf.errors.OpError) as error:
        raise _refusal(model, f"its graph cannot be frozen ({error})") from error
    return Trace(
        graph,
        {x.name: spec for x, spec in zip(function.inputs, endpoint.graph_specs, strict=False)},
        dict(zip([x.name for x in function.outputs], endpoint.output_names or [], strict=True)),
        weights,
        tables,
        layers,
    )


def _refusal(layer: Layer, reason: str) -> NotConvertibleError:
    return NotConvertibleError(
        f"The layer {layer.name} ({type(layer).__name__}) does not convert to ONNX: {reason}."
    )


def _stand_ins(layers: list[Layer], opset: int | None) -> Iterator[standing_in.StandIn]:
    graph = _tf.current_graph()

    def in_form(form: Form, layer: Layer, method: Method, /, *args: Any, **kwargs: Any) -> Any:
        if standing_in.is_inside(graph):
            return form.or_else(layer, method, *args, **kwargs)
        # A user's own tf.function would keep the nodes, which TensorFlow cannot run.
        return method(*args, **kwargs)

    def in_scope(name: str, method: Method, /, *args: Any, **kwargs: Any) -> Any:
        with tf.name_scope(name):
            return method(*args, **kwargs)

    for index, layer in enumerate(layers):
        if form := form_of(layer, opset):
            yield layer, form.method, functools.partial(in_form, form, layer)
        yield layer, "call", functools.partial(in_scope, f"layer{index}")


def _tables(graph: tf.Graph, captures: dict[str, Tensor]) -> Iterator[tuple[str, Table]]:
    for op in graph.get_operations():
        if op.type == "LookupTableFindV2" and (handle := op.inputs[0].name) in captures:
            keys, values = tf.raw_ops.LookupTableExportV2(
                table_handle=captures[handle], Tkeys=op.inputs[1].dtype, Tvalues=op.outputs[0].dtype
            )
            yield handle, (keys.numpy(), values.numpy())
