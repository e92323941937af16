"""A C# function that gives its own gradient."""

from collections.abc import Callable

import keras
import tensorflow as tf

from gradients._tf import Tensor

Backward = Callable[..., list[Tensor | None]]
Forward = Callable[..., tuple[list[Tensor], Backward]]


def apply(forward: Forward, inputs: list[Tensor]) -> list[Tensor]:
    if any(map(keras.backend.is_keras_tensor, inputs)):
        raise TypeError(
            "A function with its own gradient cannot take a symbolic Input. "
            "Call it in a layer, such as Layers.Lambda(function)."
        )

    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def run(*values: Tensor) -> tuple[list[Tensor], Backward]:
        outputs, backward = forward(*values)

        def gradient(*upstream: Tensor, variables: object = None) -> list[Tensor | None]:
            if variables:
                raise ValueError(
                    "A function with its own gradient reads a trainable variable that is not among "
                    "its inputs. Pass it as one, with CustomGradientAll, and return its gradient."
                )
            grads = backward(*map(tf.convert_to_tensor, upstream))
            if len(grads) != len(values):
                raise ValueError(f"Received {len(grads)} gradients for {len(values)} inputs.")
            return list(map(_checked, grads, values))

        return [tf.convert_to_tensor(x) for x in outputs], gradient

    outputs: list[Tensor] = run(*map(tf.convert_to_tensor, inputs))
    return outputs


def _checked(grad: Tensor | None, value: Tensor) -> Tensor | None:
    if grad is None or not (value.dtype.is_floating or value.dtype.is_complex):
        return None
    grad = tf.cast(grad, value.dtype)
    if grad.shape.rank == 0:
        return tf.broadcast_to(grad, tf.shape(value))
    if not grad.shape.is_compatible_with(value.shape):
        raise ValueError(f"An input of shape {value.shape} got a gradient of shape {grad.shape}.")
    return grad
