"""Reports what was found, what is missing, and the command that mends it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from bridge import probe
from bridge.tooling import building, sdk

Finding = tuple[Literal["ok", "missing"], str]


def report() -> int:
    findings = [*_python(), *_dotnet()]
    for status, text in findings:
        print(f"{status:9}{text}")
    return int(any(status == "missing" for status, _ in findings))


def _python() -> Iterator[Finding]:
    """The interpreter that `run` would give to a program, examined as C# examines it."""
    python = os.environ.get(probe.PYTHON_VARIABLE) or sys.executable
    places = [Path(python, name) for name in probe.INTERPRETERS]
    executable = next((str(place) for place in places if place.is_file()), python)
    script = Path(probe.__file__).read_bytes()
    try:
        child = subprocess.run(
            [executable, "-", building.version()], input=script, capture_output=True, timeout=180
        )
        answer = json.loads(child.stdout.splitlines()[-1])
    except (OSError, subprocess.TimeoutExpired, IndexError, ValueError):
        advice = f"Correct or unset {probe.PYTHON_VARIABLE}."
        answer = {"problem": f"it is not a working Python. {advice}"}
    if "problem" in answer:
        yield "missing", f"Python at {python}: {answer['problem']}"
        return
    versions = answer["versions"]
    yield "ok", f"Python {versions['python']} at {answer['executable']}"
    yield "ok", f"its shared library, {answer['library']}"
    yield "ok", f"TensorFlow {versions['tensorflow']} and Keras {versions['keras']}"


def _dotnet() -> Iterator[Finding]:
    if version := probe.installed("pythonnet"):
        yield "ok", f"pythonnet {version}"
    else:
        yield "missing", f'pythonnet. Run: "{sys.executable}" -m pip install pythonnet'
    found = sdk.find()
    if found is None:
        yield "missing", f"the .NET {sdk.MAJOR} SDK. Run: keras-compat setup"
    elif (answer := found.run("--list-sdks", folder=found.root)).returncode:
        yield "missing", f"a working .NET at {found.root}. Reinstall it: {answer.stdout.strip()}"
    else:
        yield "ok", f".NET SDK {found.version} at {found.root}"
    yield "ok", f"builds are kept in {probe.cache_folder()}"
