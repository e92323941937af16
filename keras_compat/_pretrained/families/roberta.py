"""RoBERTa and XLM-RoBERTa: BERT, with positions counted on from the padding token's id."""

from collections.abc import Mapping

from keras import KerasTensor, ops

from keras_compat._pretrained import blocks
from keras_compat._pretrained.families import bert
from keras_compat._pretrained.family import TextFamily
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Weights


def positions_after(padding_id: int, ids: KerasTensor) -> KerasTensor:
    counts = ops.cast(ops.not_equal(ids, padding_id), "int32")
    return ops.cumsum(counts, axis=1) * counts + padding_id


def encode(config: Settings, weights: Weights, inputs: Mapping[str, KerasTensor]) -> KerasTensor:
    positions = positions_after(config.get("pad_token_id", 1), inputs["input_ids"])
    return bert.encode(config, weights, inputs, positions)


def classify(config: Settings, weights: Weights, tokens: KerasTensor) -> KerasTensor:
    x = blocks.dense(weights, "classifier.dense", tokens[:, 0], "tanh")
    return blocks.dense(weights, "classifier.out_proj", x)


FAMILY = TextFamily(
    "roberta",
    encode,
    classify,
    spare=("pooler.*", "lm_head.*"),
    first_position=lambda config: config.get("pad_token_id", 1) + 1,
)
