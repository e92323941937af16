"""The `keras-compat` command."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from bridge import probe
from bridge.tooling import building, doctor, sdk, shipping


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="keras-compat", description="Keras 3 for .NET.")
    parser.add_argument("--version", action="version", version=building.version())
    commands = parser.add_subparsers(dest="command", required=True)
    run_parser = commands.add_parser("run", help="compile a C# file against the binding and run it")
    run_parser.add_argument("program", type=Path, help="a file of top-level statements")
    run_parser.add_argument("arguments", nargs="*", help="passed on to the program as they are")
    commands.add_parser("doctor", help="show what was found, what is missing, and how to mend it")
    commands.add_parser("setup", help="fetch the .NET SDK if there is none, and build the binding")
    runtime_parser = commands.add_parser(
        "add-runtime", help="copy ONNX Runtime's library beside a published application"
    )
    runtime_parser.add_argument("folder", type=Path, help="the folder that dotnet publish wrote")
    _describe_train(commands.add_parser("train", help="train the job of a tiny-cuda-nn config"))

    words = list(sys.argv[1:] if argv is None else argv)
    own = words[:2] if words[:1] == ["run"] else words  # argparse would eat the program's flags
    options = parser.parse_args(own)
    try:
        if options.command == "run":
            return run(options.program, words[2:])
        if options.command == "train":
            return train(options)
        if options.command == "doctor":
            return doctor.report()
        if options.command == "add-runtime":
            print(shipping.add_runtime(options.folder))
            return 0
        building.build_binding(sdk.ensure())
    except (sdk.ToolError, OSError) as error:
        sdk.say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _describe_train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, help="JSON: loss, optimizer, encoding and network")
    parser.add_argument(
        "data",
        type=Path,
        nargs="?",
        help="a folder of TRAIN.*.merged.npy and EVAL.*.merged.npy, or a photograph "
        "(default: a photograph from scikit-learn)",
    )
    for flag, kind, default, meaning in (
        ("--steps", _whole_number(1), 5000, "batches to train on"),
        ("--batch-size", _whole_number(1), 512, "rows in a batch"),
        ("--seed", _whole_number(0), 0, "for the weights and the order of the rows"),
        ("--output", Path, "output", "the folder for the model and the pictures"),
    ):
        parser.add_argument(
            flag, type=kind, default=default, help=f"{meaning} (default: {default})"
        )
    parser.add_argument(
        "--targets", type=_whole_number(1), help="columns that end a shard's row (default: 1)"
    )


def _whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"{text!r} is not from {least} to {2**31 - 1}")
        return int(text)

    return parse


def train(options: argparse.Namespace) -> int:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        from keras_compat._jobs import running

        running.train(
            options.config,
            options.data,
            output=options.output,
            steps=options.steps,
            batch_size=options.batch_size,
            n_outputs=options.targets,
            seed=options.seed,
        )
    except ModuleNotFoundError as error:
        raise sdk.ToolError(f"{error}. Install keras-compat with its dependencies.") from None
    except ValueError as error:
        raise sdk.ToolError(str(error)) from None
    return 0


def program_environment(found: sdk.Sdk) -> dict[str, str]:
    variables = found.environment()
    if not variables.get(probe.PYTHON_VARIABLE):
        variables[probe.PYTHON_VARIABLE] = sys.executable
    # For whichever interpreter the program picks, if that lacks our packages.
    variables[probe.PACKAGES_VARIABLE] = str(building.packages_archive())
    return variables


def run(program: Path, arguments: Sequence[str]) -> int:
    if not program.is_file():
        raise sdk.ToolError(f"There is no file {program}.")
    found = sdk.ensure()
    command = [str(found.executable), str(building.build_program(found, [program])), *arguments]
    if os.name == "posix":
        os.execve(command[0], command, program_environment(found))  # signals then reach it
    return subprocess.run(command, env=program_environment(found), check=False).returncode
