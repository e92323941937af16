"""Training of models of the size that people use, over stock `fit` with default arguments."""

import statistics
import sys

from benchmarks.contest.contestants import PYTHON, STOCK, TORCH, race, ratios, with_spread
from benchmarks.contest.workloads import REAL

ROUNDS = 3


def run(*names: str) -> None:
    print(
        f"| Workload | Stock, ms a step | {PYTHON} | stock Keras, best flags | {TORCH} "
        "| First epoch, s: stock, ours, PyTorch |\n" + "|---" * 6 + "|"
    )
    for workload in map(REAL.__getitem__, names or REAL):
        with race([STOCK, PYTHON, TORCH], workload, ROUNDS) as contestants:
            stock, ours, torch, best = contestants
        cells = [with_spread(ratios(stock, rival)) for rival in (ours, best, torch)]
        cells[1] += f", {best.name}"
        step = 1000 * statistics.median(stock.seconds) / workload.batches
        firsts = ", ".join(f"{each.first_seconds:.1f}" for each in (stock, ours, torch))
        print(f"| {workload.title} | {step:,.0f} | {' | '.join(cells)} | {firsts} |", flush=True)


if __name__ == "__main__":
    run(*sys.argv[1:])
