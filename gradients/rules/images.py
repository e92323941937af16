"""Patches, warps and color spaces."""

from typing import Any, NamedTuple

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    dim_of,
    masked,
    rule,
    unbroadcast,
    wanted,
)


@rule("ExtractImagePatches")
def patches(op: Op, grad: Tensor) -> Grads:
    """Each element of a patch goes back to the pixel that it copied. Padding goes nowhere."""
    (images,) = op.inputs
    batch, height, width, channels = (dim_of(images, axis) for axis in range(4))

    def places(axis: int, length: Any) -> Tensor:
        size, stride, rate = (op.get_attr(name)[axis] for name in ("ksizes", "strides", "rates"))
        count = dim_of(grad, axis)
        padding = tf.maximum((count - 1) * stride + (size - 1) * rate + 1 - length, 0)
        return tf.range(count)[:, None] * stride + tf.range(size) * rate - padding // 2

    y, x = places(1, height)[:, None, :, None], places(2, width)[None, :, None, :]
    pixels = tf.reshape(tf.where(_within(y, height) & _within(x, width), y * width + x, -1), [-1])
    copies = tf.transpose(tf.reshape(grad, [batch, tf.size(pixels), channels]), [1, 0, 2])
    sums = tf.math.unsorted_segment_sum(copies, pixels, height * width)
    return [tf.reshape(tf.transpose(sums, [1, 0, 2]), [batch, height, width, channels])]


def _within(places: Tensor, length: Any) -> Tensor:
    return (places >= 0) & (places < length)


# Warps


class _Taps(NamedTuple):
    """Along one axis, what each output pixel reads. All have the shape (taps, batch, pixels)."""

    places: Tensor
    weights: Tensor
    slopes: Tensor  # of the weights, by the coordinate that the transform gave


@rule("ImageProjectiveTransformV3")
def warp(op: Op, grad: Tensor) -> Grads:
    """The output at (x, y) blends the pixels near (u, v) = (t₀x + t₁y + t₂, t₃x + t₄y + t₅) / d.

    Here d = t₆x + t₇y + 1. The fill value counts as one more pixel, after the last image's.
    """
    images, transforms, _, fill = op.inputs
    batch, height, width, channels = (dim_of(images, axis) for axis in range(4))
    wide = tf.float32 if grad.dtype.size < 4 else grad.dtype
    grid = tf.meshgrid(tf.range(dim_of(grad, 2)), tf.range(dim_of(grad, 1)))
    x, y = (tf.cast(tf.reshape(coordinates, [-1]), tf.float32) for coordinates in grid)
    t = tf.unstack(transforms[..., None], 8, 1)
    d = t[6] * x + t[7] * y + 1
    is_finite = tf.not_equal(d, 0)
    d = tf.where(is_finite, d, 1.0)
    u, v = (t[0] * x + t[1] * y + t[2]) / d, (t[3] * x + t[4] * y + t[5]) / d

    across = _taps(op, u, width)
    down = _Taps(*(part[:, None] for part in _taps(op, v, height)))
    is_inside = is_finite & _within(down.places, height) & _within(across.places, width)
    count = batch * height * width
    pixels = (tf.range(batch)[:, None] * height + down.places) * width + across.places
    pixels = tf.where(is_inside, pixels, count)
    grad = tf.cast(tf.reshape(grad, [batch, tf.size(x), channels]), wide)

    by_images = by_transforms = by_fill = None
    if wanted(op, 0) or wanted(op, 3):
        shares = tf.cast(down.weights * across.weights, wide)[..., None] * grad
        sums = tf.math.unsorted_segment_sum(shares, pixels, count + 1)
        by_images = tf.cast(tf.reshape(sums[:-1], tf.shape(images)), images.dtype)
        by_fill = tf.cast(tf.reduce_sum(sums[-1]), fill.dtype)
    if wanted(op, 1):
        table = tf.cast(tf.reshape(images, [count, channels]), wide)
        table = tf.concat([table, tf.fill([1, channels], tf.cast(fill, wide))], 0)
        pulls = tf.cast(tf.reduce_sum(tf.gather(table, pixels) * grad, -1), tf.float32)
        by_u = tf.reduce_sum(pulls * down.weights * across.slopes, [0, 1]) / d
        by_v = tf.reduce_sum(pulls * down.slopes * across.weights, [0, 1]) / d
        by_d = -(by_u * u + by_v * v)
        terms = [by_u * x, by_u * y, by_u, by_v * x, by_v * y, by_v, by_d * x, by_d * y]
        each = tf.stack([tf.reduce_sum(term, 1) for term in terms], 1)
        by_transforms = unbroadcast(each, transforms, (transforms, each))
    return [by_images, by_transforms, None, by_fill]


def _taps(op: Op, coordinates: Tensor, length: Any) -> _Taps:
    length = tf.cast(length, tf.float32)
    at, slope = _folded(coordinates, length, tf.compat.as_str(op.get_attr("fill_mode")))
    if tf.compat.as_str(op.get_attr("interpolation")) == "NEAREST":
        nearest = tf.sign(at) * tf.floor(tf.abs(at) + 0.5)  # a half goes away from zero
        places, weights, slopes = [nearest], [tf.ones_like(at)], [tf.zeros_like(at)]
    else:
        low = tf.floor(at)
        places, weights, slopes = [low, low + 1], [low + 1 - at, at - low], [-slope, slope]
    whole = tf.cast(tf.clip_by_value(tf.stack(places), -1, length), tf.int32)
    return _Taps(whole, tf.stack(weights), tf.stack(slopes))


def _folded(at: Tensor, length: Tensor, fill_mode: str) -> tuple[Tensor, Tensor]:
    """Where the fill mode sends each coordinate, and the slope of that."""
    slope, last = tf.ones_like(at), length - 1
    if fill_mode == "CONSTANT":
        return at, slope
    if fill_mode == "REFLECT":
        at = tf.where(_within(at, length), at, at % (2 * length))
        at, slope = tf.where(at < length, at, length + last - at), tf.where(at < length, 1.0, -1.0)
    elif fill_mode == "WRAP":  # the op counts turns in the last place, and takes them in lengths
        turns = tf.floor(tf.abs(at) / tf.maximum(last, 1))
        at += length * tf.where(at < 0, turns + 1, masked(at > last, -turns))
    return tf.clip_by_value(at, 0, last), masked(_within(at, last), slope)


# Colors. In each sixth of the hues, one channel is the highest, V, and one the lowest,
# V · (1 − S). The third moves between them in a straight line.

_HIGH_MIDDLE_LOW = ((0, 1, 2), (1, 0, 2), (1, 2, 0), (2, 1, 0), (2, 0, 1), (0, 2, 1))


class _Sextant:
    """`high`, `middle` and `low` are one-hot over the channels. `level` is the middle one's."""

    def __init__(self, hue: Tensor) -> None:
        number = tf.floor(6 * hue)
        index = tf.cast(number, tf.int32) % 6
        roles = tf.one_hot(tf.gather(_HIGH_MIDDLE_LOW, index[..., 0]), 3, dtype=hue.dtype)
        self.high, self.middle, self.low = tf.unstack(roles, 3, -2)
        falls = tf.cast(index % 2, hue.dtype)
        self.slope = 6 - 12 * falls
        self.level = falls + self.slope * (hue - number / 6)


@rule("RGBToHSV")
def rgb_to_hsv(op: Op, grad: Tensor) -> Grads:
    """The op gives gray a hue of 0 and black a saturation of 0. Those pass nothing back."""
    (rgb,), (hsv,) = op.inputs, op.outputs
    (hue, _, value), (hue_grad, saturation_grad, value_grad) = _channels(hsv), _channels(grad)
    sextant = _Sextant(hue)
    lowest = _total(rgb * sextant.low)
    by_middle = tf.math.divide_no_nan(hue_grad / sextant.slope, value - lowest)
    by_range = masked(value > 0, tf.math.divide_no_nan(saturation_grad, value))
    by_high = value_grad + tf.math.divide_no_nan(by_range * lowest, value)
    by_high -= by_middle * sextant.level
    by_low = by_middle * (sextant.level - 1) - by_range
    return [by_high * sextant.high + by_middle * sextant.middle + by_low * sextant.low]


@rule("HSVToRGB")
def hsv_to_rgb(op: Op, grad: Tensor) -> Grads:
    """The op takes any hue outside 0 to 1 for red."""
    (hsv,) = op.inputs
    hue, saturation, value = _channels(hsv)
    sextant = _Sextant(tf.clip_by_value(hue, 0, 1))
    middle_grad = _total(grad * sextant.middle)
    by_range = middle_grad * (sextant.level - 1) - _total(grad * sextant.low)
    by_hue = masked((hue >= 0) & (hue <= 1), middle_grad * sextant.slope * saturation * value)
    return [tf.concat([by_hue, by_range * value, _total(grad) + by_range * saturation], -1)]


def _channels(colors: Tensor) -> list[Tensor]:
    return list(tf.split(colors, 3, -1))


def _total(colors: Tensor) -> Tensor:
    return tf.reduce_sum(colors, -1, keepdims=True)
