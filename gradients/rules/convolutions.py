"""Convolutions and biases.

A convolution and its two backward kernels are the three slopes of one trilinear form, in the
input, the filter and the output's gradient. So each is differentiated by the other two.
"""

import functools
from typing import Any, NamedTuple

import tensorflow as tf

from gradients._tf import under_xla
from gradients.rules.support import Grads, Op, Tensor, attributes, if_wanted, rule, shape_of


class _Family(NamedTuple):
    forward: str
    by_input: str
    by_filter: str
    settings: tuple[str, ...]


_SETTINGS = ("strides", "padding", "data_format", "dilations")
_FAMILIES = (
    _Family(
        "Conv2D",
        "Conv2DBackpropInput",
        "Conv2DBackpropFilter",
        (*_SETTINGS, "explicit_paddings", "use_cudnn_on_gpu"),
    ),
    _Family("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2", _SETTINGS),
    _Family(
        "DepthwiseConv2dNative",
        "DepthwiseConv2dNativeBackpropInput",
        "DepthwiseConv2dNativeBackpropFilter",
        (*_SETTINGS, "explicit_paddings"),
    ),
)
_FAMILY_OF = {op_type: family for family in _FAMILIES for op_type in family[:3]}


class _Kernels:
    """The three kernels of an op's family, with that op's settings."""

    def __init__(self, op: Op) -> None:
        self._family = _FAMILY_OF[op.type]
        self._settings = attributes(op, *self._family.settings)

    def forward(self, x: Tensor, kernel: Tensor) -> Tensor:
        return self._run(self._family.forward, input=x, filter=kernel)

    def by_input(self, like: Tensor, kernel: Tensor, dy: Tensor) -> Tensor:
        given = {"input_sizes": shape_of(like), "filter": kernel, "out_backprop": dy}
        if steps := self._dilation_left_to_us(dy.dtype):
            given |= {"filter": _with_holes(kernel, steps), "dilations": [1] * 4}
        return self._run(self._family.by_input, **given)

    def by_filter(self, x: Tensor, like: Tensor, dy: Tensor) -> Tensor:
        run = functools.partial(self._run, self._family.by_filter, input=x, out_backprop=dy)
        if self._skips_pixels(like):  # oneDNN's kernel crashes on some such shapes
            strides = self._settings["strides"]
            read = x[tuple(slice(None, None, stride) for stride in strides)]
            ones = [1] * len(strides)
            return run(input=read, filter_sizes=shape_of(like), strides=ones, dilations=ones)
        if steps := self._dilation_left_to_us(dy.dtype):
            whole = run(filter_sizes=_size_with_holes(like, steps), dilations=[1] * 4)
            return whole[:: steps[0], :: steps[1]]
        return run(filter_sizes=shape_of(like))

    def _skips_pixels(self, kernel: Tensor) -> bool:
        """A kernel of one pixel, with a stride, is that kernel over fewer pixels."""
        is_one_pixel = kernel.shape[:-2].num_elements() == 1
        is_unpadded = not self._settings.get("explicit_paddings")
        return bool(is_one_pixel and is_unpadded and max(self._settings["strides"]) > 1)

    def _dilation_left_to_us(self, dtype: tf.DType) -> list[int] | None:
        """The CPU's plain Conv2D can dilate, but its backward kernels cannot."""
        steps = self._settings["dilations"]
        if self._family.forward != "Conv2D" or max(steps or [1]) == 1:
            return None
        if under_xla() or _backward_kernels_dilate(dtype):
            return None
        return list(steps[2:] if self._settings["data_format"] == b"NCHW" else steps[1:3])

    def _run(self, op_type: str, **inputs: Any) -> Tensor:
        return getattr(tf.raw_ops, op_type)(**(self._settings | inputs))


@functools.cache
def _backward_kernels_dilate(dtype: tf.DType) -> bool:
    """Only a trial can tell: it depends on the device, and on whether oneDNN is in use."""
    with tf.init_scope():
        one = tf.ones([1, 1, 1, 1], dtype)
        try:
            tf.raw_ops.Conv2DBackpropInput(
                input_sizes=[1] * 4,
                filter=one,
                out_backprop=one,
                strides=[1] * 4,
                padding="SAME",
                dilations=[1, 2, 2, 1],
            )
        except tf.errors.OpError:
            return False
    return True


def _size_with_holes(kernel: Tensor, steps: list[int]) -> Tensor:
    return (tf.shape(kernel) - 1) * [*steps, 1, 1] + 1


def _with_holes(kernel: Tensor, steps: list[int]) -> Tensor:
    """The undilated filter that does the same: zeros between the taps."""
    shape = _size_with_holes(kernel, steps)
    return tf.raw_ops.StridedSliceGrad(
        shape=shape, begin=[0, 0], end=shape[:2], strides=steps, dy=kernel
    )


@rule(*(family.forward for family in _FAMILIES))
def convolution(op: Op, grad: Tensor) -> Grads:
    (x, kernel), conv = op.inputs, _Kernels(op)
    return if_wanted(
        op, lambda: conv.by_input(x, kernel, grad), lambda: conv.by_filter(x, kernel, grad)
    )


@rule(*(family.by_input for family in _FAMILIES))
def transposed_convolution(op: Op, grad: Tensor) -> Grads:
    (_, kernel, dy), conv = op.inputs, _Kernels(op)
    return if_wanted(
        op, None, lambda: conv.by_filter(grad, kernel, dy), lambda: conv.forward(grad, kernel)
    )


@rule(*(family.by_filter for family in _FAMILIES))
def convolution_filter_grad(op: Op, grad: Tensor) -> Grads:
    (x, _, dy), conv = op.inputs, _Kernels(op)
    return if_wanted(op, lambda: conv.by_input(x, grad, dy), None, lambda: conv.forward(x, grad))


@rule("Dilation2D")
def dilation(op: Op, grad: Tensor) -> Grads:
    x, kernel = op.inputs
    given = {"input": x, "filter": kernel, "out_backprop": grad}
    given |= attributes(op, "strides", "rates", "padding")
    return if_wanted(
        op,
        lambda: tf.raw_ops.Dilation2DBackpropInput(**given),
        lambda: tf.raw_ops.Dilation2DBackpropFilter(**given),
    )


@rule("BiasAdd", handles_complex=True, handles_sparse=True)
def bias_add(op: Op, grad: Any) -> Grads:
    layout = op.get_attr("data_format")
    return if_wanted(
        op, lambda: grad, lambda: tf.raw_ops.BiasAddGrad(out_backprop=grad, data_format=layout)
    )


@rule("BiasAddGrad", handles_complex=True)
def bias_add_grad(op: Op, grad: Tensor) -> Grads:
    (dy,) = op.inputs
    zeros = tf.zeros_like(dy)
    return [tf.raw_ops.BiasAdd(value=zeros, bias=grad, data_format=op.get_attr("data_format"))]
