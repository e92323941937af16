"""DistilBERT: BERT's blocks under other names, with no token types."""

from collections.abc import Mapping

from keras import KerasTensor, ops

from keras_compat._pretrained import blocks
from keras_compat._pretrained.family import TextFamily
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Weights

_EPSILON = 1e-12


def encode(config: Settings, weights: Weights, inputs: Mapping[str, KerasTensor]) -> KerasTensor:
    ids = inputs["input_ids"]
    activation = blocks.activation_of(config, "activation")
    x = blocks.embedding(weights, "embeddings.word_embeddings", ids)
    # A sinusoidal table is stored too, so that setting changes nothing here.
    x += blocks.embedding(
        weights, "embeddings.position_embeddings", blocks.positions(ids), x.shape[-1]
    )
    x = blocks.layer_norm(weights, "embeddings.LayerNorm", x, _EPSILON)
    mask = ops.expand_dims(inputs["attention_mask"], 1)
    for index in range(config.count("n_layers", 6)):
        name = f"transformer.layer.{index}"
        x += blocks.self_attention(
            weights,
            f"{name}.attention",
            ("q_lin", "k_lin", "v_lin", "out_lin"),
            x,
            heads=config.count("n_heads", 12),
            mask=mask,
        )
        x = blocks.layer_norm(weights, f"{name}.sa_layer_norm", x, _EPSILON)
        wide = blocks.dense(weights, f"{name}.ffn.lin1", x, activation)
        x += blocks.dense(weights, f"{name}.ffn.lin2", wide)
        x = blocks.layer_norm(weights, f"{name}.output_layer_norm", x, _EPSILON)
    return x


def classify(config: Settings, weights: Weights, tokens: KerasTensor) -> KerasTensor:
    x = blocks.dense(weights, "pre_classifier", tokens[:, 0], "relu")
    return blocks.dense(weights, "classifier", x)


FAMILY = TextFamily("distilbert", encode, classify, spare=("vocab_*",))
