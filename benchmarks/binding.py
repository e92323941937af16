"""What the border between C# and Python costs. Each row runs in a process of its own."""

import subprocess
from pathlib import Path

from bridge import cli
from bridge.tooling import building, sdk


def run() -> None:
    found = sdk.ensure()
    program = building.build_program(found, [Path(__file__).with_suffix(".cs")])
    print("| Measure | Result |\n|---|---|", flush=True)
    for measure in ("ops", "fit", "forgotten", "predict-copies", "fit-copies"):
        command = [str(found.executable), str(program), measure]
        subprocess.run(command, env=cli.program_environment(found), check=True)
