"""Images from folders, files, encoded bytes and raw pixels, as float32 from 0 to 255."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_compat.data.dataset import Dataset
from keras_compat.data.paths import PathLike, find_by_class
from keras_compat.data.rows import require_positive, without_autograph
from keras_compat.data.sources import Indexed

MAX_PIXELS = 1 << 27

Size = int | Sequence[int]

_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "TIFF", "PPM")
_MODES = {"rgb": "RGB", "rgba": "RGBA", "grayscale": "L"}
_ORIENTATION = 0x0112
_PIXEL_FORMATS = ("rgb", "bgr", "rgba", "bgra", "argb", "abgr", "gray")


def image_folder(
    folder: PathLike,
    image_size: Size = (256, 256),
    *,
    color_mode: str = "rgb",
    class_names: Sequence[str] | None = None,
) -> Dataset:
    """Pairs of an image and the number of its class, from a subfolder for each class.

    `image_size` is (height, width). Each image is read when it is needed.
    """
    mode, size = _mode(color_mode), _size(image_size)
    paths, labels, names = find_by_class(folder, class_names, _SUFFIXES)
    _pillow()

    def load(row: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        pixels = tf.numpy_function(lambda n: decode(paths[n], mode), [row], tf.uint8)
        return tf.image.resize(tf.ensure_shape(pixels, (None, None, len(mode))), size), label

    numbered = Indexed(len(paths), lambda rows: (rows, tf.gather(labels, rows)), labels)
    return Dataset(numbered, names).map(
        without_autograph(load), num_parallel_calls=tf.data.AUTOTUNE
    )


def read_image(
    path_or_bytes: PathLike | bytes, image_size: Size | None = None, *, color_mode: str = "rgb"
) -> NDArray[np.float32]:
    """A file or its bytes as (height, width, channels), exactly as `image_folder` gives it."""
    return _resized(decode(path_or_bytes, _mode(color_mode)), image_size)


def image_from_pixels(
    pixels: Any,
    height: int,
    width: int,
    pixel_format: str = "rgb",
    *,
    stride: int | None = None,
    image_size: Size | None = None,
    color_mode: str = "rgb",
) -> NDArray[np.float32]:
    """A bitmap's bytes, top row first, as (height, width, channels).

    `pixel_format` is the order of a pixel's bytes, and `stride` the bytes from a row to the next.
    """
    require_positive(height=height, width=width)
    if (order := pixel_format.lower()) not in _PIXEL_FORMATS:
        raise ValueError(f"pixel_format must be one of {_PIXEL_FORMATS}. Received: {order!r}")
    if memoryview(pixels).itemsize != 1:
        raise TypeError("The pixels must be bytes.")
    depth = 1 if order == "gray" else len(order)
    stride = width * depth if stride is None else stride
    if stride < width * depth:
        raise ValueError(f"A row of {width} {order} pixels does not fit a stride of {stride}.")
    flat = np.frombuffer(pixels, np.uint8)
    if not stride * (height - 1) + width * depth <= len(flat) <= stride * height:
        raise ValueError(
            f"{height} rows of {width} {order} pixels, at a stride of {stride}, take "
            f"{stride * height} bytes. Received: {len(flat)}. Check pixel_format and stride."
        )
    image = np.lib.stride_tricks.as_strided(flat, (height, width, depth), (stride, depth, 1))
    channels = [order.index(color) for color in "rgba"[:depth]] if depth > 1 else 0
    picture = _pillow().Image.fromarray(np.ascontiguousarray(image[..., channels]))
    return _resized(_converted(picture, _mode(color_mode)), image_size)


def decode(source: PathLike | bytes, mode: str) -> NDArray[np.uint8]:
    pillow = _pillow()
    is_bytes = isinstance(source, bytes | bytearray | memoryview)
    name = "The data" if is_bytes else str(source)
    with io.BytesIO(source) if is_bytes else Path(source).open("rb") as file:  # type: ignore[arg-type]
        try:
            picture = pillow.Image.open(file, formats=_FORMATS)
            if picture.width * picture.height > MAX_PIXELS:
                raise ValueError(f"it has over {MAX_PIXELS:,} pixels, the limit")
            picture.load()  # which turns a TIFF upright
            return _upright(_converted(picture, mode), picture.getexif().get(_ORIENTATION))
        except pillow.UnidentifiedImageError:
            raise ValueError(f"{name} is not an image in one of {', '.join(_FORMATS)}.") from None
        except Exception as error:  # each of Pillow's decoders has errors of its own
            raise ValueError(f"{name} cannot be read as an image: {error}") from None


def _upright(pixels: NDArray[np.uint8], orientation: Any) -> NDArray[np.uint8]:
    """Pillow's own function also writes the other tags again, and fails on an odd one."""
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    rows, columns = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::rows, ::columns])


def _converted(picture: Any, mode: str) -> NDArray[np.uint8]:
    # Pillow would clip both of these at 255.
    if picture.mode.startswith("I;16") or (picture.mode == "I" and _fits_16_bits(picture)):
        picture = _pillow().Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    elif picture.mode in ("I", "F"):
        raise ValueError("its pixels have 32 bits, and so no known range")
    if "transparency" in picture.info:
        picture = picture.convert("RGBA")
    return np.atleast_3d(np.asarray(picture.convert(mode)))


def _fits_16_bits(picture: Any) -> bool:
    """A PPM never has more, however dark it is."""
    low, high = picture.getextrema()
    return picture.format == "PPM" or bool(low >= 0 and 255 < high < 1 << 16)


def _resized(pixels: NDArray[np.uint8], size: Size | None) -> NDArray[np.float32]:
    if size is None:
        return pixels.astype(np.float32)
    with tf.init_scope():
        return np.array(tf.image.resize(pixels, _size(size)))


def _size(size: Size) -> tuple[int, int]:
    sides = (size, size) if isinstance(size, int) else tuple(size)
    if len(sides) != 2 or min(sides) < 1 or sides[0] * sides[1] > MAX_PIXELS:
        raise ValueError(
            f"image_size must be (height, width), of 1 to {MAX_PIXELS:,} pixels. Received: {size}"
        )
    return sides[0], sides[1]


def _mode(color_mode: str) -> str:
    if color_mode not in _MODES:
        raise ValueError(f"color_mode must be one of {list(_MODES)}. Received: {color_mode!r}")
    return _MODES[color_mode]


def _pillow() -> Any:
    try:
        import PIL.Image
    except ImportError:
        raise ImportError("Images need Pillow: pip install pillow") from None
    return PIL
