"""LSTM and GRU with one matrix product a step, in each direction.

The input is projected for all steps at once before the loop. The backward loop only passes the
states' gradients back, and each weight's gradient is one product after it.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat._lowerings import cells
from keras_compat._lowerings.cells import Cell, Tensors
from keras_compat._lowerings.lowering import Lowering, replaced_method

_REMOVED_OPS = frozenset(
    """
    AddV2 BiasAdd MatMul Mul Sub Sigmoid Tanh Split Squeeze StridedSlice SelectV2 ReverseV2
    Transpose Reshape While StatelessWhile TensorListFromTensor TensorListGetItem
    TensorListSetItem TensorListStack
    """.split()  # noqa: SIM905
)


def _inner_loop(
    cell: Cell,
    layer: Layer,
    sequences: Tensor,
    initial_state: Any,
    mask: Any,
    training: Any = False,
) -> tuple[Tensor, Tensor, Tensors]:
    weights, dtype = layer.cell, sequences.dtype
    if training and 0 < weights.dropout < 1:
        sequences = sequences * weights.get_dropout_mask(sequences[:, 0])[:, None]
    x = _in_order_of_steps(layer, sequences)
    if mask is not None:
        # As integers, since oneDNN prints an error when it is asked to transpose bools.
        mask = tf.cast(tf.cast(keras.tree.flatten(mask)[0], tf.bool), tf.int32)
        mask = _in_order_of_steps(layer, mask[..., None] if mask.shape.rank == 2 else mask) != 0

    fed = tf.tensordot(x, tf.cast(weights.kernel, dtype), 1)
    recurrent = [tf.cast(weights.recurrent_kernel, dtype)]
    if weights.use_bias:
        bias = tf.cast(weights.bias, dtype)
        recurrent += tf.unstack(bias) if bias.shape.rank == 2 else [bias]
    states = keras.tree.flatten(initial_state)
    batch = tf.shape(x)[1]
    states = [
        tf.ensure_shape(_for_batch(state, batch), (x.shape[1], layer.units)) for state in states
    ]
    if training:
        hidden, *states = _with_own_backward(cell, mask, fed, recurrent, states)
    else:
        states, (hidden,) = _forward(cell, mask, fed, recurrent, states, keep_all=False)

    if mask is not None:
        # A masked step repeats the last output, which is zero until a step has counted.
        has_begun = tf.cumsum(tf.cast(mask, tf.int32)) > 0
        hidden = tf.where(
            mask if layer.zero_output_for_mask else has_begun, hidden, tf.zeros((), dtype)
        )
    elif not layer.return_sequences:
        return states[0], states[0][:, None], states
    return hidden[-1], tf.transpose(hidden, [1, 0, 2]), states


def _for_batch(state: Tensor, batch: Tensor) -> Tensor:
    return tf.broadcast_to(state, [batch, state.shape[-1] or tf.shape(state)[-1]])


def _in_order_of_steps(layer: Layer, values: Tensor) -> Tensor:
    values = tf.transpose(values, [1, 0, 2])
    return tf.reverse(values, [0]) if layer.go_backwards else values


def _forward(
    cell: Cell, mask: Tensor, fed: Tensor, recurrent: Tensors, states: Tensors, keep_all: bool
) -> tuple[Tensors, Tensors]:
    """The last states, and for each step what `_backward` needs, or else its hidden state.

    `recurrent` is the recurrent kernel, then the input's bias and the state's, if there are any.
    """

    def step(states: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
        projections = [inputs[0], tf.matmul(states[0], recurrent[0])]
        for index, bias in enumerate(recurrent[1:]):
            projections[index] += bias
        new, saved = cell.forward(projections[0], projections[1], states)
        if mask is not None:
            new = [tf.where(inputs[1], *pair) for pair in zip(new, states, strict=True)]
        return new, [*saved, *states] if keep_all else [new[0]]

    return _scan(step, states, [fed] if mask is None else [fed, mask])


def _with_own_backward(
    cell: Cell, mask: Tensor, fed: Tensor, recurrent: Tensors, states: Tensors
) -> Tensors:
    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def run(fed: Tensor, *rest: Tensor) -> tuple[Tensors, Callable[..., Tensors]]:
        weights, first = rest[: len(recurrent)], rest[len(recurrent) :]
        last, history = _forward(cell, mask, fed, weights, first, keep_all=True)
        hidden = tf.concat([history[-len(first)][1:], last[0][None]], 0)
        hidden.set_shape(history[-1].shape)
        return [hidden, *last], functools.partial(_backward, cell, mask, weights, history)

    results: Tensors = run(fed, *recurrent, *states)
    return results


def _backward(
    cell: Cell,
    mask: Tensor,
    recurrent: Tensors,
    history: Tensors,
    d_hidden: Tensor,
    *d_last: Tensor,
) -> Tensors:
    first_state = len(history) - len(d_last)
    transposed = tf.transpose(recurrent[0])

    def step(grads: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
        saved, states = inputs[:first_state], inputs[first_state : len(history)]
        grads = arriving = [grads[0] + inputs[len(history)], *grads[1:]]
        if mask is not None:
            grads = [tf.where(inputs[-1], grad, tf.zeros_like(grad)) for grad in grads]
        d_projections, d_states = cell.backward(saved, states, grads)
        d_states = [d_states[0] + tf.matmul(d_projections[-1], transposed), *d_states[1:]]
        if mask is not None:
            d_states = [
                tf.where(inputs[-1], *pair) for pair in zip(d_states, arriving, strict=True)
            ]
        return d_states, d_projections

    d_hidden = tf.ensure_shape(d_hidden, history[-1].shape)
    d_last = tuple(tf.ensure_shape(grad, history[-1].shape[1:]) for grad in d_last)
    inputs = [*history, d_hidden, *([] if mask is None else [mask])]
    d_first, d_projections = _scan(step, d_last, inputs, reverse=True)
    d_fed, d_recurred = _as_matrix(d_projections[0]), _as_matrix(d_projections[-1])
    d_kernel = tf.matmul(_as_matrix(history[first_state]), d_recurred, transpose_a=True)
    d_biases = [tf.reduce_sum(grad, 0) for grad in (d_fed, d_recurred)[: len(recurrent) - 1]]
    return [d_projections[0], d_kernel, *d_biases, *d_first]


def _as_matrix(steps: Tensor) -> Tensor:
    return tf.reshape(steps, [-1, steps.shape[-1]])


def _scan(
    step: Callable[[Tensors, Tensors], tuple[Tensors, Tensors]],
    carried: Tensors,
    inputs: Tensors,
    reverse: bool = False,
) -> tuple[Tensors, Tensors]:
    """Fold `step` over the inputs' first axis. Returns what it carries last, and its outputs."""
    steps = inputs[0].shape[0] or tf.shape(inputs[0])[0]
    sources = [tf.TensorArray(x.dtype, steps, element_shape=x.shape[1:]).unstack(x) for x in inputs]
    carried = list(carried)
    # Traced apart, only to learn the outputs' shapes.
    specs = tf.nest.map_structure(tf.TensorSpec.from_tensor, carried)
    slices = [tf.TensorSpec(x.shape[1:], x.dtype) for x in inputs]
    probe = tf.function(step, autograph=False).get_concrete_function(specs, slices)
    sinks = [
        tf.TensorArray(like.dtype, steps, element_shape=like.shape)
        for like in probe.structured_outputs[1]
    ]

    def body(done: Tensor, old: Tensors, sinks: list[Any]) -> tuple[Any, ...]:
        index = steps - 1 - done if reverse else done
        new, outputs = step(old, [source.read(index) for source in sources])
        new = [tf.ensure_shape(value, was.shape) for value, was in zip(new, old, strict=True)]
        return done + 1, new, [sink.write(index, y) for sink, y in zip(sinks, outputs, strict=True)]

    _, carried, sinks = tf.while_loop(
        lambda done, *_: done < steps, body, (0, carried, sinks), maximum_iterations=steps
    )
    stacked = [sink.stack() for sink in sinks]
    for values in stacked:
        values.set_shape([inputs[0].shape[0], *values.shape[1:]])
    return carried, stacked


def _obstacle(
    layer: Layer, sequences: Tensor, initial_state: Any, mask: Any, training: Any = False
) -> str | None:
    cell = layer.cell
    own = keras.layers.LSTMCell if isinstance(layer, keras.layers.LSTM) else keras.layers.GRUCell
    if type(cell) is not own or replaced_method(cell):
        return "its cell is not Keras's own"
    if tf.executing_eagerly() or tf.is_tensor(training):
        return "it runs eagerly, or is told by a tensor whether it trains"
    if layer.use_cudnn is True or (layer.use_cudnn and tf.config.get_visible_devices("GPU")):
        return "cuDNN may run it"
    if (cell.activation, cell.recurrent_activation) != (
        keras.activations.tanh,
        keras.activations.sigmoid,
    ):
        return "its activations are not tanh and sigmoid"
    if training and (cell.recurrent_dropout or (cell.dropout and cell.implementation == 1)):
        return "each gate has a dropout mask of its own"
    if training and cell.dropout >= 1:
        return "it drops everything"
    if layer.unroll or not getattr(cell, "reset_after", True):
        return "it is unrolled, or has reset_after=False"
    if not isinstance(sequences, tf.Tensor) or sequences.dtype not in (tf.float32, tf.float64):
        return "the input is not a dense float32 or float64 tensor"
    if mask is not None and keras.tree.flatten(mask)[0].shape[2:] not in ([], [1]):
        return "its mask is not one for each step"
    return None


def _lowering(cell: Cell) -> Lowering:
    form = "the input projected before the loop, and the weights' gradients taken after it"
    fused = functools.partial(_inner_loop, cell)
    return Lowering(form, fused, _obstacle, _REMOVED_OPS, method="inner_loop")


LSTM, GRU = _lowering(cells.LSTM), _lowering(cells.GRU)
