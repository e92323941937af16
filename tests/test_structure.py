"""Imports run one way, and private names of other packages are reached through one module."""

import ast
import graphlib
import importlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import bridge
from bridge import probe
from bridge.generator import facts

ROOT = Path(__file__).parents[1]
GATEWAYS = {"gradients": "_tf", "keras_compat": "_keras", "bridge": "_private"}
FORBIDDEN = {
    "gradients": {"keras", "keras_compat", "bridge"},
    "keras_compat": {"bridge", "pythonnet", "clr"},
    "bridge": set(),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", GATEWAYS)
def test_imports_run_one_way_and_private_ones_through_the_gateway(package):
    for path in (ROOT / package).rglob("*.py"):
        for name in imports(path):
            assert name.split(".")[0] not in FORBIDDEN[package], f"{path} imports {name}"
            is_private = re.match(r"keras\.src|tensorflow\.(python|core)", name)
            assert not is_private or path.stem == GATEWAYS[package], f"{path} imports {name}"


@pytest.mark.parametrize("package", GATEWAYS)
def test_no_two_parts_of_a_package_import_each_other(package):
    """A part is a module or a folder at the top of the package."""
    uses = {}
    for path in (ROOT / package).rglob("*.py"):
        part = Path(path.relative_to(ROOT / package).parts[0]).stem
        names = {name.split(".")[1] for name in imports(path) if name.startswith(f"{package}.")}
        uses.setdefault(part, set()).update(names - {part})
    assert any(uses.values())
    graphlib.TopologicalSorter(uses).prepare()  # raises CycleError, which names the parts


@pytest.mark.parametrize("package", GATEWAYS)
def test_each_name_that_a_gateway_takes_from_a_module_is_still_there(package):
    """Private attributes of instances are covered by the tests of what they serve."""
    gateway = importlib.import_module(f"{package}.{GATEWAYS[package]}")
    uses = [
        (vars(gateway)[node.value.id], node.attr)
        for node in ast.walk(ast.parse(Path(gateway.__file__).read_text("utf-8")))
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        if node.value.id in vars(gateway) and isinstance(node.ctx, ast.Load)
    ]
    assert uses
    assert [(owner, name) for owner, name in uses if not hasattr(owner, name)] == []


def test_the_command_line_and_ndarray_start_without_tensorflow():
    script = "import sys, bridge.cli; assert bridge.NDArray([1]).equals(1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"tensorflow", "keras", "clr"} & set(loaded)


def test_the_probe_and_provisioning_keep_to_what_pyproject_declares():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == ">={}.{}".format(*probe.OLDEST_PYTHON)
    for name, series in probe.SERIES.items():
        major, minor = series.split(".")
        assert f"{name}>={series},<{major}.{int(minor) + 1}" in project["dependencies"]
    assert probe.NUMPY in project["dependencies"]
    declared = set(map(Requirement, project["dependencies"]))
    provisioned = set(map(Requirement, facts.runtime_requirements()))
    assert provisioned <= declared
    assert {left.name for left in declared - provisioned} == {"pythonnet", "filelock", "py-rattler"}


def test_the_bridge_shows_only_its_public_names():
    assert dir(bridge) == sorted(bridge.__all__)
