"""The layer that turns texts into token ids."""

import weakref
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat._lowerings import padding

if TYPE_CHECKING:
    import tokenizers

IDS, MASK, TYPES = "input_ids", "attention_mask", "token_type_ids"
_FIELDS = {IDS: "ids", MASK: "attention_mask", TYPES: "type_ids"}


@keras.saving.register_keras_serializable("keras_compat")
class Tokenize(keras.layers.Layer):  # type: ignore[misc]
    """Turns texts, or pairs of shape (n, 2), into ids that are padded to the batch's longest.

    Args:
        definition: The JSON of a `tokenizers.Tokenizer`, with its truncation and padding.
        token_types: Whether to give `token_type_ids` beside `input_ids` and `attention_mask`.
        prompt: What goes before each text, or before the first of a pair.
    """

    def __init__(
        self, definition: str, token_types: bool = False, prompt: str = "", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.definition, self.token_types, self.prompt = definition, token_types, prompt
        self._compiled = self.tokenizer().compile()
        self.supports_jit = False
        self.built = True

    @property
    def fields(self) -> list[str]:
        return [IDS, MASK, TYPES] if self.token_types else [IDS, MASK]

    def tokenizer(self) -> "tokenizers.Tokenizer":
        import tokenizers  # only for those who use it

        return tokenizers.Tokenizer.from_str(self.definition)

    def encode(self, texts: np.ndarray) -> list[np.ndarray]:
        """An int32 array for each of `fields`."""
        rows = []
        for row in texts.reshape(len(texts), texts_per_example(texts.shape) or 1):
            first, *second = (x if isinstance(x, str) else x.decode(errors="replace") for x in row)
            rows.append((self.prompt + first, *second) if second else self.prompt + first)
        if not rows:
            return [np.zeros((0, 1), np.int32) for _ in self.fields]
        encodings = self._compiled.encode_batch(rows)
        return [
            np.array([getattr(encoding, _FIELDS[field]) for encoding in encodings], np.int32)
            for field in self.fields
        ]

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def call(self, texts: Tensor) -> dict[str, Tensor]:
        texts_per_example(tuple(texts.shape))
        layer = weakref.proxy(self)  # TensorFlow keeps the function until the process ends
        arrays = tf.numpy_function(
            lambda x: layer.encode(x), [texts], [tf.int32] * len(self.fields), stateful=False
        )
        for array in arrays:
            array.set_shape([texts.shape[0], None])
        padding.announce(arrays[self.fields.index(MASK)])
        return dict(zip(self.fields, arrays, strict=True))

    def compute_output_spec(self, texts: keras.KerasTensor) -> dict[str, keras.KerasTensor]:
        texts_per_example(texts.shape)
        return {field: keras.KerasTensor((texts.shape[0], None), "int32") for field in self.fields}

    def get_config(self) -> dict[str, Any]:
        own = {"token_types": self.token_types, "prompt": self.prompt}
        return {**super().get_config(), **own, "definition": self.definition}


def texts_per_example(shape: tuple[int | None, ...]) -> int | None:
    if len(shape) not in (1, 2) or shape[1:] not in ((), (1,), (2,), (None,)):
        raise ValueError(f"Expected texts of shape (n,), or pairs of (n, 2). Received: {shape}")
    return shape[1] if len(shape) == 2 else 1
