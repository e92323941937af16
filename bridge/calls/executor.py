"""A model bound to input shapes and stepped by hand, in the manner of MXNet's Executor."""

import threading
from collections.abc import Callable, Iterable

import keras
import tensorflow as tf

import gradients
from bridge.calls import parts, structures
from bridge.calls.runtime.errors import StateError
from bridge.calls.runtime.exclusion import exclusive
from bridge.calls.structures import Nest
from gradients._tf import Tensor
from keras_compat._keras import Model

Shape = tuple[int | None, ...]


class Executor:
    def __init__(
        self,
        model: Model,
        shapes: list[Shape],
        loss: parts.Loss | None,
        weights: dict[str, keras.Variable],
        requests: dict[str, str],
    ) -> None:
        self._model, self._loss_function = model, loss
        self._inputs = _bind_inputs(model, shapes)
        own = _weights_by_name(model)
        _require_known(weights, own, "weight")
        for name, variable in weights.items():
            if (variable.shape, variable.dtype) != (own[name].shape, own[name].dtype):
                raise ValueError(
                    f"{name} is {own[name].dtype} of shape {tuple(own[name].shape)}. "
                    f"Received {variable.dtype} of shape {tuple(variable.shape)}."
                )
        self.weights = {**own, **weights}
        self.argument_names = [*self._inputs, *own]
        _require_known(requests, self.argument_names, "argument")
        requests = {**{name: "Write" for name in own if own[name].trainable}, **requests}
        self._requests = {name: request for name, request in requests.items() if request != "None"}
        self._in_place_of = [(own[name], variable) for name, variable in self.weights.items()]
        self._run = tf.function(self._compute, autograph=False, reduce_retracing=True)
        self._lock = threading.RLock()
        self._recorded: tuple[gradients.GradientTape, list[Tensor], list[Tensor]] | None = None
        self._loss: Tensor = None
        self._gradients: dict[str, Tensor] = {}
        self._last_optimizer: keras.Optimizer | None = None
        self._compiled_update: Callable[[list[Tensor]], None] | None = None

    def forward(self, inputs: Nest, targets: Nest, training: bool) -> list[tuple[str, Tensor]]:
        if targets is not None and self._loss_function is None:
            raise ValueError("Targets need a loss. Give one to Bind.")
        values = self._checked(inputs)
        targets = structures.as_targets(self._model, targets)
        if targets is not None:
            targets = keras.tree.map_structure(tf.convert_to_tensor, targets)
        arguments = {**values, **{name: weight.value for name, weight in self.weights.items()}}
        sources = [arguments[name] for name in self._requests]
        with self._lock:
            with gradients.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(sources if training else [])
                outputs, self._loss = self._run(values, targets, training)
            heads = keras.tree.flatten(outputs) if targets is None else [self._loss]
            self._recorded = (tape, heads, sources) if training else None
        return structures.named_outputs(self._model, outputs)

    def backward(self, seeds: list[Tensor]) -> None:
        with self._lock:
            if self._recorded is None:
                raise StateError("Each Backward needs a Forward in training mode before it.")
            tape, heads, sources = self._recorded
            expected = [] if self._loss is not None else [tuple(head.shape) for head in heads]
            received = [tuple(getattr(seed, "shape", ())) for seed in seeds]
            if received != expected:
                raise ValueError(
                    f"Expected output gradients of shapes {expected}. Received: {received}. "
                    "They are needed only when Forward had no targets."
                )
            self._recorded = None
            seeds = [tf.cast(seed, head.dtype) for seed, head in zip(seeds, heads, strict=False)]
            grads = tape.gradient(heads, sources, seeds or None, "zero")
            for (name, request), grad in zip(self._requests.items(), grads, strict=True):
                if request == "Add" and name in self._gradients:
                    grad = tf.add(self._gradients[name], grad)
                self._gradients[name] = grad

    def update(self, optimizer: keras.Optimizer) -> None:
        with self._lock:
            names = [name for name in self._gradients if name in self.weights]
            if not names:
                raise StateError("There are no gradients of weights to apply. Call Backward first.")
            grads = [self._gradients[name] for name in names]
            variables = [self.weights[name] for name in names]
            if self._compiled_update and optimizer is self._last_optimizer:
                with exclusive(optimizer):
                    self._compiled_update(grads)
            else:
                # Op by op, which makes its state. An optimizer used once is not worth a graph.
                parts.apply_gradients(optimizer, grads, variables)
                self._last_optimizer = optimizer
                self._compiled_update = tf.function(
                    lambda grads: parts.apply_gradients(optimizer, grads, variables),
                    autograph=False,
                    reduce_retracing=True,
                )
            self.clear_gradients()

    def gradient(self, name: str) -> Tensor:
        _require_known([name], self.argument_names, "argument")
        if name not in self._requests:
            raise StateError(f"The gradient of {name} was not requested in Bind.")
        if name not in self._gradients:
            raise StateError(f"There is no gradient of {name} now. Call Backward first.")
        return self._gradients[name]

    def last_loss(self) -> Tensor:
        if self._loss is None:
            raise StateError("There is no loss: the last Forward had no targets.")
        return self._loss

    def clear_gradients(self) -> None:
        self._gradients = {}

    def _checked(self, inputs: Nest) -> dict[str, Tensor]:
        flat = keras.tree.flatten(structures.as_inputs(self._model, inputs))
        if len(flat) != len(self._inputs):
            raise ValueError(f"Expected the inputs {list(self._inputs)}. Received {len(flat)}.")
        values = {}
        for (name, shape), value in zip(self._inputs.items(), flat, strict=True):
            if not tf.TensorShape(shape).is_compatible_with(value.shape):
                raise ValueError(f"{name} is bound to {shape}. Received: {tuple(value.shape)}.")
            values[name] = tf.convert_to_tensor(value)
        return values

    def _compute(
        self, inputs: dict[str, Tensor], targets: Nest, training: bool
    ) -> tuple[Nest, Tensor]:
        def argument(name: str, value: Tensor) -> Tensor:
            tensor = tf.convert_to_tensor(value)
            return tensor if name in self._requests else tf.stop_gradient(tensor)

        stand_ins = {id(own): variable for own, variable in self._in_place_of}
        state = [
            (own, argument(name, variable))
            for name, (own, variable) in zip(self.weights, self._in_place_of, strict=True)
        ]
        seeds = [variable for variable in self._model.variables if id(variable) not in stand_ins]
        state += [(seed, tf.convert_to_tensor(seed)) for seed in seeds]
        x = structures.as_inputs(self._model, [argument(n, inputs[n]) for n in self._inputs])
        with keras.StatelessScope(state, collect_losses=True) as scope:
            outputs = self._model(x, training=training)
            loss = None if targets is None else self._total_loss(targets, outputs)
        for own, before in state:
            if (after := scope.get_current_value(own)) is not before:
                stand_ins.get(id(own), own).assign(after)  # moving statistics, and seeds
        return outputs, loss

    def _total_loss(self, targets: Nest, outputs: Nest) -> Tensor:
        pairs = zip(keras.tree.flatten(targets), keras.tree.flatten(outputs), strict=True)
        terms = [parts.apply_loss(self._loss_function, *pair) for pair in pairs]
        return sum(tf.reduce_sum(tf.cast(term, "float32")) for term in terms + self._model.losses)


def _bind_inputs(model: Model, shapes: list[Shape]) -> dict[str, Shape]:
    names = structures.input_names(model) or [f"input_{i}" for i in range(len(shapes))]
    if len(shapes) != len(names):
        raise ValueError(f"Expected a shape for each of the inputs {names}. Received: {shapes}.")
    with exclusive(model):  # this checks the shapes, and makes any missing weights
        placeholders = [keras.KerasTensor(shape) for shape in shapes]
        if structures.input_names(model):
            placeholders = [
                keras.KerasTensor(shape, known.dtype)
                for shape, known in zip(shapes, model.inputs, strict=True)
            ]
        model(structures.as_inputs(model, placeholders))
    return dict(zip(structures.input_names(model) or names, shapes, strict=True))


def _weights_by_name(model: Model) -> dict[str, keras.Variable]:
    named: dict[str, keras.Variable] = {}
    for weight in model.weights:
        name = weight.path.removeprefix(f"{model.name}/")
        while name in named:
            name += "_"
        named[name] = weight
    return named


def _require_known(given: Iterable[str], known: Iterable[str], what: str) -> None:
    for name in given:
        if name not in known:
            raise ValueError(f"There is no {what} {name!r}. The names are: {', '.join(known)}.")
