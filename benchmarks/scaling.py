"""Time and memory at ten times the rows."""

import dataclasses
import statistics

from benchmarks.contest.contestants import PYTHON, STOCK, play, started
from benchmarks.contest.workloads import WORKLOADS

ROUNDS = 5


def run() -> None:
    print("| MLP, batch 256 | Data, MB | Our epoch, s | Our peak, MB | Stock's peak, MB |")
    print("|---" * 5 + "|")
    for batches in (100, 1000):
        workload = dataclasses.replace(WORKLOADS["mlp256"], batches=batches)
        with started((PYTHON, STOCK), "epochs", workload) as (ours, stock):
            play([ours], ROUNDS)
            print(
                f"| {workload.rows:,} rows | {workload.megabytes:,.0f} "
                f"| {statistics.median(ours.seconds):.2f} "
                f"| {ours.peak_megabytes():,.0f} | {stock.peak_megabytes():,.0f} |",
                flush=True,
            )
