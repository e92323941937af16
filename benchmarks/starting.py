"""What a new model costs before the steady state, in a process that is already running."""

from benchmarks.contest.contestants import (
    CSHARP,
    PYTHON,
    STOCK,
    TORCH,
    play,
    ratios,
    started,
    with_spread,
)
from benchmarks.contest.protocol import FEW_STEPS
from benchmarks.contest.workloads import SMALL

NAMES = (STOCK, PYTHON, CSHARP, TORCH)
ROUNDS = 3


def run() -> None:
    print(
        f"| Workload | First step of a long fit, s: {' | '.join(NAMES)} "
        f"| Time of a {FEW_STEPS}-step fit, ours over stock |\n" + "|---" * 6 + "|"
    )
    for workload in SMALL.values():
        if workload.model == "layernorm":
            continue
        with started(NAMES, "first-step", workload) as contestants:
            cells = [f"{contestant.take_turn():.2f}" for contestant in contestants]
        with started((STOCK, PYTHON), "few-steps", workload) as (stock, ours):
            play((stock, ours), ROUNDS)
        cells.append(with_spread(ratios(ours, stock)))
        print(f"| {workload.title} | {' | '.join(cells)} |", flush=True)
