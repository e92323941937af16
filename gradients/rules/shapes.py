"""Ops that copy, convert, rearrange or repeat elements."""

from typing import Any

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    attributes,
    known,
    rule,
    shape_of,
    static_dims,
    unbroadcast,
)


@rule(
    *("Identity", "EnsureShape", "PlaceholderWithDefault", "ReadVariableOp"),
    handles_complex=True,
    handles_sparse=True,
)
def identity(op: Op, grad: Any) -> Grads:
    return [grad]


@rule("IdentityN", handles_complex=True, handles_sparse=True)
def identities(op: Op, *grads: Any) -> Grads:
    return list(grads)


@rule("CheckNumerics")
def check_numerics(op: Op, grad: Tensor) -> Grads:
    message = f"In the gradient: {tf.compat.as_str(op.get_attr('message'))}"
    return [tf.debugging.check_numerics(grad, message)]


@rule("Cast", handles_complex=True, handles_sparse=True)
def cast(op: Op, grad: Any) -> Grads:
    (x,), (y,) = op.inputs, op.outputs
    source, target = x.dtype, y.dtype
    if not all(dtype.is_floating or dtype.is_complex for dtype in (source, target)):
        return [None]
    if isinstance(grad, tf.IndexedSlices):
        values = tf.raw_ops.Cast(x=grad.values, DstT=source)
        return [tf.IndexedSlices(values, grad.indices, grad.dense_shape)]
    return [tf.raw_ops.Cast(x=grad, DstT=source)]


@rule("Bitcast", handles_complex=True)
def bitcast(op: Op, grad: Tensor) -> Grads:
    (x,), (y,) = op.inputs, op.outputs
    if x.dtype.is_integer or y.dtype.is_integer:
        return [None]
    if x.dtype.real_dtype != y.dtype.real_dtype:
        raise ValueError(
            f"The gradient of viewing {x.dtype.name} as {y.dtype.name} is undefined: the bits "
            "mean unrelated numbers. Use cast to convert them, or stop_gradient."
        )
    return [tf.bitcast(grad, x.dtype)]


@rule("Reshape", "ExpandDims", "Squeeze", handles_complex=True)
def reshape(op: Op, grad: Tensor) -> Grads:
    x, *settings = op.inputs
    dims = static_dims(x)
    if dims is not None and dims.count(None) == 1 and 0 not in dims:
        shape = [-1 if size is None else size for size in dims]
    else:
        shape = shape_of(x)
    return [tf.raw_ops.Reshape(tensor=grad, shape=shape), *(None for _ in settings)]


@rule("Transpose", "ConjugateTranspose", handles_complex=True)
def transpose(op: Op, grad: Tensor) -> Grads:
    _, given = op.inputs
    order = known(given)
    if order is None:
        inverse = tf.math.invert_permutation(given % tf.size(given, given.dtype))
    else:
        inverse = sorted(range(len(order)), key=lambda place: order[place] % len(order))
    return [getattr(tf.raw_ops, op.type)(x=grad, perm=inverse), None]


@rule("BroadcastTo", handles_complex=True)
def broadcast_to(op: Op, grad: Tensor) -> Grads:
    (x, _), (y,) = op.inputs, op.outputs
    return [unbroadcast(grad, x, (x, y)), None]


@rule("Fill", handles_complex=True)
def fill(op: Op, grad: Tensor) -> Grads:
    return [None, tf.reduce_sum(grad)]


@rule("Tile", handles_complex=True)
def tile(op: Op, grad: Tensor) -> Grads:
    """Split each axis into (copy, position), and sum over the copies."""
    x, multiples = op.inputs
    shape, copies = shape_of(x), known(multiples)
    if copies is not None and isinstance(shape, list):
        split = [size for pair in zip(copies, shape, strict=True) for size in pair]
        copy_axes = list(range(0, len(split), 2))
    else:
        split = tf.reshape(tf.stack([tf.cast(multiples, tf.int32), shape], 1), [-1])
        copy_axes = tf.range(0, tf.size(split), 2)
    return [tf.raw_ops.Sum(input=tf.reshape(grad, split), axis=copy_axes), None]


@rule("ReverseV2", handles_complex=True)
def reverse(op: Op, grad: Tensor) -> Grads:
    _, axes = op.inputs
    return [tf.reverse(grad, axes), None]


@rule("ReverseSequence", handles_complex=True)
def reverse_sequence(op: Op, grad: Tensor) -> Grads:
    _, lengths = op.inputs
    axes = attributes(op, "seq_dim", "batch_dim")
    return [tf.raw_ops.ReverseSequence(input=grad, seq_lengths=lengths, **axes), None]


@rule("Roll", handles_complex=True)
def roll(op: Op, grad: Tensor) -> Grads:
    _, shift, axis = op.inputs
    return [tf.roll(grad, -shift, axis), None, None]


@rule("SpaceToBatchND")
def space_to_batch(op: Op, grad: Tensor) -> Grads:
    _, block, paddings = op.inputs
    return [tf.raw_ops.BatchToSpaceND(input=grad, block_shape=block, crops=paddings), None, None]


@rule("BatchToSpaceND")
def batch_to_space(op: Op, grad: Tensor) -> Grads:
    _, block, crops = op.inputs
    return [tf.raw_ops.SpaceToBatchND(input=grad, block_shape=block, paddings=crops), None, None]


@rule("SpaceToDepth", handles_complex=True)
def space_to_depth(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.DepthToSpace(input=grad, **attributes(op, "block_size", "data_format"))]


@rule("DepthToSpace", handles_complex=True)
def depth_to_space(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.SpaceToDepth(input=grad, **attributes(op, "block_size", "data_format"))]
