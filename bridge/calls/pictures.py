"""Plots and images."""

from collections.abc import Sequence

import keras

from bridge.ndarray import Array
from keras_compat.files.atomic import replacing


def plot_history(path: str, epochs: Sequence[int], curves: dict[str, Sequence[float]]) -> None:
    try:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from None

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, values in curves.items():
        every = max(1, len(epochs) // max(1, len(values)))  # validation may skip epochs
        numbers = [epoch + 1 for epoch in epochs[every - 1 :: every]][: len(values)]
        axes.plot(numbers, values, marker=".", label=name.replace("$", r"\$"))
    axes.set_xlabel("epoch")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, format=scratch.suffix[1:] or "png")


def save_image(path: str, image: Array, scale: bool) -> None:
    with replacing(path) as scratch:
        keras.utils.save_img(scratch, image[..., None] if image.ndim == 2 else image, scale=scale)
