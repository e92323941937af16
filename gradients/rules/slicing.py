"""Cutting, joining and padding: the gradient of each is another of them."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    attributes,
    dense,
    dim_of,
    if_wanted,
    known,
    masked,
    rank_of,
    rule,
    shape_of,
    unbroadcast,
    wanted,
)

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@rule("ConcatV2", handles_complex=True, handles_sparse=True)
def concat(op: Op, grad: Any) -> Grads:
    (*parts, given_axis), (whole,) = op.inputs, op.outputs
    if len(parts) == 1:
        return [grad, None]
    axis, rank = known(given_axis), whole.shape.rank
    if axis is not None and (axis >= 0 or rank is not None):
        axis = axis if axis >= 0 else axis + rank
        if isinstance(grad, tf.IndexedSlices):
            return [*_split_sparse(grad, parts, axis), None]
        sizes_known = all(part.shape.rank and part.shape[axis] is not None for part in parts)
        if sizes_known and all(wanted(op, index) for index in range(len(parts))):
            return [*_split_like(grad, parts, axis), None]
    grad, shapes = dense(grad), tf.shape_n(parts)
    axis = tf.cast(given_axis, tf.int32) % rank_of(grad) if axis is None or axis < 0 else axis
    starts = tf.raw_ops.ConcatOffset(concat_dim=axis, shape=shapes)
    pieces = [
        tf.slice(grad, start, shape) if wanted(op, index) else None
        for index, (start, shape) in enumerate(zip(starts, shapes, strict=True))
    ]
    return [*pieces, None]


def _split_like(whole: Tensor, parts: Sequence[Tensor], axis: int) -> list[Tensor]:
    sizes = tf.convert_to_tensor([dim_of(part, axis) for part in parts], tf.int32)
    return list(tf.raw_ops.SplitV(value=whole, size_splits=sizes, axis=axis, num_split=len(parts)))


def _split_sparse(grad: Any, parts: Sequence[Tensor], axis: int) -> Grads:
    if axis > 0:
        pieces = zip(_split_like(grad.values, parts, axis), parts, strict=True)
        return [tf.IndexedSlices(piece, grad.indices, tf.shape(part)) for piece, part in pieces]
    results, rows = [], grad.indices
    for part in parts:
        height = tf.cast(dim_of(part, 0), rows.dtype)
        inside = tf.where((rows >= 0) & (rows < height))[:, 0]
        values = tf.gather(grad.values, inside)
        results.append(tf.IndexedSlices(values, tf.gather(rows, inside), tf.shape(part)))
        rows -= height
    return results


@rule("Split", handles_complex=True)
def split(op: Op, *grads: Tensor) -> Grads:
    axis, _ = op.inputs
    return [None, tf.concat(grads, axis)]


@rule("SplitV", handles_complex=True)
def split_by_sizes(op: Op, *grads: Tensor) -> Grads:
    _, _, axis = op.inputs
    return [tf.concat(grads, axis), None, None]


@rule("Pack", handles_complex=True)
def stack(op: Op, grad: Tensor) -> Grads:
    return list(tf.raw_ops.Unpack(value=grad, num=len(op.inputs), axis=op.get_attr("axis")))


@rule("Unpack", handles_complex=True)
def unstack(op: Op, *grads: Tensor) -> Grads:
    return [tf.raw_ops.Pack(values=grads, axis=op.get_attr("axis"))]


@rule("Slice", handles_complex=True)
def take_slice(op: Op, grad: Tensor) -> Grads:
    (x, begin, _), (y,) = op.inputs, op.outputs
    whole, part, before = shape_of(x), shape_of(y), known(begin)
    if before and isinstance(whole, list) and isinstance(part, list):
        paddings = [[b, w - p - b] for b, w, p in zip(before, whole, part, strict=True)]
    else:
        before = tf.cast(begin, tf.int32)
        paddings = tf.stack([before, whole - before - part], 1)
    return [tf.raw_ops.Pad(input=grad, paddings=paddings), None, None]


@rule("StridedSlice", handles_complex=True)
def strided_slice(op: Op, grad: Tensor) -> Grads:
    x, begin, _, _ = op.inputs
    shape = tf.convert_to_tensor(shape_of(x, begin.dtype), begin.dtype)
    return [tf.raw_ops.StridedSliceGrad(shape=shape, dy=grad, **_window(op)), None, None, None]


@rule("StridedSliceGrad", handles_complex=True)
def strided_slice_grad(op: Op, grad: Tensor) -> Grads:
    return [None, None, None, None, tf.raw_ops.StridedSlice(input=grad, **_window(op))]


@rule("TensorStridedSliceUpdate", handles_complex=True)
def strided_slice_update(op: Op, grad: Tensor) -> Grads:
    (*_, value), window = op.inputs, _window(op)

    def by_value() -> Tensor:
        inside = tf.raw_ops.StridedSlice(input=grad, **window)
        return unbroadcast(inside, value, (value, inside))

    def by_input() -> Tensor:
        return tf.raw_ops.TensorStridedSliceUpdate(input=grad, value=tf.zeros_like(value), **window)

    return if_wanted(op, by_input, None, None, None, by_value)


@rule("XlaDynamicUpdateSlice", handles_complex=True)
def slice_update(op: Op, grad: Tensor) -> Grads:
    """The op moves an update that would stick out until it fits."""
    x, update, start = op.inputs
    room = tf.shape(x) - tf.shape(update)
    before = tf.clip_by_value(tf.cast(start, tf.int32), 0, room)

    def by_input() -> Tensor:
        is_written = tf.pad(tf.ones_like(update, tf.bool), tf.stack([before, room - before], 1))
        return masked(~is_written, grad)

    return if_wanted(op, by_input, lambda: tf.slice(grad, before, shape_of(update)), None)


def _window(op: Op) -> dict[str, Any]:
    _, begin, end, strides, *_ = op.inputs
    return {"begin": begin, "end": end, "strides": strides, **attributes(op, *_MASKS)}


@rule("Pad", handles_complex=True)
def pad(op: Op, grad: Tensor) -> Grads:
    return [_interior(op, grad), None]


@rule("PadV2", handles_complex=True)
def pad_with_value(op: Op, grad: Tensor) -> Grads:
    def by_value() -> Tensor:
        x, paddings, _ = op.inputs
        border = tf.raw_ops.PadV2(input=tf.zeros_like(x), paddings=paddings, constant_values=1)
        return tf.reduce_sum(grad * border)

    return if_wanted(op, lambda: _interior(op, grad), None, by_value)


def _interior(op: Op, padded: Tensor) -> Tensor:
    x, paddings, *_ = op.inputs
    pairs = known(paddings)
    before = tf.cast(paddings[:, 0], tf.int32) if pairs is None else [pair[0] for pair in pairs]
    return padded if pairs == [] else tf.raw_ops.Slice(input=padded, begin=before, size=shape_of(x))


@rule("MirrorPad", handles_complex=True)
def mirror_pad(op: Op, grad: Tensor) -> Grads:
    (_, paddings), mode = op.inputs, op.get_attr("mode")
    return [tf.raw_ops.MirrorPadGrad(input=grad, paddings=paddings, mode=mode), None]


@rule("MirrorPadGrad", handles_complex=True)
def mirror_pad_grad(op: Op, grad: Tensor) -> Grads:
    _, paddings = op.inputs
    return [tf.raw_ops.MirrorPad(input=grad, paddings=paddings, mode=op.get_attr("mode")), None]
