"""Writes images."""

import keras

from bridge.ndarray import Array
from keras_compat._files.atomic import replacing


def save_image(path: str, image: Array, scale: bool) -> None:
    with replacing(path) as scratch:
        keras.utils.save_img(scratch, image[..., None] if image.ndim == 2 else image, scale=scale)
