"""One step of an LSTM and of a GRU, forward and backward, without the matrix products.

`fed` is the input's projection and `recurred` the hidden state's, each with its bias.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from gradients._tf import Tensor

Tensors = Sequence[Tensor]


class Cell(NamedTuple):
    """The first state is the hidden one.

    Attributes:
        forward: (fed, recurred, states) → (new states, what the backward step needs).
        backward: (that, states, gradients of the new states) → (the gradients of `fed` and, if
            it differs, of `recurred`; those of the states, without the part through `recurred`).
    """

    forward: Callable[[Tensor, Tensor, Tensors], tuple[Tensors, Tensors]]
    backward: Callable[[Tensors, Tensors, Tensors], tuple[Tensors, Tensors]]


def _lstm_forward(fed: Tensor, recurred: Tensor, states: Tensors) -> tuple[Tensors, Tensors]:
    # sigmoid(z) = (1 + tanh(z / 2)) / 2, so one pass makes all four gates.
    scale = _for_each_gate([0.5, 0.5, 1, 0.5], fed)
    gates = tf.tanh((fed + recurred) * scale) * scale + (1 - scale)
    enter, forget, candidate, emit = tf.split(gates, 4, axis=1)
    memory = forget * states[1] + enter * candidate
    squashed = tf.tanh(memory)
    return [emit * squashed, memory], [gates, squashed]


def _lstm_backward(saved: Tensors, states: Tensors, grads: Tensors) -> tuple[Tensors, Tensors]:
    (gates, squashed), (d_hidden, d_memory) = saved, grads
    enter, forget, candidate, emit = tf.split(gates, 4, axis=1)
    d_memory += d_hidden * emit * (1 - squashed * squashed)
    d_gates = [d_memory * candidate, d_memory * states[1], d_memory * enter, d_hidden * squashed]
    slopes = (gates + _for_each_gate([0, 0, 1, 0], gates)) * (1 - gates)
    return [tf.concat(d_gates, 1) * slopes], [tf.zeros_like(d_hidden), d_memory * forget]


def _for_each_gate(values: list[float], gates: Tensor) -> Tensor:
    return tf.constant(np.repeat(values, gates.shape[1] // len(values)), gates.dtype)


def _gru_forward(fed: Tensor, recurred: Tensor, states: Tensors) -> tuple[Tensors, Tensors]:
    fed_keep, fed_reset, fed_candidate = tf.split(fed, 3, axis=1)
    recurred_keep, recurred_reset, recalled = tf.split(recurred, 3, axis=1)
    keep, reset = tf.sigmoid(fed_keep + recurred_keep), tf.sigmoid(fed_reset + recurred_reset)
    candidate = tf.tanh(fed_candidate + reset * recalled)
    gates = tf.concat([keep, reset, candidate], 1)
    return [keep * states[0] + (1 - keep) * candidate], [gates, recalled]


def _gru_backward(saved: Tensors, states: Tensors, grads: Tensors) -> tuple[Tensors, Tensors]:
    (keep, reset, candidate), recalled = tf.split(saved[0], 3, axis=1), saved[1]
    (d_hidden,) = grads
    d_candidate = d_hidden * (1 - keep) * (1 - candidate * candidate)
    d_keep = d_hidden * (states[0] - candidate) * keep * (1 - keep)
    d_reset = d_candidate * recalled * reset * (1 - reset)
    d_fed = tf.concat([d_keep, d_reset, d_candidate], 1)
    d_recurred = tf.concat([d_keep, d_reset, d_candidate * reset], 1)
    return [d_fed, d_recurred], [d_hidden * keep]


LSTM = Cell(_lstm_forward, _lstm_backward)
GRU = Cell(_gru_forward, _gru_backward)
