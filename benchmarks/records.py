"""`Table.From` on a million records of ten properties, against copying them to arrays by hand."""

import subprocess
from pathlib import Path

from bridge import cli
from bridge.tooling import building, sdk


def run(rows: int = 1_000_000) -> None:
    found = sdk.ensure()
    program = building.build_program(found, [Path(__file__).with_suffix(".cs")])
    print(f"| {rows:,} records | Time, ms | Over copying by hand |\n|---|---|---|", flush=True)
    command = [str(found.executable), str(program), str(rows)]
    subprocess.run(command, env=cli.program_environment(found), check=True)
