"""Conv2D and its gradients in forms that beat the CPU kernels that run without oneDNN."""

import itertools
import math

import tensorflow as tf

from gradients import _tf
from gradients._tf import Op, Tensor
from keras_compat._training.compiling.replay import Replay, Rewrite
from keras_compat._training.compiling.rewrites import islands

_LARGEST_PATCH, _SMALLEST_BATCH = 32, 16  # TensorFlow's kernels are as fast for a smaller batch


def _by_patches(op: Op, replay: Replay) -> list[Tensor] | None:
    x, kernel = replay.operands(op)
    if not _is_ungrouped(x, kernel.shape) or not _is_small(kernel.shape):
        return None
    patches = _patches(op, replay, kernel.shape)
    y = tf.matmul(_as_matrix(patches), _as_matrix(kernel))
    return [tf.reshape(y, [*patches.shape[:-1], kernel.shape[-1]])]


def _by_kernel(op: Op, replay: Replay) -> list[Tensor] | None:
    """The backward kernel stores every patch first. The forward one reads them as it goes."""
    (x, _, grad), shape = replay.operands(op), op.outputs[0].shape
    if not _is_ungrouped(x, shape):
        return None
    if _is_small(shape):
        patches = _as_matrix(_patches(op, replay, shape))
        return [tf.reshape(tf.matmul(patches, _as_matrix(grad), transpose_a=True), shape)]
    if x.shape[0] < _SMALLEST_BATCH:
        return None
    # With examples as channels, the kernel's gradient is x convolved with the gradient.
    swapped = tf.transpose(x, [3, 1, 2, 0]), tf.transpose(grad, [1, 2, 0, 3])
    return [tf.transpose(tf.nn.conv2d(*swapped, 1, _padding(op, shape)), [1, 2, 0, 3])]


def _by_input(op: Op, replay: Replay) -> list[Tensor] | None:
    _, kernel, grad = replay.operands(op)
    if not islands.can_take(kernel, grad) or op.outputs[0].shape[-1] != kernel.shape[2]:
        return None
    if kernel.shape[:2] == [1, 1]:
        product = tf.matmul(_as_matrix(grad), _as_matrix(kernel), transpose_b=True)
        return [tf.reshape(product, [*grad.shape[:-1], kernel.shape[2]])]
    # Otherwise the forward kernel would spend much of its time on padding.
    is_centred = op.get_attr("padding") == b"SAME" and all(size % 2 for size in kernel.shape[:2])
    if not (is_centred and grad.shape[0] >= _SMALLEST_BATCH):
        return None
    return [tf.nn.conv2d(grad, tf.transpose(tf.reverse(kernel, [0, 1]), [0, 1, 3, 2]), 1, "SAME")]


def _bias(op: Op, replay: Replay) -> list[Tensor] | None:
    """Keras adds a bias in a way that grappler does not fuse with the product before it."""
    y, bias = replay.operands(op)
    if not islands.can_take(y) or bias.shape != [1, 1, 1, y.shape[-1]]:
        return None
    product = y.op.inputs[0] if y.op.type == "Reshape" else y
    return [tf.reshape(tf.nn.bias_add(product, tf.reshape(bias, [-1])), y.shape)]


def _patches(op: Op, replay: Replay, kernel: tf.TensorShape) -> Tensor:
    """The forward and the backward op share them."""
    if kernel[:2] == [1, 1]:
        return replay[op.inputs[0]]
    size, padding = tuple(kernel[:2]), tuple(map(tuple, _padding(op, kernel)))
    key = f"{op.inputs[0].name} {size} {padding}"
    if key not in replay.shared:
        replay.shared[key] = islands.compiled(
            _gather, replay[op.inputs[0]], size=size, padding=padding
        )
    return replay.shared[key]


def _gather(x: Tensor, size: tuple[int, ...], padding: tuple[tuple[int, int], ...]) -> Tensor:
    x = tf.pad(x, padding)
    height, width = x.shape[1] - size[0] + 1, x.shape[2] - size[1] + 1
    corners = itertools.product(*map(range, size))
    return tf.concat([x[:, i : i + height, j : j + width] for i, j in corners], -1)


def _as_matrix(x: Tensor) -> Tensor:
    return tf.reshape(x, [-1, tf.shape(x)[-1]])


def _padding(op: Op, kernel: tf.TensorShape) -> list[list[int]]:
    sizes = kernel[:2] if op.get_attr("padding") == b"SAME" else (1, 1)
    return [[0, 0], *([(size - 1) // 2, size // 2] for size in sizes), [0, 0]]


def _is_ungrouped(x: Tensor, kernel: tf.TensorShape) -> bool:
    if not (islands.can_take(x) and kernel.is_fully_defined()):
        return False
    return bool(x.shape[-1] == kernel[2] and x.shape[1] >= kernel[0] and x.shape[2] >= kernel[1])


def _is_small(kernel: tf.TensorShape) -> bool:
    return bool(math.prod(kernel[:3]) <= _LARGEST_PATCH or kernel[:2] == [1, 1])


def _is_plain(op: Op) -> bool:
    return (
        not _tf.uses_onednn()
        and op.outputs[0].dtype == tf.float32
        and op.get_attr("data_format") == b"NHWC"
        and op.get_attr("padding") != b"EXPLICIT"
        and op.get_attr("strides") == op.get_attr("dilations") == [1] * 4
    )


BY_PATCHES = Rewrite(_by_patches, _is_plain)
BY_KERNEL = Rewrite(_by_kernel, _is_plain)
BY_INPUT = Rewrite(_by_input, _is_plain)
BIAS = Rewrite(_bias, lambda op: op.inputs[0].op.type == "Conv2D" and _is_plain(op.inputs[0].op))
