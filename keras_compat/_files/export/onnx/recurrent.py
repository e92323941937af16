"""LSTM, GRU and SimpleRNN as one ONNX node each."""

from typing import Any

import keras
import tensorflow as tf
from keras import activations, layers

from gradients._tf import Tensor
from keras_compat._files.export.onnx.nodes import node, nodes
from keras_compat._keras import Layer

# A cell's node, and where Keras keeps each gate that the node takes in turn.
_CELLS = {
    layers.LSTMCell: ("LSTM", [0, 3, 1, 2]),
    layers.GRUCell: ("GRU", [0, 1, 2]),
    layers.SimpleRNNCell: ("RNN", [0]),
}
_ACTIVATIONS = {activations.sigmoid: "Sigmoid", activations.tanh: "Tanh", activations.relu: "Relu"}

Steps = tuple[Tensor, Tensor, list[Tensor]]  # the last output, every output, the last states


def steps(
    layer: Layer, sequences: Tensor, initial_state: Any, mask: Any, training: bool = False
) -> Steps | None:
    if training or type(layer.cell) not in _CELLS or None in _activations(layer.cell):
        return None
    first = keras.tree.flatten(initial_state)
    if mask is not None:
        mask = tf.cast(keras.tree.flatten(mask)[0], tf.bool)
        return _masked(layer, sequences, first, mask) if mask.shape.rank == 2 else None
    direction = "reverse" if layer.go_backwards else "forward"
    x = tf.transpose(sequences, [1, 0, 2])
    if x.shape[0] is None:
        # With no steps ONNX Runtime's GRU would abort the process. This raises an error first.
        x = node("Reshape", [x, tf.constant([0, -1, x.shape[2]], tf.int64)], x.shape)
    outputs, states = _run(layer.cell, x, first, None, direction)
    outputs = tf.transpose(outputs, [1, 0, 2])
    return states[0], tf.reverse(outputs, [1]) if layer.go_backwards else outputs, states


def _masked(layer: Layer, sequences: Tensor, first: list[Tensor], mask: Tensor) -> Steps:
    """ONNX knows padding only at the end, so each row's steps that count are moved to its front."""
    batch, length = tf.unstack(tf.shape(mask))
    rows, times = tf.range(batch)[:, None], tf.range(length)
    if layer.go_backwards:
        mask = tf.reverse(mask, [1])
    order = tf.math.top_k(tf.where(mask, length - times, -times), length).indices
    if layer.go_backwards:
        order = length - 1 - order
    packed = _take_steps(sequences, tf.transpose(rows * length + order))

    counts = tf.cumsum(tf.cast(mask, tf.int32), 1)
    totals = counts[:, -1]
    outputs, states = _run(layer.cell, packed, first, tf.maximum(totals, 1), "forward")
    states = [tf.where(totals[:, None] > 0, *pair) for pair in zip(states, first, strict=True)]

    # A masked step repeats the last output, which is zero until a step has counted.
    shown = tf.cast(mask if layer.zero_output_for_mask else counts > 0, tf.float32)[..., None]
    outputs = _take_steps(outputs, tf.maximum(counts - 1, 0) * batch + rows) * shown
    outputs = tf.ensure_shape(outputs, [*sequences.shape[:2], layer.cell.units])
    return states[0] * shown[:, -1], outputs, states


def _take_steps(values: Tensor, positions: Tensor) -> Tensor:
    """`positions` count through the first two axes."""
    width = values.shape[-1]
    return node("Gather", [tf.reshape(values, [-1, width]), positions], [*positions.shape, width])


def _run(
    cell: Layer, x: Tensor, first: list[Tensor], lengths: Tensor | None, direction: str
) -> tuple[Tensor, list[Tensor]]:
    """Every output and the last states. Time is the first axis."""
    op_type, gates = _CELLS[type(cell)]

    def arranged(weight: Tensor) -> Tensor:
        parts = tf.split(weight, len(gates), -1)
        return tf.transpose(tf.concat([parts[gate] for gate in gates], -1))[None]

    bias = None
    if cell.use_bias:  # the input's, then the state's
        bias = tf.convert_to_tensor(cell.bias)
        pair = tf.unstack(bias) if bias.shape.rank == 2 else [bias, tf.zeros_like(bias)]
        bias = tf.concat([arranged(half) for half in pair], 1)
    given = [None if _is_zeros(state) else state[None] for state in first]
    state_shape = [1, x.shape[1], cell.units]
    outputs, *states = nodes(
        op_type,
        [x, arranged(cell.kernel), arranged(cell.recurrent_kernel), bias, lengths, *given],
        [tf.TensorSpec([x.shape[0], *state_shape]), *[tf.TensorSpec(state_shape)] * len(first)],
        hidden_size=cell.units,
        direction=direction,
        activations=_activations(cell),
        **({"linear_before_reset": int(cell.reset_after)} if op_type == "GRU" else {}),
    )
    return tf.squeeze(outputs, [1]), [tf.squeeze(state, [0]) for state in states]


def _activations(cell: Layer) -> list[str | None]:
    if isinstance(cell, layers.SimpleRNNCell):
        return [_ACTIVATIONS.get(cell.activation)]
    gate, candidate = map(_ACTIVATIONS.get, (cell.recurrent_activation, cell.activation))
    return [gate, candidate, candidate] if isinstance(cell, layers.LSTMCell) else [gate, candidate]


def _is_zeros(state: Tensor) -> bool:
    is_fill = tf.is_symbolic_tensor(state) and state.op.type == "Fill"
    return bool(is_fill and tf.get_static_value(state.op.inputs[1]) == 0)
