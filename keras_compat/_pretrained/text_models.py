"""A text family's encoder under the head that its repository names."""

from keras import Input, Model

from keras_compat._pretrained import blocks, pooling
from keras_compat._pretrained.family import (
    Published,
    Task,
    TextFamily,
    head_of,
    is_multi_label,
    labels_of,
)
from keras_compat._pretrained.repository import Repository
from keras_compat._pretrained.sentence_modules import Modules
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import open_weights

_TASKS: dict[str, Task] = {
    "": "embedding",
    "MaskedLM": "embedding",
    "PreTraining": "embedding",
    "SequenceClassification": "classification",
    "TokenClassification": "token classification",
}
_HEAD_TENSORS = ("classifier.*", "pre_classifier.*", "qa_outputs.*")
_TOKENIZER_SETTINGS = ("special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = ("vocab.txt", "vocab.json", "merges.txt")


def open_text(
    repository: Repository,
    config: Settings,
    family: TextFamily,
    modules: Modules,
    as_features: bool,
) -> Published:
    for setting in ("is_decoder", "is_causal", "add_cross_attention"):
        config.require(setting, False)
    config.require("position_embedding_type", "absolute")
    drops_head = as_features or bool(modules.steps and head_of(config))
    task = "embedding" if drops_head else _task(config)
    longest = min(
        _fetch_tokenizer(repository, modules),
        config.count("max_position_embeddings", 512) - family.first_position(config),
    )
    names = ["input_ids", "attention_mask"] + ["token_type_ids"] * family.has_token_types(config)
    inputs = {name: Input((None,), dtype="int32", name=name) for name in names}
    with open_weights(repository, modules.encoder_folder, family.prefix) as weights:
        tokens = family.encode(config, weights, inputs)
        if task == "classification":
            output = family.classify(config, weights, tokens)
        elif task == "token classification":
            output = blocks.dense(weights, "classifier", tokens)
        elif modules.steps:
            output = modules.embed(tokens, inputs["attention_mask"])
        else:
            output = pooling.mean(tokens, inputs["attention_mask"])
        weights.drop(*family.spare, *(_HEAD_TENSORS if drops_head else ()))
    if task == "classification" and output.shape[-1] == 1:
        task = "reranking"
    has_classes = task.endswith("classification") and config.get("problem_type", "") != "regression"
    return Published(
        Model(inputs, output, name=family.prefix),
        task,
        labels_of(config, output.shape[-1]) if has_classes else None,
        has_classes and is_multi_label(config),
        repository.folder / modules.encoder_folder,
        int(longest),
        modules.encoder.get("do_lower_case", False),
        modules.prompt,
    )


def _task(config: Settings) -> Task:
    if head_of(config) not in _TASKS:
        config.refuse(
            "architectures",
            "A text model must embed, or classify texts, pairs or tokens. With class names of "
            "your own, its encoder loads under a new head.",
        )
    return _TASKS[head_of(config)]


def _fetch_tokenizer(repository: Repository, modules: Modules) -> float:
    """Returns the most tokens that it is set to give."""
    folder = modules.encoder_folder
    is_whole = repository.find(f"{folder}tokenizer.json")
    for file in _TOKENIZER_SETTINGS if is_whole else _TOKENIZER_SETTINGS + _VOCABULARIES:
        repository.find(folder + file)
    tokenizer = repository.settings(f"{folder}tokenizer_config.json", optional=True)
    limit = tokenizer.get("model_max_length", tokenizer.get("max_len", float("inf")))
    return modules.encoder.get("max_seq_length", limit)
