"""DINOv2: a Vision Transformer that scales each branch, and fits its positions to the image."""

import math

import numpy as np
from keras import KerasTensor, ops

from keras_compat._pretrained import blocks
from keras_compat._pretrained.families import vit
from keras_compat._pretrained.family import ImageFamily
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Array, Weights


def encode(config: Settings, weights: Weights, pixels: KerasTensor) -> KerasTensor:
    def scaled(name: str, y: KerasTensor) -> KerasTensor:
        return y * vit.learned_vector(weights.take(f"{name}.lambda1", width), name, embedded)

    epsilon = config.get("layer_norm_eps", 1e-6)
    grid = vit.patches(weights, pixels, config.count("patch_size", 14))
    _, rows, columns, width = grid.shape
    table = weights.take("embeddings.position_embeddings", 1, None, width)[0]
    x = embedded = vit.tokens_of(weights, grid, _fitted(table, rows, columns))
    for index in range(config.count("num_hidden_layers", 12)):
        name = f"encoder.layer.{index}"
        y = blocks.layer_norm(weights, f"{name}.norm1", x, epsilon)
        x += scaled(f"{name}.layer_scale1", vit.attend(config, weights, name, y))
        y = blocks.layer_norm(weights, f"{name}.norm2", x, epsilon)
        x += scaled(f"{name}.layer_scale2", _feed_forward(config, weights, f"{name}.mlp", y))
    return blocks.layer_norm(weights, "layernorm", x, epsilon)


def _feed_forward(config: Settings, weights: Weights, name: str, x: KerasTensor) -> KerasTensor:
    if config.get("use_swiglu_ffn", False):
        gate, value = ops.split(blocks.dense(weights, f"{name}.weights_in", x), 2, axis=-1)
        return blocks.dense(weights, f"{name}.weights_out", ops.silu(gate) * value)
    wide = blocks.dense(weights, f"{name}.fc1", x, blocks.activation_of(config))
    return blocks.dense(weights, f"{name}.fc2", wide)


def _fitted(table: Array, rows: int, columns: int) -> Array:
    """The class token's row, and the square of the patches' rows resized to this grid."""
    side = math.isqrt(len(table) - 1)
    square = table[1:].reshape(side, side, -1)
    resized = _bicubic(side, columns) @ np.tensordot(_bicubic(side, rows), square, 1)
    return np.concatenate([table[:1], resized.reshape(rows * columns, -1)])


def _bicubic(old: int, new: int, a: float = -0.75) -> Array:
    """The (new, old) matrix of PyTorch's interpolation, which repeats the edges."""
    centers = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centers).astype(int) + np.arange(-1, 3)
    x = abs(taps - centers)
    shares = np.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), shares)
    return matrix


def classify(config: Settings, weights: Weights, tokens: KerasTensor) -> KerasTensor:
    both = ops.concatenate([tokens[:, 0], ops.mean(tokens[:, 1:], axis=1)], axis=-1)
    return blocks.dense(weights, "classifier", both)


FAMILY = ImageFamily(
    "dinov2", encode, vit.FAMILY.pool, classify, processor="Bit", spare=("embeddings.mask_token",)
)
