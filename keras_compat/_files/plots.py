"""Line plots of values that a program recorded."""

from collections.abc import Sequence
from pathlib import Path

from keras_compat._files.atomic import replacing

Curve = tuple[Sequence[float], Sequence[float]]


def plot_curves(
    path: str | Path,
    x_label: str,
    curves: dict[str, Curve],
    panels: Sequence[Sequence[str]],
    scale: str = "linear",
) -> None:
    try:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from None

    figure = Figure(figsize=(6.4, 1.5 + 2 * len(panels)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, names in zip(column, panels, strict=True):
        lines = [axes.plot(*curves[name], marker=".", markersize=4)[0] for name in names]
        # Names are plain text: "$" starts no formula, and a leading "_" hides nothing.
        for text in axes.legend(lines, names).get_texts():
            text.set_parse_math(False)
        axes.set_yscale(scale)
        axes.grid(alpha=0.3)
    column[-1].set_xlabel(x_label, parse_math=False)
    column[-1].xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    with replacing(path) as scratch:
        figure.savefig(scratch, format=scratch.suffix[1:] or "png")
