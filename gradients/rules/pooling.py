"""Average and maximum pooling, and their backward kernels."""

from typing import Any

import tensorflow as tf

from gradients.rules.support import Grads, Op, Tensor, attributes, if_wanted, rule, shape_of


@rule("AvgPool", "AvgPool3D")
def average_pool(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    backward = getattr(tf.raw_ops, f"{op.type}Grad")
    return [backward(orig_input_shape=shape_of(x), grad=grad, **_window(op))]


@rule("AvgPoolGrad")
def average_pool_grad(op: Op, grad: Tensor) -> Grads:
    return [None, tf.raw_ops.AvgPool(value=grad, **_window(op))]


@rule("AvgPool3DGrad")
def average_pool_3d_grad(op: Op, grad: Tensor) -> Grads:
    return [None, tf.raw_ops.AvgPool3D(input=grad, **_window(op))]


@rule("MaxPool")
def max_pool(op: Op, grad: Tensor) -> Grads:
    (x,), (y,) = op.inputs, op.outputs
    window = _window(op) | attributes(op, "explicit_paddings")
    return [tf.raw_ops.MaxPoolGrad(orig_input=x, orig_output=y, grad=grad, **window)]


@rule("MaxPool3D")
def max_pool_3d(op: Op, grad: Tensor) -> Grads:
    (x,), (y,) = op.inputs, op.outputs
    return [tf.raw_ops.MaxPool3DGrad(orig_input=x, orig_output=y, grad=grad, **_window(op))]


@rule("MaxPoolV2")
def max_pool_by_tensors(op: Op, grad: Tensor) -> Grads:
    (x, _, _), (y,) = op.inputs, op.outputs
    dx = tf.raw_ops.MaxPoolGradV2(orig_input=x, orig_output=y, grad=grad, **_window(op))
    return [dx, None, None]


# One kernel sends each window's value to its maximum's place, and the other fetches it from there.
_ADJOINTS = {
    "MaxPoolGrad": tf.raw_ops.MaxPoolGradGrad,
    "MaxPoolGradGrad": tf.raw_ops.MaxPoolGrad,
    "MaxPool3DGrad": tf.raw_ops.MaxPool3DGradGrad,
    "MaxPool3DGradGrad": tf.raw_ops.MaxPool3DGrad,
    "MaxPoolGradV2": tf.raw_ops.MaxPoolGradGradV2,
    "MaxPoolGradGradV2": tf.raw_ops.MaxPoolGradV2,
}


@rule(*_ADJOINTS)
def max_pool_grad(op: Op, grad: Tensor) -> Grads:
    x, y, _, *settings = op.inputs
    return if_wanted(
        op,
        lambda: tf.zeros_like(x),
        None,
        lambda: _ADJOINTS[op.type](orig_input=x, orig_output=y, grad=grad, **_window(op)),
        *(None for _ in settings),
    )


def _window(op: Op) -> dict[str, Any]:
    if not op.type.endswith("V2"):
        return attributes(op, "ksize", "strides", "padding", "data_format")
    *_, ksize, strides = op.inputs
    return {"ksize": ksize, "strides": strides, **attributes(op, "padding", "data_format")}
