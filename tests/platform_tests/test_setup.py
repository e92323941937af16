"""Set-up on the platforms that we name, as far as it can be checked from any one of them."""

import os
import subprocess

import pytest

from bridge import probe
from tests.bridge_tests.dotnet import ROOT
from tests.bridge_tests.pythons import program

PYTHONS = [f"3.{minor}" for minor in range(probe.OLDEST_PYTHON[1], probe.NEWEST_PYTHON[1] + 1)]
TARGETS = {
    "linux-x86_64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "win-amd64": "x86_64-pc-windows-msvc",
    "macosx-arm64": "aarch64-apple-darwin",
    "win-arm64": "aarch64-pc-windows-msvc",
    "macosx-x86_64": "x86_64-apple-darwin",
}


def resolved(platform, python):
    """pip would judge a requirement's markers by this machine, so uv resolves them."""
    command = [program("uv", "0"), "pip", "compile", "pyproject.toml", "--extra=dev", "--quiet"]
    command += ["--constraint=constraints.txt", "--only-binary=:all:"]
    command += [f"--python-platform={TARGETS[platform]}", f"--python-version={python}"]
    variables = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_PYTHON_DOWNLOADS": "never"}
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("platform", probe.PLATFORMS)
def test_the_pins_resolve_to_wheels_for_every_python(platform):
    results = {python: resolved(platform, python) for python in PYTHONS}
    assert {python: it.stderr for python, it in results.items() if it.returncode} == {}


@pytest.mark.slow
@pytest.mark.parametrize("platform", sorted(TARGETS.keys() - probe.PLATFORMS))
def test_a_platform_without_tensorflow_is_told_what_still_works(platform):
    assert "tensorflow" in resolved(platform, PYTHONS[0]).stderr
    with pytest.raises(probe.UnusableError, match=f"no build for .*{platform}.*serves ONNX"):
        probe.check_platform(platform)


@pytest.mark.slow
def test_the_workflow_passes_actionlint():
    workflows = list((ROOT / ".github/workflows").iterdir())
    result = subprocess.run(
        [program("actionlint", "1"), *workflows], capture_output=True, text=True
    )
    assert workflows and result.returncode == 0, result.stdout + result.stderr
