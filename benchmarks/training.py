"""Samples a second in the steady state, over stock `fit`'s with default arguments."""

import statistics
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.contest.contestants import (
    CSHARP,
    FLAGS,
    PYTHON,
    STOCK,
    TORCH,
    play,
    ratios,
    started,
    with_spread,
)
from benchmarks.contest.workloads import WORKLOADS, Workload

OUTPUT = Path("output")
BEST_FLAGS = "stock Keras, best flags"
COLUMNS = (PYTHON, CSHARP, BEST_FLAGS, TORCH)
TRIAL_ROUNDS, ROUNDS = 2, 7


def run() -> None:
    lines = [f"| Workload | Stock, samples/s | Target | {' | '.join(COLUMNS)} |", "|---" * 7 + "|"]
    memory = [f"| Peak memory, MB | Data | {STOCK} | {' | '.join(COLUMNS)} |", "|---" * 7 + "|"]
    print(*lines, sep="\n", flush=True)
    speedups = {}
    for workload in WORKLOADS.values():
        speedups[workload.title], speed_row, memory_row = _contest(workload)
        print(speed_row, flush=True)
        lines.append(speed_row)
        memory.append(memory_row)
    print("", *memory, sep="\n")
    OUTPUT.mkdir(exist_ok=True)
    (OUTPUT / "training.md").write_text("\n".join([*lines, "", *memory, ""]), "utf-8")
    _chart(speedups).savefig(OUTPUT / "training.png", dpi=110)
    print(f"\nWrote {OUTPUT / 'training.md'} and {OUTPUT / 'training.png'}.")


def _contest(workload: Workload) -> tuple[list[list[float]], str, str]:
    # XLA's loop runs a convolution at a tenth of the speed, which takes minutes to confirm.
    flags = [name for name in FLAGS if name != "both" or len(workload.example) < 3]
    with started([STOCK, PYTHON, CSHARP, TORCH, *flags], "epochs", workload) as contestants:
        stock, python, csharp, torch, *flagged = contestants
        play(flagged, TRIAL_ROUNDS)
        best = min(flagged, key=lambda contestant: min(contestant.seconds))
        best.seconds.clear()
        rivals = [python, csharp, best, torch]
        play([stock, *rivals], ROUNDS)
        speedups = [ratios(stock, rival) for rival in rivals]
        peaks = [f"{contestant.peak_megabytes():,.0f}" for contestant in (stock, *rivals)]
    cells = [with_spread(values) for values in speedups]
    cells[COLUMNS.index(BEST_FLAGS)] += f", {best.name}"
    rate = workload.rows / statistics.median(stock.seconds)
    return (
        speedups,
        f"| {workload.title} | {rate:,.0f} | {workload.target} | {' | '.join(cells)} |",
        f"| {workload.title} | {workload.megabytes:,.0f} | {' | '.join(peaks)} |",
    )


def _chart(speedups: dict[str, list[list[float]]]) -> Figure:
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(COLUMNS)
    colours = ("#1f77b4", "#8fc1e3", "#999999", "#e08a3c")
    for column, name in enumerate(COLUMNS):
        quartiles = [
            statistics.quantiles(row[column], method="inclusive") for row in speedups.values()
        ]
        axes.barh(
            [row + (column - 1.5) * height for row in range(len(speedups))],
            [middle for _, middle, _ in quartiles],
            height,
            xerr=[[m - low for low, m, _ in quartiles], [high - m for _, m, high in quartiles]],
            label=name,
            color=colours[column],
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(speedups)), list(speedups))
    axes.invert_yaxis()
    axes.set_xlabel("Samples a second, over stock Keras with defaults")
    axes.legend()
    return figure
