"""An image family's encoder, between its repository's preparation of pixels and its head."""

from keras import Input, KerasTensor, Model

from keras_compat._pretrained import blocks, imagenet, processors
from keras_compat._pretrained.families import timm_resnet
from keras_compat._pretrained.family import (
    ImageFamily,
    Published,
    head_of,
    is_multi_label,
    labels_of,
)
from keras_compat._pretrained.repository import Repository
from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import open_weights


def open_transformers(
    repository: Repository, config: Settings, family: ImageFamily, as_features: bool
) -> Published:
    config.require("num_channels", 3)
    head = "" if as_features else head_of(config)
    if head not in ("", "ImageClassification"):
        config.refuse("architectures", "An image model must classify images, or have no head.")
    processor = repository.settings("preprocessor_config.json")
    prepare = processors.of_transformers(processor, family.processor)
    images = _images()
    with open_weights(repository, prefix=family.prefix) as weights:
        encoded = family.encode(config, weights, prepare(images))
        output = family.classify(config, weights, encoded) if head else family.pool(encoded)
        weights.drop(*family.spare, *(["classifier.*"] if as_features else []))
    model = Model(images, output, name=family.prefix)
    if not head:
        return Published(model, "embedding")
    names = labels_of(config, output.shape[-1])
    return Published(model, "classification", names, is_multi_label(config))


def open_timm(repository: Repository, config: Settings, as_features: bool) -> Published:
    timm_resnet.variant(config)  # before any weights are fetched
    # Early repositories keep these settings at the top.
    prepare = processors.of_timm(
        config.section("pretrained_cfg") if "pretrained_cfg" in config else config
    )
    has_head = not as_features and config.get("num_classes", 1000) > 0
    images = _images()
    with open_weights(repository) as weights:
        output = timm_resnet.encode(config, weights, prepare(images))
        if has_head:
            output = blocks.dense(weights, "fc", output)
        elif as_features:
            weights.drop("fc.*")
    model = Model(images, output, name="resnet")
    if not has_head:
        return Published(model, "embedding")
    return Published(model, "classification", _timm_labels(config, output.shape[-1]))


def _images() -> KerasTensor:
    return Input((None, None, 3), dtype="float32", name="images")


def _timm_labels(config: Settings, count: int) -> tuple[str, ...]:
    """timm takes 1,000 unnamed classes for ImageNet's."""
    names = config.values.get("label_names", config.values.get("labels"))
    if names is None and count == len(imagenet.CLASS_NAMES):
        return imagenet.CLASS_NAMES
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    return labels_of(Settings({"id2label": names}, config.source), count)
