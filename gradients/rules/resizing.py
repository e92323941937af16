"""Image resizing. It is linear, so the gradient of a backward kernel is the resize itself."""

import math
from typing import Any

import tensorflow as tf

from gradients.rules.support import Grads, Op, Shape, Tensor, attributes, dim_of, rule, shape_of


@rule("ResizeNearestNeighbor")
def resize_nearest(op: Op, grad: Tensor) -> Grads:
    images, _ = op.inputs
    size = _image_size(images)
    return [tf.raw_ops.ResizeNearestNeighborGrad(grads=grad, size=size, **_grid(op)), None]


@rule("ResizeBilinear")
def resize_bilinear(op: Op, grad: Tensor) -> Grads:
    images, _ = op.inputs
    if not images.dtype.is_floating:
        return [None, None]
    return [tf.raw_ops.ResizeBilinearGrad(grads=grad, original_image=images, **_grid(op)), None]


@rule("ResizeBicubic")
def resize_bicubic(op: Op, grad: Tensor) -> Grads:
    images, _ = op.inputs
    if not images.dtype.is_floating:
        return [None, None]
    wide = tf.cast(images, tf.float32) if images.dtype.size < 4 else images  # no 16-bit kernel
    result = tf.raw_ops.ResizeBicubicGrad(grads=grad, original_image=wide, **_grid(op))
    return [tf.cast(result, images.dtype), None]


@rule("ResizeNearestNeighborGrad", "ResizeBilinearGrad", "ResizeBicubicGrad")
def resize_grad(op: Op, grad: Tensor) -> Grads:
    resized, _ = op.inputs
    resize = getattr(tf.raw_ops, op.type.removesuffix("Grad"))
    return [resize(images=grad, size=_image_size(resized), **_grid(op)), None]


@rule("ResizeArea")
def resize_area(op: Op, grad: Tensor) -> Grads:
    images, _ = op.inputs
    if not images.dtype.is_floating:
        return [None, None]
    rows, columns = (
        _coverage(dim_of(images, axis), dim_of(grad, axis), op.get_attr("align_corners"))
        for axis in (1, 2)
    )
    result = tf.einsum("bhxc,xw->bhwc", tf.einsum("byxc,yh->bhxc", grad, rows), columns)
    return [tf.cast(result, images.dtype), None]


def _coverage(old: Any, new: Any, align_corners: bool) -> Tensor:
    """Along one axis, the share of each new pixel that each old one covers."""
    old, new = tf.cast(old, tf.float32), tf.cast(new, tf.float32)
    width = tf.where((new > 1) & bool(align_corners), (old - 1) / (new - 1), old / new)
    starts, edges = width * tf.range(new)[:, None], tf.range(old)
    ends = tf.where(edges < old - 1, edges + 1, math.inf)  # the last stands for all beyond it
    return tf.maximum(tf.minimum(starts + width, ends) - tf.maximum(starts, edges), 0) / width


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
