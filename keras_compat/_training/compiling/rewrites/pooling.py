"""MaxPool over windows that tile the image: compiled, and joined to a normalization before it."""

import math
from typing import Any

import tensorflow as tf

from gradients._tf import Op, Tensor
from keras_compat._training.compiling.replay import Replay, Rewrite
from keras_compat._training.compiling.rewrites import islands, normalization
from keras_compat._training.compiling.rewrites.normalization import Normalized, channel_sums

Size = tuple[int, int]

_LARGEST_WINDOW = 9


def _normalize_and_pool(op: Op, replay: Replay) -> list[Tensor] | None:
    """A ReLU can follow the pooling as well as precede it, and then has less to do."""
    x = op.inputs[0]
    normalizing, has_relu = _past(x, "Relu")
    source = normalization.source_of(normalizing, replay)
    if source is None or not _can_join(source, op, replay):
        return None
    y = islands.compiled(_normalized_forward, _as_images(source, replay[x]), size=_window(op))
    return [tf.nn.relu(y) if has_relu else y]


def _normalization_backward(op: Op, replay: Replay) -> list[Tensor] | None:
    source = normalization.source_of(op, replay)
    if source is None:
        return None
    pooling, has_relu = _past(op.inputs[0], "ReluGrad")
    if not (_undoes_joined(pooling, op, has_relu) and _can_join(source, pooling, replay)):
        return normalization.compiled_backward(source, replay[op.inputs[0]])
    x, y, grad = replay.operands(pooling)
    grad = tf.ensure_shape(grad, y.shape)
    if has_relu:
        grad = tf.raw_ops.ReluGrad(gradients=grad, features=y)
    images = _as_images(source, x)
    d_x, *others = islands.compiled(_normalized_backward, images, grad, size=_window(pooling))
    return normalization.backward_results(tf.reshape(d_x, source.x.shape), *others)


def _undoes_joined(pooling: Op, backward: Op, has_relu: bool) -> bool:
    """Whether the gradient comes from pooling just what `backward`'s forward op normalized."""
    if pooling.type != "MaxPoolGrad" or not _is_plain(pooling):
        return False
    pooled = pooling.inputs[0]
    if has_relu and _unshaped(backward.inputs[0]).op.inputs[1] is not pooled:
        return False
    return _past(pooled, "Relu") == (backward.inputs[3].op, has_relu)


def _follows_normalization(pooling: Op) -> bool:
    return bool(_past(pooling.inputs[0], "Relu")[0].type == "FusedBatchNormV3")


def _past(tensor: Tensor, skipped: str) -> tuple[Op, bool]:
    """The op that made a tensor, looking past shapes and one op of a type, and if that is there."""
    tensor = _unshaped(tensor)
    if is_there := tensor.op.type == skipped:
        tensor = _unshaped(tensor.op.inputs[0])
    return tensor.op, is_there


def _unshaped(tensor: Tensor) -> Tensor:
    return _unshaped(tensor.op.inputs[0]) if tensor.op.type == "Reshape" else tensor


def _can_join(source: Normalized, pooling: Op, replay: Replay) -> bool:
    """A reshape between the two must have kept the channels, and all of the values."""
    images = replay[pooling.inputs[0]]
    if not _tiles(pooling, images) or images.shape[-1] != source.x.shape[-1]:
        return False
    return bool(images.shape.num_elements() == source.x.shape.num_elements() > images.shape[-1])


def _as_images(source: Normalized, like: Tensor) -> Normalized:
    return source._replace(x=tf.reshape(source.x, like.shape))


def _backward(op: Op, replay: Replay) -> list[Tensor] | None:
    x, y, grad = replay.operands(op)
    if not _tiles(op, x):
        return None
    return [islands.compiled(_to_winners, x, tf.ensure_shape(grad, y.shape), size=_window(op))]


def _to_winners(x: Tensor, grad: Tensor, size: Size) -> Tensor:
    return _spread(grad, _first_largest(_places(x, size)), size, x.shape)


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
    sums = channel_sums(grad), channel_sums(grad * chosen)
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


def _window(op: Op) -> Size:
    _, height, width, _ = op.get_attr("ksize")
    return height, width


def _is_plain(op: Op) -> bool:
    return (
        op.inputs[0].dtype == tf.float32
        and op.get_attr("data_format") == b"NHWC"
        and op.get_attr("padding") != b"EXPLICIT"
        and op.get_attr("strides") == op.get_attr("ksize") == [1, *_window(op), 1]
        and math.prod(_window(op)) <= _LARGEST_WINDOW
    )


def _tiles(op: Op, x: Tensor) -> bool:
    if not islands.can_take(x):
        return False
    sizes = list(zip(x.shape[1:3], _window(op), strict=True))
    is_padded = op.get_attr("padding") == b"SAME" and any(length % n for length, n in sizes)
    return not is_padded and all(length >= n for length, n in sizes)


AFTER_NORMALIZATION = Rewrite(
    _normalize_and_pool, lambda op: _is_plain(op) and _follows_normalization(op)
)
BACKWARD = Rewrite(_backward, _is_plain)
NORMALIZATION_BACKWARD = Rewrite(_normalization_backward, normalization.BACKWARD.applies)
