"""A functional model that takes texts."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from gradients._tf import Tensor
from keras_compat import _keras, _lowerings
from keras_compat._additions.tokenizing import texts_per_example
from keras_compat._lowerings import padding
from keras_compat._training.feeding import texts
from keras_compat._training.hooks import SamplingCallback
from keras_compat.models import Model


@keras.saving.register_keras_serializable("keras_compat")
class TextModel(Model):  # type: ignore[misc, valid-type]
    """Its one input takes texts of shape (n,) or (n, 1), and pairs of shape (n, 2)."""

    # A Sequential takes its input's type from its first layer's. Keras wants these two alike.
    compute_dtype = variable_dtype = "string"

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        self.input_spec = None  # it would refuse pairs
        for layer in _keras.all_layers(self):
            _lowerings.lower(layer, _lowerings.FOR_TEXTS)

    def __setattr__(self, name: str, value: Any) -> None:
        """TensorFlow would skip `trainable = True`, since only the body is frozen."""
        super().__setattr__(name, value)
        if name == "trainable":
            keras.Layer.trainable.fset(self, value)

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(self.as_tensor(inputs), *args, **kwargs)

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def call(self, inputs: Any, training: Any = None, mask: Any = None, **kwargs: Any) -> Any:
        with padding.skipped(training):
            return super().call(inputs, training=training, mask=mask, **kwargs)

    def as_tensor(self, x: Any) -> Tensor:
        given = keras.tree.flatten(texts.as_tensors(self, x))
        if len(given) != 1 or getattr(given[0], "dtype", None) not in ("string", tf.string):
            raise TypeError(
                f"{self.name} takes one list or array of texts, or of pairs with shape (n, 2). "
                f"Received: {x!r:.100}"
            )
        (tensor,) = given
        if isinstance(tensor, tf.Tensor) and tensor.shape.rank is None:
            shape = tf.shape(tensor)  # one trace serves both texts and pairs
            return tf.reshape(tensor, [shape[0], tf.reduce_prod(shape[1:])])
        texts_per_example(tuple(tensor.shape))
        return tensor

    def train_on_batch(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().train_on_batch(self.as_tensor(x), *args, **kwargs)

    def test_on_batch(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().test_on_batch(self.as_tensor(x), *args, **kwargs)

    def predict_on_batch(self, x: Any) -> Any:
        return super().predict_on_batch(self.as_tensor(x))

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        """As Keras's, but texts of like length share a batch, which then needs little padding."""
        order = None
        if isinstance(x, str | bytes):
            raise TypeError(f"{self.name} takes a list of texts. Put the one text in a list.")
        if isinstance(x := texts.as_tensors(self, x), list | tuple | np.ndarray | tf.Tensor):
            if len(x) == 0:
                return np.zeros([size or 0 for size in self.output.shape], self.output.dtype)
            x = self.as_tensor(x)
            if steps is None and _is_unseen(callbacks):
                lengths = tf.strings.length(x).numpy().reshape(len(x), -1).sum(axis=1)
                order = np.argsort(lengths, kind="stable")
                x = tf.gather(x, order)
        outputs = super().predict(x, batch_size, verbose, steps, callbacks)
        if isinstance(outputs, tf.RaggedTensor):  # an answer for each token
            outputs = outputs.to_tensor(shape=[None, None, self.output.shape[-1]]).numpy()
        return outputs if order is None else outputs[np.argsort(order)]


def _is_unseen(callbacks: Any) -> bool:
    """Whether nobody can tell in which order the batches run."""
    return isinstance(callbacks, list | None) and all(
        isinstance(callback, SamplingCallback) for callback in callbacks or []
    )
