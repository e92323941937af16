"""The plots of `History` and `Curves`."""

from collections.abc import Sequence

from keras_compat.plots import Curve
from keras_compat.plots import plot_curves as plot_curves


def plot_history(path: str, epochs: Sequence[int], history: dict[str, Sequence[float]]) -> None:
    curves: dict[str, Curve] = {}
    for name, values in history.items():
        every = max(1, len(epochs) // max(1, len(values)))  # validation may skip epochs
        curves[name] = ([epoch + 1 for epoch in epochs[every - 1 :: every]][: len(values)], values)
    plot_curves(path, "epoch", curves, [list(curves)])
