"""Swaps models under a service's load, does ten minutes of mixed work on 8 threads, then starts
and exits 50 times. It fails on any fault. `python -m benchmarks.soak swaps` runs that part alone.
"""

import argparse
import importlib
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import keras_compat as kc
from benchmarks import hosting, served_models
from bridge import cli
from bridge.tooling import building, sdk

PARTS = ("swaps", "mixed", "starts")
SWAPS, TEXT_SWAPS, MINUTES, STARTS = 100, 25, 10, 50


def run(parts: Sequence[str] = PARTS) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if {"swaps", "mixed"} & set(parts):
            hosting.export(folder / "text.onnx")
        if "swaps" in parts:
            wide = [kc.layers.Dense(units, "tanh") for units in (1024, 1024, 4)]
            model = kc.Sequential([kc.Input((16,)), *wide])
            model.export(folder / "numbers.onnx")
            _swap(folder / "numbers.onnx", served_models.examples(model, 16).tolist(), SWAPS)
            _swap(folder / "text.onnx", hosting.questions(16), TEXT_SWAPS)
        if "mixed" in parts:
            _start("soak.cs", folder, "mixed", MINUTES, hosting.MODEL)
        if "starts" in parts:
            for number in range(STARTS):
                _start("soak.cs", folder, "exit", number)
            print(f"\n{STARTS} starts in a row ended with code 0.")


def _swap(model: Path, rows: Sequence[object], swaps: int) -> None:
    """The other model gives the negatives of this one's answers."""
    onnx = importlib.import_module("onnx")
    other = onnx.load(model)
    (output,) = other.graph.output
    other.graph.node.append(onnx.helper.make_node("Neg", [output.name], ["negatives"]))
    output.name = "negatives"
    onnx.save(other, model.with_name("other.onnx"))
    model.with_name("rows.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    _start("swaps.cs", model.parent, model, "other.onnx", "rows.jsonl", swaps)


def _start(source: str, folder: Path, *arguments: object) -> None:
    found = sdk.ensure()
    program = building.build_program(found, [Path(__file__).with_name(source)])
    subprocess.run(
        [found.executable, program, *map(str, arguments)],
        cwd=folder,
        env=cli.program_environment(found),
        timeout=2 * 60 * MINUTES,
        check=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    run(parser.parse_args().parts)
