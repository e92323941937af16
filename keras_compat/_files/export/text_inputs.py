"""An export takes token ids where its model takes texts, and carries the tokenizer as data."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._additions.tokenizing import IDS, MASK, TYPES, Tokenize
from keras_compat._files.export.onnx import standing_in
from keras_compat._keras import Model

_RESHAPING = ("EnsureShape", "ExpandDims", "Identity", "Reshape", "Squeeze")
_EXAMPLES = (
    "Where is my card?",
    "",
    "Déjà vu: 3 cafés in 東京, and one more at the station.",
    "no",
)


@dataclasses.dataclass(frozen=True)
class TextInput:
    """One of a model's inputs, which goes straight to a tokenizer and nowhere else.

    Attributes:
        spec: As the model takes it.
        layer: Its tokenizer.
        is_alone: Whether it is the only one. If not, the names of its ids start with its own.
    """

    spec: tf.TensorSpec
    layer: Tokenize
    is_alone: bool

    @property
    def prefix(self) -> str:
        return "" if self.is_alone else f"{self.spec.name}_"

    @property
    def id_specs(self) -> list[tf.TensorSpec]:
        names = [self.prefix + field for field in self.layer.fields]
        return [tf.TensorSpec([None, None], tf.int64, name) for name in names]

    def ids(self, texts: np.ndarray) -> list[np.ndarray]:
        return [array.astype(np.int64) for array in self.layer.encode(texts)]

    def made_up(self, count: int) -> np.ndarray:
        """Texts of different lengths, so that a check meets padding."""
        shape = [count, *(size or 1 for size in self.spec.shape[1:])]
        return np.resize(np.array(_EXAMPLES, object), shape)


def find(
    model: Model, specs: list[tf.TensorSpec], call: Callable[..., dict[str, Tensor]]
) -> dict[int, TextInput]:
    """By position among the `specs`. `call` runs the model on a tensor for each."""
    layers = [layer for layer in _keras.all_layers(model) if isinstance(layer, Tokenize)]
    if not layers:
        return {}
    seen: list[tuple[Tokenize, Tensor]] = []

    def note(layer: Tokenize, method: standing_in.Method, texts: Tensor) -> dict[str, Tensor]:
        seen.append((layer, texts))
        rows = tf.raw_ops.Placeholder(dtype=tf.int32, shape=[None, None])
        return dict.fromkeys(layer.fields, rows)

    with standing_in.methods((layer, "call", functools.partial(note, layer)) for layer in layers):
        unnamed = [tf.TensorSpec(spec.shape, spec.dtype) for spec in specs]
        inputs = tf.function(call, autograph=False).get_concrete_function(*unnamed).inputs
    found: dict[int, Tokenize] = {}
    for layer, texts in seen:
        at = _position(texts, inputs[: len(specs)])
        if at is None or _is_used(inputs[at]) or found.setdefault(at, layer) is not layer:
            raise ValueError(
                f"{model.name} cannot be exported. An export takes token ids in place of a text, "
                f"so an input must reach {layer.name} unchanged, and go nowhere else."
            )
    return {at: TextInput(specs[at], found[at], len(found) == 1) for at in sorted(found)}


@contextlib.contextmanager
def given_ids(
    texts: Sequence[TextInput], ids: Sequence[Sequence[Tensor]]
) -> Iterator[list[Tensor]]:
    """Yields a blank for each text input. Meanwhile its tokenizer answers that with the ids."""
    blanks = [tf.constant(text.made_up(1)) for text in texts]

    def answer(layer: Tokenize, method: standing_in.Method, blank: Tensor) -> dict[str, Tensor]:
        position = _position(blank, blanks)
        assert position is not None
        return {
            field: tf.cast(tensor, tf.int32)
            for field, tensor in zip(layer.fields, ids[position], strict=True)
        }

    stand_ins = {it.layer: (it.layer, "call", functools.partial(answer, it.layer)) for it in texts}
    with standing_in.methods(stand_ins.values()) if texts else contextlib.nullcontext():
        yield blanks


def record(texts: Sequence[TextInput]) -> str:
    """What a Predictor needs to make the ids."""
    from keras_compat._files.export import tokenizer_record  # it imports `tokenizers`

    return tokenizer_record.record(
        [
            tokenizer_record.TextInput(
                text.spec.name,
                text.layer.tokenizer(),
                prompt=text.layer.prompt,
                ids=text.prefix + IDS,
                mask=text.prefix + MASK,
                types=text.prefix + TYPES if text.layer.token_types else None,
            )
            for text in texts
        ]
    )


def _position(tensor: Tensor, sources: Sequence[Tensor]) -> int | None:
    """Of the source of which the tensor is only a new shape."""
    while tensor.op.type in _RESHAPING:
        tensor = tensor.op.inputs[0]
    return next((at for at, source in enumerate(sources) if source is tensor), None)


def _is_used(tensor: Tensor) -> bool:
    if any(tensor is output for output in tensor.graph.outputs):
        return True
    return any(op.type not in _RESHAPING or _is_used(op.outputs[0]) for op in tensor.consumers())
