"""Ten minutes of mixed work on 8 threads, then 50 starts and exits. It fails on any fault."""

import subprocess
import tempfile
from pathlib import Path

from bridge import building, cli, sdk

MINUTES, STARTS = 10, 50


def run() -> None:
    found = sdk.ensure()
    program = building.build_program(found, [Path(__file__).with_suffix(".cs")])

    def start(*arguments: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [found.executable, program, *arguments],
                cwd=folder,
                env=cli.program_environment(found),
                timeout=2 * 60 * MINUTES,
                check=True,
            )

    start("mixed", str(MINUTES))
    for number in range(STARTS):
        start("exit", str(number))
    print(f"\n{STARTS} starts in a row ended with code 0.")
