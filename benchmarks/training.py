"""Samples a second in the steady state, over stock `fit`'s with default arguments."""

import statistics
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.contest.contestants import (
    CSHARP,
    DATASET,
    PYTHON,
    STOCK,
    TORCH,
    race,
    ratios,
    with_spread,
)
from benchmarks.contest.workloads import SMALL, Workload

OUTPUT = Path("output")
BEST_FLAGS = "stock Keras, best flags"
COLUMNS = (PYTHON, CSHARP, DATASET, BEST_FLAGS, TORCH)
ROUNDS = 7


def run() -> None:
    lines = [f"| Workload | Stock, samples/s | {' | '.join(COLUMNS)} |", "|---" * 7 + "|"]
    memory = [f"| Peak memory, MB | Data | {STOCK} | {' | '.join(COLUMNS)} |", "|---" * 8 + "|"]
    print(*lines, sep="\n", flush=True)
    speedups = {}
    for workload in SMALL.values():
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
    with race([STOCK, PYTHON, CSHARP, DATASET, TORCH], workload, ROUNDS) as contestants:
        stock, *ours, torch, best = contestants
        rivals = [*ours, best, torch]
        speedups = [ratios(stock, rival) for rival in rivals]
        peaks = [f"{contestant.peak_megabytes():,.0f}" for contestant in (stock, *rivals)]
    cells = [with_spread(values) for values in speedups]
    cells[COLUMNS.index(BEST_FLAGS)] += f", {best.name}"
    rate = workload.rows / statistics.median(stock.seconds)
    return (
        speedups,
        f"| {workload.title} | {rate:,.0f} | {' | '.join(cells)} |",
        f"| {workload.title} | {workload.megabytes:,.0f} | {' | '.join(peaks)} |",
    )


def _chart(speedups: dict[str, list[list[float]]]) -> Figure:
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(COLUMNS)
    colours = ("#1f77b4", "#8fc1e3", "#5aa469", "#999999", "#e08a3c")
    for column, name in enumerate(COLUMNS):
        quartiles = [
            statistics.quantiles(row[column], method="inclusive") for row in speedups.values()
        ]
        axes.barh(
            [row + (column - 2) * height for row in range(len(speedups))],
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
