"""The Vision Transformer, and the parts of it that DINOv2 keeps."""

from keras import KerasTensor, layers, ops

from keras_compat._pretrained import blocks
from keras_compat._pretrained.family import ImageFamily
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Array, Weights

_PROJECTIONS = ("attention.query", "attention.key", "attention.value", "output.dense")


def encode(config: Settings, weights: Weights, pixels: KerasTensor) -> KerasTensor:
    epsilon = config.get("layer_norm_eps", 1e-12)
    grid = patches(weights, pixels, config.count("patch_size", 16))
    _, rows, columns, width = grid.shape
    table = weights.take("embeddings.position_embeddings", 1, 1 + rows * columns, width)[0]
    x = tokens_of(weights, grid, table)
    for index in range(config.count("num_hidden_layers", 12)):
        name = f"encoder.layer.{index}"
        y = blocks.layer_norm(weights, f"{name}.layernorm_before", x, epsilon)
        x += attend(config, weights, name, y)
        y = blocks.layer_norm(weights, f"{name}.layernorm_after", x, epsilon)
        y = blocks.dense(weights, f"{name}.intermediate.dense", y, blocks.activation_of(config))
        x += blocks.dense(weights, f"{name}.output.dense", y)
    return blocks.layer_norm(weights, "layernorm", x, epsilon)


def patches(weights: Weights, pixels: KerasTensor, size: int) -> KerasTensor:
    name = "embeddings.patch_embeddings.projection"
    return blocks.convolution(weights, name, pixels, size, pads=False, bias=True)


def tokens_of(weights: Weights, grid: KerasTensor, position_table: Array) -> KerasTensor:
    """The class token and then the patches, each with its position's row added."""
    _, rows, columns, width = grid.shape
    x = layers.Reshape((rows * columns, width))(grid)
    first = learned_vector(weights.take("embeddings.cls_token", 1, 1, width), "class_token", x)
    x = ops.concatenate([first, x], axis=1)
    return x + blocks.rows_of(position_table, "position_embeddings", blocks.positions(x[:, :, 0]))


def learned_vector(vector: Array, name: str, tokens: KerasTensor) -> KerasTensor:
    """(batch, 1, width). An Embedding of one row is the stock layer that holds a bare weight."""
    zeros = ops.zeros_like(tokens[:, :1, 0], dtype="int32")
    return blocks.rows_of(vector.reshape(1, -1), name, zeros)


def attend(config: Settings, weights: Weights, name: str, x: KerasTensor) -> KerasTensor:
    return blocks.self_attention(
        weights,
        f"{name}.attention",
        _PROJECTIONS,
        x,
        heads=config.count("num_attention_heads", 12),
        bias=config.get("qkv_bias", True),
    )


FAMILY = ImageFamily(
    "vit",
    encode,
    pool=lambda tokens: tokens[:, 0],
    classify=lambda config, weights, tokens: blocks.dense(weights, "classifier", tokens[:, 0]),
    processor="ViT",
    spare=("pooler.*", "embeddings.mask_token"),
)
