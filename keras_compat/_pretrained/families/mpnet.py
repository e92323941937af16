"""MPNet: RoBERTa, with a learned score for the distance between two tokens.

MultiHeadAttention takes no such score, so the projections are layers of their own.
"""

from collections.abc import Mapping

import numpy as np
from keras import KerasTensor, layers, ops

from keras_compat._pretrained import blocks
from keras_compat._pretrained.families import bert, roberta
from keras_compat._pretrained.family import TextFamily
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Weights

_PADDING_ID = 1
# Where each of the 16 buckets of a direction starts: singly, then by powers of the root of 2.
_BUCKET_STARTS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91)


def encode(config: Settings, weights: Weights, inputs: Mapping[str, KerasTensor]) -> KerasTensor:
    config.require("relative_attention_num_buckets", 2 * len(_BUCKET_STARTS))
    ids, heads = inputs["input_ids"], config.count("num_attention_heads", 12)
    x = bert.embed(config, weights, ids, position=roberta.positions_after(_PADDING_ID, ids))
    scores = blocks.embedding(weights, "encoder.relative_attention_bias", _buckets(ids), heads)
    is_token = ops.cast(inputs["attention_mask"], scores.dtype)[:, None, None, :]
    bias = ops.transpose(scores, (0, 3, 1, 2)) + (is_token - 1.0) * 1e4
    for index in range(config.count("num_hidden_layers", 12)):
        name = f"encoder.layer.{index}"
        attended = _attend(weights, f"{name}.attention.attn", x, bias)
        x = bert.norm(config, weights, f"{name}.attention", x + attended)
        x = bert.feed_forward(config, weights, name, x)
    return x


def _buckets(ids: KerasTensor) -> KerasTensor:
    """(1, queries, keys). Keys that come after the query have the upper buckets."""
    reach = _BUCKET_STARTS[-1]
    offsets = np.arange(-reach, reach + 1)
    table = np.searchsorted(_BUCKET_STARTS, abs(offsets), "right") - 1
    table += len(_BUCKET_STARTS) * (offsets > 0)
    positions = blocks.positions(ops.sum(ids, axis=0, keepdims=True))
    ahead = ops.expand_dims(positions, 1) - ops.expand_dims(positions, 2)
    return ops.take(table.astype("int32"), ops.clip(ahead, -reach, reach) + reach, axis=0)


def _attend(weights: Weights, name: str, x: KerasTensor, bias: KerasTensor) -> KerasTensor:
    width, heads = x.shape[-1], bias.shape[1]
    depth = blocks.head_depth(weights, width, heads)
    projected = [blocks.dense(weights, f"{name}.{part}", x) for part in "qkv"]
    by_head = [layers.Reshape((-1, heads, depth))(y) for y in projected]
    mixed = ops.dot_product_attention(*by_head, bias=bias, scale=depth**-0.5)
    return blocks.dense(weights, f"{name}.o", layers.Reshape((-1, width))(mixed))


FAMILY = TextFamily(
    "mpnet",
    encode,
    roberta.classify,
    spare=roberta.FAMILY.spare,
    first_position=lambda config: _PADDING_ID + 1,
)
