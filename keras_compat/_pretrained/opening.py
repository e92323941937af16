"""From a model's name or folder to a Keras model with its weights."""

import os

from keras_compat._pretrained import image_models, sentence_modules, text_models
from keras_compat._pretrained.families import FAMILIES
from keras_compat._pretrained.family import Published, TextFamily
from keras_compat._pretrained.repository import Repository


def open_pretrained(
    name: str | os.PathLike[str], revision: str | None = None, *, as_features: bool = False
) -> Published:
    """With `as_features` the published head is left out, and each example gives one vector."""
    repository = Repository(name, revision)
    if repository.find("adapter_config.json"):
        raise ValueError(
            f"{repository.name} holds a PEFT adapter. Merge it into its base model with "
            "merge_and_unload, save that, and load the folder."
        )
    modules = sentence_modules.read(repository)
    config = repository.settings(f"{modules.encoder_folder}config.json")
    if "model_type" not in config and "architecture" in config:
        return image_models.open_timm(repository, config, as_features)
    family = FAMILIES.get(model_type := config.get("model_type", ""))
    if family is None:
        raise ValueError(
            f"{repository.name} has the architecture {model_type or 'unnamed'!r}, which is not "
            f"supported. Choose a model of one of these: {', '.join(FAMILIES)}. Or add its "
            "family, as docs/pretrained-families.md tells."
        )
    if "auto_map" in config:
        config.refuse("auto_map", "The model needs its repository's code, which is never run.")
    config.require("quantization_config")
    config.require("pruned_heads", {})
    if isinstance(family, TextFamily):
        return text_models.open_text(repository, config, family, modules, as_features)
    return image_models.open_transformers(repository, config, family, as_features)
