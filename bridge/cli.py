"""The `keras-compat` command."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from bridge import building, doctor, sdk


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="keras-compat", description="Keras 3 for .NET.")
    parser.add_argument("--version", action="version", version=building.version())
    commands = parser.add_subparsers(dest="command", required=True)
    run_parser = commands.add_parser("run", help="compile a C# file against the binding and run it")
    run_parser.add_argument("program", type=Path, help="a file of top-level statements")
    run_parser.add_argument("arguments", nargs="*", help="passed on to the program as they are")
    commands.add_parser("doctor", help="show what was found, what is missing, and how to mend it")
    commands.add_parser("setup", help="fetch the .NET SDK if there is none, and build the binding")

    words = list(sys.argv[1:] if argv is None else argv)
    own = words[:2] if words[:1] == ["run"] else words  # argparse would eat the program's flags
    options = parser.parse_args(own)
    try:
        if options.command == "run":
            return run(options.program, words[2:])
        if options.command == "doctor":
            return doctor.report()
        building.build_binding(sdk.ensure())
    except (sdk.ToolError, OSError) as error:
        sdk.say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def program_environment(found: sdk.Sdk) -> dict[str, str]:
    variables = found.environment()
    if not variables.get("KERAS_COMPAT_PYTHON"):
        variables["KERAS_COMPAT_PYTHON"] = sys.executable
    # For whichever interpreter the program picks, if that lacks our packages.
    variables["KERAS_COMPAT_PACKAGES"] = str(building.packages_archive())
    return variables


def run(program: Path, arguments: Sequence[str]) -> int:
    if not program.is_file():
        raise sdk.ToolError(f"There is no file {program}.")
    found = sdk.ensure()
    command = [str(found.executable), str(building.build_program(found, [program])), *arguments]
    if os.name == "posix":
        os.execve(command[0], command, program_environment(found))  # signals then reach it
    return subprocess.run(command, env=program_environment(found), check=False).returncode
