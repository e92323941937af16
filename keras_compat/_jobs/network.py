"""The model of a config. Apart from OneBlob, it holds only Keras's own layers and ops."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_compat._additions.one_blob import OneBlob
from keras_compat._adoption.adopting import adopt
from keras_compat._jobs.config import Component, Config
from keras_compat._jobs.formulas import ACTIVATIONS, LOSSES
from keras_compat._keras import Model

# The encoding is padded with ones to a multiple of this. They stand in for the missing biases.
_ALIGNMENT = 16
MAX_WEIGHTS = 1 << 27
METRIC = "error"


def build(config: Config, n_inputs: int, n_outputs: int) -> Model:
    """A compiled model. Its metric is the loss without the term of `l2_reg`."""
    if config.loss.otype == "RelativeL2Luminance" and n_outputs != 3:
        raise ValueError(f"RelativeL2Luminance needs 3 outputs. The data has {n_outputs}.")
    inputs = keras.Input((n_inputs,), name="inputs")
    parts = [_encode(kind, inputs[:, columns]) for kind, columns in layout(config, n_inputs)]
    x = ops.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]
    if padding := -x.shape[-1] % _ALIGNMENT:
        x = ops.pad(x, [[0, 0], [0, padding]], constant_values=1)

    network = config.network
    widths = [*[network["n_neurons"]] * network["n_hidden_layers"], n_outputs]
    if (count := np.dot([x.shape[-1], *widths[:-1]], widths)) > MAX_WEIGHTS:
        raise ValueError(f"The network would have {count:,} weights. The limit is {MAX_WEIGHTS:,}.")
    # tiny-cuda-nn adds l2_reg × weight to the gradient.
    penalty = keras.regularizers.L2(config.optimizer["l2_reg"] / 2)
    for depth, width in enumerate(widths, 1):
        x = keras.layers.Dense(width, use_bias=False, kernel_regularizer=penalty)(x)
        x = ACTIVATIONS[network["output_activation" if depth == len(widths) else "activation"]](x)

    def error(targets: Any, predictions: Any) -> Any:
        return ops.mean(LOSSES[config.loss.otype](targets, predictions), axis=-1)

    model = adopt(keras.Model(inputs, keras.layers.Identity(name="outputs")(x)))
    metric = keras.metrics.MeanMetricWrapper(error, name=METRIC)
    model.compile(_optimizer(config.optimizer), error, metrics=[metric])
    return model


def encodings_of(config: Config) -> list[Component]:
    encoding = config.encoding
    return list(encoding["nested"]) if encoding.otype == "Composite" else [encoding]


def layout(config: Config, n_inputs: int) -> list[tuple[Component, slice]]:
    """Each encoding with its columns. The columns that none takes are passed through, last."""
    encodings = encodings_of(config)
    named = sum(encoding["n_dims_to_encode"] or 0 for encoding in encodings)
    if named > n_inputs:
        raise ValueError(f"The config encodes {named} inputs, but the data has {n_inputs}.")
    spans, start = [], 0
    for encoding in encodings:
        count = encoding["n_dims_to_encode"]
        stop = start + (n_inputs - named if count is None else count)
        spans.append((encoding, slice(start, stop)))
        start = stop
    spans.append((Component("Identity", {"scale": 1, "offset": 0}), slice(start, n_inputs)))
    return [(encoding, columns) for encoding, columns in spans if columns.stop > columns.start]


def _encode(encoding: Component, x: Any) -> Any:
    if encoding.otype == "OneBlob":
        return OneBlob(encoding["n_bins"])(x)
    if encoding.otype == "Identity":
        return keras.layers.Rescaling(encoding["scale"], encoding["offset"])(x)
    # For each input, and within it for each frequency, the sine and then the cosine.
    frequencies = [np.pi * 2**octave for octave in range(encoding["n_frequencies"])]
    angles = ops.expand_dims(x, -1) * np.array(frequencies, "float32")
    return keras.layers.Flatten()(ops.stack([ops.sin(angles), ops.cos(angles)], axis=-1))


def _optimizer(given: Component) -> Any:
    if given.otype == "SGD":
        return keras.optimizers.SGD(given["learning_rate"])
    return keras.optimizers.Adam(
        given["learning_rate"],
        beta_1=given["beta1"],
        beta_2=given["beta2"],
        epsilon=given["epsilon"],
        weight_decay=given["relative_decay"] or None,
    )
