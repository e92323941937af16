"""One step of an LSTM and of a GRU, forward and backward, without the matrix products.

`fed` is the input's projection and `recurred` the hidden state's, each with its bias.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from gradients._tf import Tensor

Tensors = Sequence[Tensor]


class Cell(NamedTuple):
    """The first state is the hidden one.

    Attributes:
        forward: (fed, recurred, states) → (new states, what the backward step needs). The first
            of that has the shape of `fed`, whose place in memory it takes.
        backward: (that, states, gradients of the new states) → (the gradients of `fed` and, if
            it differs, of `recurred`; those of the states, without the part through `recurred`).
    """

    forward: Callable[[Tensor, Tensor, Tensors], tuple[Tensors, Tensors]]
    backward: Callable[[Tensors, Tensors, Tensors], tuple[Tensors, Tensors]]


def _lstm_forward(fed: Tensor, recurred: Tensor, states: Tensors) -> tuple[Tensors, Tensors]:
    enter, forget, candidate, emit = tf.split(fed + recurred, 4, axis=1)
    enter, forget, emit = tf.sigmoid(enter), tf.sigmoid(forget), tf.sigmoid(emit)
    candidate = tf.tanh(candidate)
    memory = forget * states[1] + enter * candidate
    return [emit * tf.tanh(memory), memory], [tf.concat([enter, forget, candidate, emit], 1)]


def _lstm_backward(saved: Tensors, states: Tensors, grads: Tensors) -> tuple[Tensors, Tensors]:
    enter, forget, candidate, emit = tf.split(saved[0], 4, axis=1)
    squashed = tf.tanh(forget * states[1] + enter * candidate)  # cheaper than keeping it
    d_hidden, d_memory = grads
    d_memory += d_hidden * emit * (1 - squashed * squashed)
    d_gates = [
        d_memory * candidate * enter * (1 - enter),
        d_memory * states[1] * forget * (1 - forget),
        d_memory * enter * (1 - candidate * candidate),
        d_hidden * squashed * emit * (1 - emit),
    ]
    return [tf.concat(d_gates, 1)], [tf.zeros_like(d_hidden), d_memory * forget]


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
