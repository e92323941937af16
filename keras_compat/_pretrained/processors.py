"""A repository's settings for images, as a model that prepares pixels of 0 to 255."""

import math
from typing import Any

import numpy as np
from keras import Input, Model, ops

from keras_compat._pretrained.resampling import Resampling, bicubic, bilinear
from keras_compat._pretrained.settings import Settings

_HALF = [0.5, 0.5, 0.5]
_DEFAULTS: dict[str, dict[str, Any]] = {
    "ViT": {"size": 224, "resample": 2, "image_mean": _HALF, "image_std": _HALF},
    "ConvNext": {"size": 384, "resample": 3, "image_mean": _HALF, "image_std": _HALF},
    "Bit": {
        "size": 224,
        "resample": 3,
        "do_center_crop": True,
        "crop_size": 224,
        "image_mean": [0.48145466, 0.4578275, 0.40821073],
        "image_std": [0.26862954, 0.26130258, 0.27577711],
    },
}
_CONVNEXT_SQUASHES_FROM = 384


def of_transformers(stored: Settings, usual: str) -> Model:
    kind = _kind(stored, usual)
    given = {name: value for name, value in stored.values.items() if name in stored}
    config = Settings(_DEFAULTS[kind] | given, stored.source)
    config.require("do_resize", True)
    config.require("do_pad", False)
    size = _size(config, "size", is_square=kind == "ViT")
    crop = size
    if kind == "ConvNext" and isinstance(size, int):
        crop = (size, size)
        is_small = size < _CONVNEXT_SQUASHES_FROM
        size = int(size / _crop_share(config)) if is_small else crop
    if config.get("do_center_crop", False):
        crop = _size(config, "crop_size", is_square=True)
    if isinstance(crop, int):
        config.refuse("size", "Without a crop, the image's height and width must both be given.")
    if np.any(np.greater(crop, size)):
        config.refuse("crop_size", "The crop must fit in the resized image.")
    resample = config.choose("resample", 2, {2: bilinear, 3: bicubic})
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1.0
    if not config.get("do_normalize", True):
        config = Settings({"image_mean": 0, "image_std": 1}, config.source)
    mean, deviation = (_by_channel(config, name) for name in ("image_mean", "image_std"))
    return _model(Resampling(size, crop, resample, "transformers"), factor, mean, deviation)


def of_timm(config: Settings) -> Model:
    shape = config.get("input_size", [3, 224, 224])
    if len(shape) != 3 or shape[0] != 3:
        config.refuse("input_size", "Images must have 3 channels.")
    crop = shape[1], shape[2]
    height, width = (math.floor(side / _crop_share(config)) for side in crop)
    squashes = config.choose("crop_mode", "center", {"center": False, "squash": True})
    if height != width and not squashes:
        config.refuse("input_size", "It must be square.")
    resample = config.choose("interpolation", "bicubic", {"bilinear": bilinear, "bicubic": bicubic})
    resampling = Resampling((height, width) if squashes else height, crop, resample, "timm")
    return _model(resampling, 1 / 255, _by_channel(config, "mean"), _by_channel(config, "std"))


def _model(resample: Resampling, factor: float, mean: list[float], deviation: list[float]) -> Model:
    images = Input((None, None, 3), dtype="float32")
    scale, offset = np.divide([[factor] * 3, mean], deviation).astype("float32")
    pixels = ops.subtract(ops.multiply(resample(images), scale), offset)
    return Model(images, pixels, name="prepare_images")


def _kind(config: Settings, usual: str) -> str:
    for setting in ("image_processor_type", "feature_extractor_type"):
        if setting in config:
            ends = ("ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor")
            kinds = {kind + end: kind for kind in _DEFAULTS for end in ends}
            return config.choose(setting, None, kinds)
    return usual


def _size(config: Settings, name: str, *, is_square: bool) -> int | tuple[int, int]:
    """A (height, width), or the length of the shorter side. A bare number can mean either."""
    value = config.values.get(name)
    if isinstance(value, dict):
        value = {key: side for key, side in value.items() if side is not None}
    size: int | tuple[int, int] = 0
    match value:
        case int(side):
            size = (side, side) if is_square else side
        case {"shortest_edge": int(side), **rest} if not rest:
            size = side
        case [int(height), int(width)] | {"height": int(height), "width": int(width)}:
            size = height, width
    if np.min(size) < 1:
        config.refuse(name, "It must give a height and a width, or the shortest edge.")
    return size


def _crop_share(config: Settings) -> float:
    if not 0 < (share := config.get("crop_pct", 0.875)) <= 1:
        config.refuse("crop_pct", "The crop must fit in the resized image.")
    return share


def _by_channel(config: Settings, name: str) -> list[float]:
    value = config.values.get(name)
    values: list[Any] = value if isinstance(value, list) else [value] * 3
    if len(values) != 3 or not all(isinstance(number, int | float) for number in values):
        config.refuse(name, "It must give one number, or three.")
    return values
