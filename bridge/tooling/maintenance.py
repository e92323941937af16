"""Jobs for a checkout, run from its root as `python -m bridge.tooling.maintenance JOB`."""

import argparse
import functools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bridge.tooling import building, sdk, solution


def setup() -> None:
    building.build_binding(sdk.ensure())
    solution.write(Path())


def analyze() -> None:
    """Builds the binding and every C# program, with analyzers, and with warnings as errors."""
    found = sdk.ensure()
    building.build_binding(found, strict=True)
    building.build_web_library(found, strict=True)
    build = functools.partial(building.build_program, found, strict=True)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(build, solution.programs(Path()).values()))
    sdk.say("the C# builds without warnings")


def pack() -> None:
    core = building.pack(sdk.ensure(), Path("dist"), Path())
    sdk.say(f"wrote {core}, and the package for ASP.NET Core beside it")


def docs() -> None:
    from bridge.generator import doc_tables

    for path, text in doc_tables.generated(Path("docs")).items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    jobs = {"setup": setup, "analyze": analyze, "pack": pack, "docs": docs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    try:
        jobs[parser.parse_args().job]()
    except (sdk.ToolError, OSError) as error:
        sys.exit(str(error))
