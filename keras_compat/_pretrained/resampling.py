"""Resizing and cropping as Pillow and torchvision do them, in ops that Keras can save.

Both libraries filter the rows and then the columns with fixed-point weights, and round to bytes
each time. A logit moves by 0.01 and more when that is skipped, so the same sums are made here, in
float64, where they are exact. Each pass is a product with a matrix made from the image's size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from keras import KerasTensor, ops

Filter = Callable[[KerasTensor], KerasTensor]

_MOST_BITS = 22


def bilinear(distance: KerasTensor) -> KerasTensor:
    return ops.maximum(1.0 - distance, 0.0)


def bicubic(distance: KerasTensor) -> KerasTensor:
    near, far = ops.minimum(distance, 1.0), ops.clip(distance, 1.0, 2.0)
    # Each piece is zero where the other takes over.
    return (1.5 * near - 2.5) * near * near + 1.0 + (((far - 5.0) * far + 8.0) * far - 4.0) * -0.5


@dataclass(frozen=True)
class Resampling:
    """Resizes an image, and keeps the middle.

    Attributes:
        size: The (height, width) to resize to, or the length of the shorter side.
        crop: The (height, width) that is kept. It is no larger than the resized image.
        filter: A pixel's weight, from its distance.
        library: Whose rounding to follow. timm resizes with Pillow, and transformers with
            torchvision. Where a margin is odd, timm cuts an even number of pixels before the
            crop, and transformers the smaller number.
    """

    size: int | tuple[int, int]
    crop: tuple[int, int]
    filter: Filter
    library: Literal["timm", "transformers"]

    def __call__(self, images: KerasTensor) -> KerasTensor:
        rows, columns = _ones_along(images[:, :, 0, 0]), _ones_along(images[:, 0, :, 0])
        height, width = (ops.sum(ones, axis=1, keepdims=True) for ones in (rows, columns))
        if isinstance(self.size, int):
            shorter = ops.minimum(height, width)
            sizes = [ops.floor(side * float(self.size) / shorter) for side in (height, width)]
        else:
            sizes = [ops.ones_like(height) * float(side) for side in self.size]
        x = ops.cast(ops.transpose(images, (0, 3, 1, 2)), "float64")
        x = _to_bytes(ops.matmul(x, self._matrix(columns, width, sizes[1], self.crop[1])))
        x = ops.transpose(x, (0, 1, 3, 2))
        x = _to_bytes(ops.matmul(x, self._matrix(rows, height, sizes[0], self.crop[0])))
        return ops.transpose(ops.cast(x, "float32"), (0, 3, 2, 1))

    def _matrix(
        self, ones: KerasTensor, old: KerasTensor, new: KerasTensor, kept: int
    ) -> KerasTensor:
        """(old, kept): the share of each pixel in each of those that the crop keeps."""
        margin = (new - float(kept)) * 0.5
        start = ops.round(margin) if self.library == "timm" else ops.floor(margin)
        # The two ends come along, since the largest weight of all is often theirs.
        middle = start + np.arange(kept, dtype="float64")
        targets = ops.concatenate([middle, new * 0.0, new - 1.0], axis=1)
        scale = old / new
        sources = ops.transpose(ops.cumsum(ones, axis=1)) - 0.5
        shares = self.filter(ops.abs(sources - (targets + 0.5) * scale) / ops.maximum(scale, 1.0))
        shares = shares / ops.sum(shares, axis=0, keepdims=True)
        unit = 2.0**_MOST_BITS if self.library == "timm" else _largest_unit(shares)
        return ops.floor(shares[:, :kept] * unit + 0.5) / unit


def _ones_along(lines: KerasTensor) -> KerasTensor:
    """(1, length) from (batch, length). A saved model can learn a size in no other way."""
    return ops.ones_like(ops.sum(lines, axis=0, keepdims=True), dtype="float64")


def _largest_unit(shares: KerasTensor) -> KerasTensor:
    """The largest power of two at which every weight fits 16 bits, as torchvision stores them."""
    units = 2.0 ** np.arange(_MOST_BITS + 1)
    fits = ops.less(ops.max(shares, keepdims=True) * units + 0.5, 2.0**15)
    return ops.max(ops.cast(fits, "float64") * units, keepdims=True)


def _to_bytes(x: KerasTensor) -> KerasTensor:
    """The gradient passes, for saliency maps and for layers that learn before the model."""
    return x + ops.stop_gradient(ops.clip(ops.floor(x + 0.5), 0.0, 255.0) - x)
