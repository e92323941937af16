"""MaxPooling2D over windows that tile the image, with XLA in place of a slow backward kernel."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._keras import Layer
from keras_compat.lowerings import batch_normalization, islands
from keras_compat.lowerings.batch_normalization import Normalized, channel_sums
from keras_compat.lowerings.lowering import Lowering

Size = tuple[int, int]

_LARGEST_WINDOW = 9


def _pool(layer: Layer, inputs: Tensor) -> Tensor:
    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def pool(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        y = type(layer).call(layer, x)
        return y, lambda grad: islands.compiled(
            _backward, x, tf.ensure_shape(grad, y.shape), size=layer.pool_size
        )

    return pool(inputs)


def _backward(x: Tensor, grad: Tensor, size: Size) -> Tensor:
    return _spread(grad, _first_largest(_places(x, size)), size, x.shape)


def _normalize_and_pool(layer: Layer, inputs: Tensor) -> Tensor:
    """A ReLU can follow the pooling as well as precede it, and then has less to do."""
    has_relu = inputs.op.type == "Relu"
    source = _normalized_source(inputs)
    assert source is not None
    y = source.apply(_normalized_forward, _normalized_backward, size=layer.pool_size)
    return tf.nn.relu(y) if has_relu else y


def _normalized_source(inputs: Tensor) -> Normalized | None:
    return batch_normalization.source_of(
        inputs.op.inputs[0] if inputs.op.type == "Relu" else inputs
    )


def _normalized_forward(source: Normalized, size: Size) -> Tensor:
    largest, *others = [source.of_centered(x - source.mean) for x in _places(source.x, size)]
    for other in others:
        largest = tf.maximum(largest, other)
    return largest


def _normalized_backward(source: Normalized, grad: Tensor, size: Size) -> list[Tensor]:
    centered = [x - source.mean for x in _places(source.x, size)]
    winner = _first_largest([source.of_centered(values) for values in centered])
    chosen = centered[0]
    for place in range(1, len(centered)):
        chosen = tf.where(winner == place, centered[place], chosen)
    sums = channel_sums(tf.identity, grad), channel_sums(tf.identity, grad * chosen)
    return source.gradients(_spread(grad, winner, size, source.x.shape), *sums)


def _places(x: Tensor, size: Size) -> list[Tensor]:
    """For each place in a window, in reading order, its value in every window."""
    batch, rows, columns = x.shape[0], x.shape[1] // size[0], x.shape[2] // size[1]
    whole = x[:, : rows * size[0], : columns * size[1]]
    windows = tf.reshape(whole, [batch, rows, size[0], columns, size[1], x.shape[3]])
    return [windows[:, :, row, :, column] for row in range(size[0]) for column in range(size[1])]


def _first_largest(places: list[Tensor]) -> Tensor:
    """Of equal values, TensorFlow's kernel too picks the first."""
    largest, winner = places[0], tf.zeros(places[0].shape, tf.int32)
    for place, value in enumerate(places[1:], 1):
        largest, winner = tf.maximum(value, largest), tf.where(value > largest, place, winner)
    return winner


def _spread(grad: Tensor, winner: Tensor, size: Size, shape: Any) -> Tensor:
    height, width = grad.shape[1] * size[0], grad.shape[2] * size[1]
    places = tf.reshape(tf.range(math.prod(size)), [size[0], 1, size[1], 1])
    spread = tf.where(winner[:, :, None, :, None] == places, grad[:, :, None, :, None], 0.0)
    left_over = [(0, 0), (0, shape[1] - height), (0, shape[2] - width), (0, 0)]
    return tf.pad(tf.reshape(spread, [shape[0], height, width, shape[3]]), left_over)


def _obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if obstacle := islands.obstacle(layer, inputs):
        return obstacle
    size = tuple(layer.pool_size)
    is_padded = layer.padding == "same" and any(
        length % n for length, n in zip(inputs.shape[1:3], size, strict=True)
    )
    if tuple(layer.strides) != size or is_padded or layer.data_format != "channels_last":
        return "its windows overlap, leave gaps, are padded or are channels-first"
    return "its window is large" if math.prod(size) > _LARGEST_WINDOW else None


def _normalized_obstacle(layer: Layer, inputs: Tensor) -> str | None:
    if obstacle := _obstacle(layer, inputs):
        return obstacle
    if _normalized_source(inputs) is None or not islands.may_skip(inputs):
        return "it cannot take over a normalization"
    return None


ALONE = Lowering("a backward pass compiled by XLA", _pool, _obstacle, frozenset({"MaxPool"}))
AFTER_NORMALIZATION = Lowering(
    "compiled by XLA together with the normalization before it",
    _normalize_and_pool,
    _normalized_obstacle,
    frozenset({"MaxPool", "Relu"}),
)
