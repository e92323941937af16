"""ResNet, as transformers stores it."""

from keras import KerasTensor, layers

from keras_compat._pretrained import blocks
from keras_compat._pretrained.family import ImageFamily
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Weights


def encode(config: Settings, weights: Weights, pixels: KerasTensor) -> KerasTensor:
    def normalized(name: str, x: KerasTensor, stride: int) -> KerasTensor:
        x = blocks.convolution(weights, f"{name}.convolution", x, stride)
        return blocks.batch_norm(weights, f"{name}.normalization", x)

    config.require("hidden_act", "relu")
    length = config.choose("layer_type", "bottleneck", {"basic": 2, "bottleneck": 3})
    strided = 0 if length == 2 or config.get("downsample_in_bottleneck", False) else 1
    x = halve(layers.ReLU()(normalized("embedder.embedder", pixels, 2)))
    for stage, depth in enumerate(config.get("depths", [3, 4, 6, 3])):
        halves = stage > 0 or config.get("downsample_in_first_stage", False)
        for index in range(depth):
            name, stride = (
                f"encoder.stages.{stage}.layers.{index}",
                2 if halves and not index else 1,
            )
            y = x
            for step in range(length):
                y = layers.ReLU()(y) if step else y
                y = normalized(f"{name}.layer.{step}", y, stride if step == strided else 1)
            if stride > 1 or x.shape[-1] != y.shape[-1]:
                x = normalized(f"{name}.shortcut", x, stride)
            x = layers.ReLU()(x + y)
    return average(x)


def halve(x: KerasTensor) -> KerasTensor:
    """Zeros serve as the padding, since no value is negative after a ReLU."""
    x = layers.ZeroPadding2D(1, data_format="channels_last")(x)
    return layers.MaxPooling2D(3, 2, data_format="channels_last")(x)


def average(x: KerasTensor) -> KerasTensor:
    return layers.GlobalAveragePooling2D(data_format="channels_last")(x)


FAMILY = ImageFamily(
    "resnet",
    encode,
    pool=lambda features: features,
    classify=lambda config, weights, features: blocks.dense(weights, "classifier.1", features),
    processor="ConvNext",
)
