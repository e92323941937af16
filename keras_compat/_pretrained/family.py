"""What a family of models provides, and what opening one of its repositories gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from keras import KerasTensor, Model

from keras_compat._pretrained.settings import Settings
from keras_compat._pretrained.weights import Weights

Task = Literal["embedding", "classification", "reranking", "token classification"]
Stage = Callable[[Settings, Weights, KerasTensor], KerasTensor]


@dataclass(frozen=True)
class Published:
    """A model as its publisher's library runs it.

    Attributes:
        model: Of stock layers. For text it takes a dict of int32 (batch, length): `input_ids`,
            `attention_mask`, and `token_type_ids` if it has them. Otherwise it takes images of
            any size, from 0 to 255.
        task: An embedding is (batch, width). The others give logits: (batch, classes),
            (batch, 1) and (batch, length, classes).
        class_names: In the order of the logits. Two classes can have the same name.
        multi_label: Whether each logit goes through a sigmoid of its own, in place of a softmax.
        folder: Where the tokenizer's files are. None for images.
        max_length: The most tokens in a text, the special ones included.
        lower_case: Whether texts are put in lower case before the tokenizer's own steps.
        prompt: What goes before each text.
    """

    model: Model
    task: Task
    class_names: tuple[str, ...] | None = None
    multi_label: bool = False
    folder: Path | None = None
    max_length: int | None = None
    lower_case: bool = False
    prompt: str = ""


@dataclass(frozen=True)
class TextFamily:
    """An encoder of tokens.

    Attributes:
        prefix: What the names of the encoder's tensors start with, under a head.
        encode: From the model's inputs to a vector for each token.
        classify: From those vectors to the logits of the whole text.
        spare: Patterns of the tensors that a checkpoint may hold and not need.
        has_token_types: Whether the model takes `token_type_ids`.
        first_position: The row of the position table that the first token takes.
    """

    prefix: str
    encode: Callable[[Settings, Weights, Mapping[str, KerasTensor]], KerasTensor]
    classify: Stage
    spare: tuple[str, ...]
    has_token_types: Callable[[Settings], bool] = lambda config: False
    first_position: Callable[[Settings], int] = lambda config: 0


@dataclass(frozen=True)
class ImageFamily:
    """An encoder of images.

    Attributes:
        prefix: What the names of the encoder's tensors start with, under a head.
        encode: From normalized pixels to what `pool` and `classify` take.
        pool: To one vector for each image.
        classify: To the logits.
        processor: The kind of image processor, for a repository that names none.
        spare: Patterns of the tensors that a checkpoint may hold and not need.
    """

    prefix: str
    encode: Stage
    pool: Callable[[KerasTensor], KerasTensor]
    classify: Stage
    processor: Literal["ViT", "ConvNext", "Bit"]
    spare: tuple[str, ...] = ()


def head_of(config: Settings) -> str:
    """The "MaskedLM" of "BertForMaskedLM". Empty for a bare encoder."""
    architectures: list[str] = config.get("architectures", [])
    return str(architectures[0]).partition("For")[2] if architectures else ""


def labels_of(config: Settings, count: int) -> tuple[str, ...]:
    """The names of `count` logits, which transformers numbers when the config has none."""
    names = config.section("id2label")
    if names.values and set(names.values) != set(map(str, range(count))):
        config.refuse("id2label", f"It must name the model's {count} outputs, counted from 0.")
    return tuple(str(names.values.get(str(index), f"LABEL_{index}")) for index in range(count))


def is_multi_label(config: Settings) -> bool:
    return config.get("problem_type", "") == "multi_label_classification"
