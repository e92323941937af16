"""The plots of `History` and `Curves`."""

from collections.abc import Sequence

from keras_compat._files.plots import Curve
from keras_compat._files.plots import plot_curves as plot_curves


def plot_history(
    path: str, epochs: Sequence[int], history: dict[str, Sequence[float]], validation_freq: int
) -> None:
    curves: dict[str, Curve] = {}
    for name, values in history.items():
        every = validation_freq if len(values) < len(epochs) else 1
        numbers = [epoch + 1 for epoch in epochs if (epoch + 1) % every == 0]
        curves[name] = (numbers[: len(values)], values)
    plot_curves(path, "epoch", curves, [list(curves)])
