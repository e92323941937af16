"""A network whose weights are rounded learns only with a straight-through gradient.

python examples/straight_through.py
"""

from typing import Any

import gradients
import keras_compat as keras
from keras_compat.data.digits import load_digits


class RoundedDense(keras.layers.Layer):  # type: ignore[misc]
    """Its weights are multiples of 1/8, as in a network that is quantized to a few bits."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.units = units

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight(shape=(input_shape[-1], self.units))

    def call(self, inputs: Any) -> Any:
        return keras.ops.matmul(inputs, keras.ops.round(self.kernel * 8) / 8)


def straight_through(op: Any, grad: Any) -> list[Any]:
    """Pretends that rounding changes nothing."""
    return [grad]


def true_slope(op: Any, grad: Any) -> list[Any]:
    """A staircase is flat. Without any rule, Keras would refuse to train for lack of gradients."""
    return [0 * grad]


def accuracy_with(rule: Any) -> float:
    (x, y), (test_x, test_y) = load_digits()
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((8, 8)),
            keras.layers.Rescaling(1 / 255),
            keras.layers.Flatten(),
            RoundedDense(64),
            keras.layers.ReLU(),
            RoundedDense(10),
        ]
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.01), loss, metrics=["accuracy"])
    with gradients.override({"Round": rule}):
        model.fit(x, y, epochs=10, verbose=0)
    return float(model.evaluate(test_x, test_y, verbose=0)[1])


if __name__ == "__main__":
    print(f"accuracy with the true gradient: {accuracy_with(true_slope):.4f}")
    print(f"accuracy straight through: {accuracy_with(straight_through):.4f}")
