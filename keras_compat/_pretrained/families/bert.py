"""BERT, and the parts of it that RoBERTa and MPNet keep."""

from collections.abc import Mapping

from keras import KerasTensor, ops

from keras_compat._pretrained import blocks
from keras_compat._pretrained.family import TextFamily
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Weights

_PROJECTIONS = ("self.query", "self.key", "self.value", "output.dense")


def encode(
    config: Settings,
    weights: Weights,
    inputs: Mapping[str, KerasTensor],
    positions: KerasTensor | None = None,
) -> KerasTensor:
    ids = inputs["input_ids"]
    types = inputs["token_type_ids"] if "token_type_ids" in inputs else ops.zeros_like(ids)
    positions = blocks.positions(ids) if positions is None else positions
    x = embed(config, weights, ids, token_type=types, position=positions)
    mask = ops.expand_dims(inputs["attention_mask"], 1)
    for index in range(config.count("num_hidden_layers", 12)):
        name = f"encoder.layer.{index}"
        attended = blocks.self_attention(
            weights,
            f"{name}.attention",
            _PROJECTIONS,
            x,
            heads=config.count("num_attention_heads", 12),
            mask=mask,
        )
        x = norm(config, weights, f"{name}.attention.output", x + attended)
        x = feed_forward(config, weights, name, x)
    return x


def embed(config: Settings, weights: Weights, ids: KerasTensor, **more: KerasTensor) -> KerasTensor:
    x = blocks.embedding(weights, "embeddings.word_embeddings", ids)
    for table, rows in more.items():
        x += blocks.embedding(weights, f"embeddings.{table}_embeddings", rows, x.shape[-1])
    return norm(config, weights, "embeddings", x)


def norm(config: Settings, weights: Weights, name: str, x: KerasTensor) -> KerasTensor:
    return blocks.layer_norm(weights, f"{name}.LayerNorm", x, config.get("layer_norm_eps", 1e-12))


def feed_forward(config: Settings, weights: Weights, name: str, x: KerasTensor) -> KerasTensor:
    wide = blocks.dense(weights, f"{name}.intermediate.dense", x, blocks.activation_of(config))
    change = blocks.dense(weights, f"{name}.output.dense", wide)
    return norm(config, weights, f"{name}.output", x + change)


def classify(config: Settings, weights: Weights, tokens: KerasTensor) -> KerasTensor:
    pooled = blocks.dense(weights, "pooler.dense", tokens[:, 0], "tanh")
    return blocks.dense(weights, "classifier", pooled)


FAMILY = TextFamily(
    "bert",
    encode,
    classify,
    spare=("pooler.*", "cls.*"),
    has_token_types=lambda config: config.get("type_vocab_size", 2) > 1,
)
