"""The lists behind tf.TensorArray and behind what a loop saves for its backward pass.

A list's gradient is a list of the same length, in which an element never set counts as zeros.
"""

import tensorflow as tf

from gradients.rules.support import Grads, Op, Shape, Tensor, rule, shape_of, static_dims


@rule("TensorListFromTensor", handles_complex=True)
def from_tensor(op: Op, grad: Tensor) -> Grads:
    x, _ = op.inputs
    length = x.shape[0] if x.shape.rank else None
    stacked = tf.raw_ops.TensorListStack(
        input_handle=grad,
        element_shape=_row_shape(x),
        element_dtype=x.dtype,
        num_elements=-1 if length is None else length,
    )
    return [stacked, None]


@rule("TensorListStack", handles_complex=True)
def stack(op: Op, grad: Tensor) -> Grads:
    (stacked,) = op.outputs
    dims = static_dims(stacked)
    shape = -1 if dims is None else [-1 if size is None else size for size in dims[1:]]
    declared = tf.constant(shape, tf.int32)
    return [tf.raw_ops.TensorListFromTensor(tensor=grad, element_shape=declared), None]


@rule("TensorListGetItem", handles_complex=True)
def get_item(op: Op, grad: Tensor) -> Grads:
    items, index, _ = op.inputs
    blank = _blank_like(items, grad.dtype)
    return [tf.raw_ops.TensorListSetItem(input_handle=blank, index=index, item=grad), None, None]


@rule("TensorListSetItem", handles_complex=True)
def set_item(op: Op, grad: Tensor) -> Grads:
    items, index, item = op.inputs
    by_item = tf.raw_ops.TensorListGetItem(
        input_handle=grad,
        index=index,
        element_shape=_vector(shape_of(item)),
        element_dtype=item.dtype,
    )
    rest = tf.raw_ops.TensorListSetItem(input_handle=grad, index=index, item=tf.zeros_like(item))
    if op.get_attr("resize_if_index_out_of_bounds"):
        rest = _cut_to_length(rest, items)
    return [rest, None, by_item]


@rule("TensorListPushBack", handles_complex=True)
def push(op: Op, grad: Tensor) -> Grads:
    _, item = op.inputs
    shape = _vector(shape_of(item))
    return list(
        tf.raw_ops.TensorListPopBack(
            input_handle=grad, element_shape=shape, element_dtype=item.dtype
        )
    )


@rule("TensorListPopBack", handles_complex=True)
def pop(op: Op, rest_grad: Tensor | None, item_grad: Tensor | None) -> Grads:
    rest, item = op.outputs
    rest_grad = _blank_like(rest, item.dtype) if rest_grad is None else rest_grad
    item_grad = tf.zeros_like(item) if item_grad is None else item_grad
    return [tf.raw_ops.TensorListPushBack(input_handle=rest_grad, tensor=item_grad), None]


@rule("TensorListGather", handles_complex=True)
def gather(op: Op, grad: Tensor) -> Grads:
    items, indices, _ = op.inputs
    places, slots = tf.unique(indices)  # scattering overwrites, so sum the repeats first
    sums = tf.math.unsorted_segment_sum(grad, slots, tf.size(places))
    return [_scatter(_blank_like(items, grad.dtype), sums, places), None, None]


@rule("TensorListScatterV2", handles_complex=True)
def scatter(op: Op, grad: Tensor) -> Grads:
    rows, indices, _, _ = op.inputs
    return [_gather_like(grad, indices, rows), None, None, None]


@rule("TensorListScatterIntoExistingList", handles_complex=True)
def scatter_into(op: Op, grad: Tensor) -> Grads:
    items, rows, indices = op.inputs
    rest = _cut_to_length(_scatter(grad, tf.zeros_like(rows), indices), items)
    return [rest, _gather_like(grad, indices, rows), None]


@rule("TensorListConcatV2", handles_complex=True)
def concat(op: Op, grad: Tensor, _: Tensor | None) -> Grads:
    (items, _, _), (_, lengths) = op.inputs, op.outputs
    shape = _declared_shape(items)
    pieces = tf.raw_ops.TensorListSplit(tensor=grad, element_shape=shape, lengths=lengths)
    return [pieces, None, None]


@rule("TensorListSplit", handles_complex=True)
def split(op: Op, grad: Tensor) -> Grads:
    x, _, lengths = op.inputs
    shape = tf.concat([[-1], _row_shape(x)], 0)
    whole, _ = tf.raw_ops.TensorListConcatV2(
        input_handle=grad, element_shape=shape, leading_dims=lengths, element_dtype=x.dtype
    )
    return [whole, None, None]


@rule("TensorListResize", handles_complex=True)
def resize(op: Op, grad: Tensor) -> Grads:
    items, _ = op.inputs
    return [_cut_to_length(grad, items), None]


def _vector(shape: Shape) -> Tensor:
    return tf.convert_to_tensor(shape, tf.int32)


def _row_shape(x: Tensor) -> Tensor:
    row = x.shape[1:]
    return _vector(row.as_list() if row.is_fully_defined() else tf.shape(x)[1:])


def _declared_shape(items: Tensor) -> Tensor:
    return tf.raw_ops.TensorListElementShape(input_handle=items, shape_type=tf.int32)


def _blank_like(items: Tensor, dtype: tf.DType) -> Tensor:
    length = tf.raw_ops.TensorListLength(input_handle=items)
    return tf.raw_ops.TensorListReserve(
        element_shape=_declared_shape(items), num_elements=length, element_dtype=dtype
    )


def _cut_to_length(grad: Tensor, items: Tensor) -> Tensor:
    length = tf.raw_ops.TensorListLength(input_handle=items)
    return tf.raw_ops.TensorListResize(input_handle=grad, size=length)


def _scatter(items: Tensor, rows: Tensor, indices: Tensor) -> Tensor:
    return tf.raw_ops.TensorListScatterIntoExistingList(
        input_handle=items, tensor=rows, indices=indices
    )


def _gather_like(items: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    return tf.raw_ops.TensorListGather(
        input_handle=items,
        indices=indices,
        element_shape=_row_shape(rows),
        element_dtype=rows.dtype,
    )
