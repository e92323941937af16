"""ResNet, Wide ResNet and ResNeXt, as timm stores them. Widths and groups show in the tensors."""

import re

from keras import KerasTensor, layers

from keras_compat._pretrained import blocks
from keras_compat._pretrained.families import resnet
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Weights

# For the number in the name: the convolutions in a block, and the blocks in each stage.
_PLANS = {
    "10": (2, [1, 1, 1, 1]),
    "14": (3, [1, 1, 1, 1]),
    "18": (2, [2, 2, 2, 2]),
    "26": (3, [2, 2, 2, 2]),
    "34": (2, [3, 4, 6, 3]),
    "50": (3, [3, 4, 6, 3]),
    "101": (3, [3, 4, 23, 3]),
    "152": (3, [3, 8, 36, 3]),
    "200": (3, [3, 24, 36, 3]),
}
_NAME = re.compile(rf"(?:wide_)?res(?:net|next)({'|'.join(_PLANS)})([cdst]?)(?:_2|_\d+x\d+d)?")
_SHOWN_BY_TENSORS = ("channels", "stem_width", "base_width", "cardinality", "num_classes")
_DEFAULTS: dict[str, list[object]] = {
    "global_pool": ["avg"],
    "in_chans": [3],
    "output_stride": [32],
}


def variant(config: Settings) -> tuple[str, str]:
    """The number and the letter of "resnet50d". Refuses any other architecture."""
    match = _NAME.fullmatch(config.get("architecture", ""))
    if match is None:
        config.refuse(
            "architecture",
            "Of timm's models, resnet, wide_resnet and resnext load. For ViT and DINOv2, choose "
            "a repository in the format of transformers.",
        )
    config.require("global_pool", "avg")
    arguments = config.section("model_args")
    for name in arguments.values.keys() - {"layers", *_SHOWN_BY_TENSORS}:
        arguments.require(name, *_DEFAULTS.get(name, []))
    return match[1], match[2]


def encode(config: Settings, weights: Weights, pixels: KerasTensor) -> KerasTensor:
    def normalized(convolution: str, norm: str, x: KerasTensor, stride: int = 1) -> KerasTensor:
        return blocks.batch_norm(weights, norm, blocks.convolution(weights, convolution, x, stride))

    def shortcut(name: str, x: KerasTensor, stride: int) -> KerasTensor:
        if letter not in ("d", "t"):
            return normalized(f"{name}.0", f"{name}.1", x, stride)
        if stride > 1:
            x = layers.AveragePooling2D(2, padding="same", data_format="channels_last")(x)
        return normalized(f"{name}.1", f"{name}.2", x)

    number, letter = variant(config)
    length, depths = _PLANS[number]
    deep_stem = [("conv1.0", "conv1.1"), ("conv1.3", "conv1.4"), ("conv1.6", "bn1")]
    x = pixels
    for step, names in enumerate(deep_stem if letter else [("conv1", "bn1")]):
        x = layers.ReLU()(normalized(*names, x, 1 if step else 2))
    x = resnet.halve(x)
    for stage, depth in enumerate(config.section("model_args").get("layers", depths), 1):
        for index in range(depth):
            name, stride = f"layer{stage}.{index}", 2 if stage > 1 and not index else 1
            y = x
            for step in range(1, length + 1):
                y = layers.ReLU()(y) if step > 1 else y
                own_stride = stride if step == length - 1 else 1
                y = normalized(f"{name}.conv{step}", f"{name}.bn{step}", y, own_stride)
            if stride > 1 or x.shape[-1] != y.shape[-1]:
                x = shortcut(f"{name}.downsample", x, stride)
            x = layers.ReLU()(x + y)
    return resnet.average(x)
