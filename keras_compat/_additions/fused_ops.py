"""TensorFlow's fused kernels, as ops."""

from typing import Any

import tensorflow as tf

from gradients._tf import Tensor

_SMALLEST_EPSILON = 1.001e-5  # cuDNN refuses less
_RANKS = {"NHWC": 4, "NCHW": 4, "NDHWC": 5, "NCDHW": 5}


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 1e-3,
    data_format: str = "NHWC",
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalize each channel of `x`, then scale and shift it. Returns (y, mean, variance).

    In training the batch's own statistics are used. The returned ones (the variance unbiased)
    are those, blended into `mean` and `variance` by `exponential_avg_factor`. Otherwise `mean`
    and `variance` are used and returned. `epsilon` is raised to at least 1.001e-5.
    """
    x = tf.convert_to_tensor(x, dtype_hint=None if hasattr(x, "dtype") else tf.float32)
    if x.dtype not in (tf.float16, tf.bfloat16, tf.float32):
        raise TypeError(f"Expected x of float16, bfloat16 or float32. Received: {x.dtype.name}")
    if data_format not in _RANKS:
        raise ValueError(f"Expected a data_format among {list(_RANKS)}. Received: {data_format!r}")
    if x.shape.rank not in (None, _RANKS[data_format]):
        raise ValueError(
            f"Expected x of rank {_RANKS[data_format]} for {data_format}. Received: {x.shape}"
        )
    if (mean is None or variance is None) and (not is_training or exponential_avg_factor != 1):
        raise ValueError(
            "mean and variance are needed when is_training is false, "
            "or when exponential_avg_factor is not 1."
        )
    channels = x.shape[data_format.index("C")] if x.shape.rank else None
    result = tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=_per_channel("scale", scale, channels),
        offset=_per_channel("offset", offset, channels),
        mean=tf.constant([]) if mean is None else _per_channel("mean", mean, channels),
        variance=(
            tf.constant([]) if variance is None else _per_channel("variance", variance, channels)
        ),
        epsilon=max(epsilon, _SMALLEST_EPSILON),
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
    )
    return result.y, result.batch_mean, result.batch_variance


def _per_channel(name: str, value: Any, channels: int | None) -> Tensor:
    tensor = tf.cast(tf.convert_to_tensor(value), tf.float32)
    if not tensor.shape.is_compatible_with([channels]):
        raise ValueError(
            f"Expected {name} of shape ({channels},), a value for each channel. "
            f"Received: {tensor.shape}"
        )
    return tensor
