"""Jobs for a checkout, run from its root: `python -m bridge.maintenance analyze|pack|docs`."""

import argparse
import sys
from pathlib import Path

from bridge import building, sdk


def analyze() -> None:
    """Builds the binding and every C# program, with analyzers, and with warnings as errors."""
    found = sdk.ensure()
    building.build_binding(found, strict=True)
    singles = sorted([*Path().glob("examples/*.cs"), *Path().glob("benchmarks/**/*.cs")])
    harness = sorted(Path("tests/dotnet").glob("*.cs"))
    suites = [sorted(folder.glob("*.cs")) for folder in Path("tests/dotnet").glob("*/")]
    for sources in [*([path] for path in singles), *(harness + suite for suite in suites)]:
        building.build_program(found, sources, strict=True)
    sdk.say("the C# builds without warnings")


def pack() -> None:
    sdk.say(f"wrote {building.pack(sdk.ensure(), Path('dist'), Path('README.md'))}")


def docs() -> None:
    from bridge.generator import pages

    for path, text in pages.generated(Path("docs")).items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    jobs = {"analyze": analyze, "pack": pack, "docs": docs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    try:
        jobs[parser.parse_args().job]()
    except sdk.ToolError as error:
        sys.exit(str(error))
