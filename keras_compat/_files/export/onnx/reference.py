"""The model's own answers, from calls that change nothing in it."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._files.export.endpoint import Endpoint
from keras_compat._files.export.onnx import examples, layer_forms, standing_in
from keras_compat._files.export.onnx.examples import Batch
from keras_compat._files.export.onnx.standing_in import Method, StandIn
from keras_compat._keras import Layer

# Between numbers near 1.
_FLOAT32_STEP = 2.0**-23
_STEPS = {"float16": 2.0**-10, "bfloat16": 2.0**-7}


class Reference:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._layers = _keras.all_layers(endpoint.model)
        self._values = standing_in.values_of(endpoint.model)
        self.precision = max(
            _STEPS.get(layer.compute_dtype, _FLOAT32_STEP) for layer in self._layers
        )

    def answers(self, batch: Batch) -> Batch:
        return self._run(self._values, batch)

    def nudged_answers(self, batch: Batch, roundings: int) -> Batch:
        """With every weight and input off by up to so many roundings."""
        random, step = np.random.default_rng(0), roundings * self.precision

        def nudged(x: np.ndarray) -> np.ndarray:
            if not examples.is_float(x):
                return x
            moved = x * (1 + step * (2 * random.random(x.shape, np.float32) - 1))
            return np.where(x == np.round(x), x, moved).astype(x.dtype)  # a whole one may be an id

        values = [tf.constant(nudged(np.asarray(value))) for value in self._values]
        return self._run(values, [nudged(x) for x in batch])

    def _run(self, values: list[Tensor], batch: Batch) -> Batch:
        endpoint = self._endpoint
        quiet = standing_in.methods(_quiet_methods(self._layers))
        with quiet, standing_in.variables(endpoint.model, values):
            inputs = map(tf.constant, batch, [spec.dtype for spec in endpoint.specs])
            outputs = [np.asarray(y) for y in endpoint.by_name(*inputs).values()]
        return [examples.as_text(y) if y.dtype.kind in "OS" else y for y in outputs]


def _quiet_methods(layers: list[Layer]) -> Iterator[StandIn]:
    """For the layers whose eager call makes TensorFlow print."""
    for layer in layers:
        form = layer_forms.form_of(layer, None)
        if form is layer_forms.CONVOLUTION:
            yield layer, form.method, functools.partial(form.or_else, layer)
        elif form is layer_forms.RECURRENT:
            yield layer, form.method, functools.partial(_steps, layer)


def _steps(
    layer: Layer, method: Method, sequences: Tensor, initial_state: Any, mask: Any, **options: Any
) -> Any:
    """Keras would transpose the mask as bools, at which oneDNN prints an error."""
    if not tf.is_tensor(mask) or (mask.shape.rank, sequences.shape.rank) != (2, 3):
        return method(sequences, initial_state, mask, **options)
    x, mask = tf.transpose(sequences, [1, 0, 2]), tf.transpose(tf.cast(mask, tf.float32))
    last, outputs, states = _keras.steps_time_first(layer, x, initial_state, mask)
    return last, tf.transpose(outputs, [1, 0, 2]), states
