"""Image resizing. It is linear, so the gradient of a backward kernel is the resize itself."""

from typing import Any

import tensorflow as tf

from gradients.rules.support import Grads, Op, Shape, Tensor, attributes, rule, shape_of


@rule("ResizeNearestNeighbor")
def resize_nearest(op: Op, grad: Tensor) -> Grads:
    size = _image_size(op.inputs[0])
    return [tf.raw_ops.ResizeNearestNeighborGrad(grads=grad, size=size, **_grid(op)), None]


@rule("ResizeBilinear")
def resize_bilinear(op: Op, grad: Tensor) -> Grads:
    images = op.inputs[0]
    if not images.dtype.is_floating:
        return [None, None]
    return [tf.raw_ops.ResizeBilinearGrad(grads=grad, original_image=images, **_grid(op)), None]


@rule("ResizeBicubic")
def resize_bicubic(op: Op, grad: Tensor) -> Grads:
    images = op.inputs[0]
    if not images.dtype.is_floating:
        return [None, None]
    wide = tf.cast(images, tf.float32) if images.dtype.size < 4 else images  # no 16-bit kernel
    result = tf.raw_ops.ResizeBicubicGrad(grads=grad, original_image=wide, **_grid(op))
    return [tf.cast(result, images.dtype), None]


@rule("ResizeNearestNeighborGrad", "ResizeBilinearGrad", "ResizeBicubicGrad")
def resize_grad(op: Op, grad: Tensor) -> Grads:
    resize = getattr(tf.raw_ops, op.type.removesuffix("Grad"))
    return [resize(images=grad, size=_image_size(op.inputs[0]), **_grid(op)), None]


@rule("ScaleAndTranslate")
def scale_and_translate(op: Op, grad: Tensor) -> Grads:
    """The op behind Lanczos and antialiased resizing. Scale and translation count as settings."""
    images, _, scale, translation = op.inputs
    if not images.dtype.is_floating:
        return [None] * 4
    result = tf.raw_ops.ScaleAndTranslateGrad(
        grads=grad,
        original_image=tf.cast(images, grad.dtype),
        scale=scale,
        translation=translation,
        **attributes(op, "kernel_type", "antialias"),
    )
    return [tf.cast(result, images.dtype), None, None, None]


@rule("ScaleAndTranslateGrad")
def scale_and_translate_grad(op: Op, grad: Tensor) -> Grads:
    resized, _, scale, translation = op.inputs
    result = tf.raw_ops.ScaleAndTranslate(
        images=grad,
        size=_image_size(resized),
        scale=scale,
        translation=translation,
        **attributes(op, "kernel_type", "antialias"),
    )
    return [result, None, None, None]


def _grid(op: Op) -> dict[str, Any]:
    return attributes(op, "align_corners", "half_pixel_centers")


def _image_size(images: Tensor) -> Shape:
    size = images.shape[1:3]
    return size.as_list() if size.is_fully_defined() else shape_of(images)[1:3]
