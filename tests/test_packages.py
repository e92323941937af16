"""The .nupkg, the wheel and the solution, used as the docs say."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata

import pytest

from bridge import probe
from bridge.tooling import building, sdk, solution
from tests.bridge_tests import dotnet
from tests.bridge_tests.pythons import interpreter_in, other_python
from tests.platform_tests.projects import UNSET, isolated_in, succeed
from tests.test_docs import blocks

ROOT = dotnet.ROOT
PROGRAM = """
using KerasCompat;

if (args.Contains("provision"))
{
    KerasRuntime.Provision();
}

NDArray x = NDArray.From([-2f, -1f, 1f, 2f], 4, 1);
if (args.Contains("serve"))
{
    using Predictor served = Predictor.Load("served");
    Console.WriteLine($"{served.Predict(x)[3].Item<float>():F1} {KerasRuntime.IsStarted}");
    return;
}

using Sequential model = new(Layers.Input(1), Layers.Dense(1));
model.Compile("sgd", "mse");
model.Fit(x, x, epochs: 300, verbose: 0);
model.Export("served");
string package = PythonEscape.Evaluate<string>("__import__('bridge').__file__");
Console.WriteLine($"{model.Predict(x)[3].Item<float>():F1} {package}");
Console.WriteLine(PythonEscape.Evaluate<string>("__import__('sys').version"));
"""
pytestmark = pytest.mark.slow


def copy_of_checkout(parent):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "output")
    return shutil.copytree(ROOT, parent / "source", ignore=ignored)


def test_the_solution_builds_in_place_and_writes_only_to_its_hidden_folder(tmp_path):
    def visible():
        paths = (path for path in source.rglob("*") if ".build" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}

    source, tool = copy_of_checkout(tmp_path), sdk.ensure().executable
    before = visible()
    solution.write(source)
    succeed([tool, "restore", "--disable-build-servers"], source / "bridge/dotnet")
    # The other projects are made alike, and `dev.py lint` compiles their sources.
    project = source / "bridge/dotnet/.build/projects/Tests.Api"
    succeed([tool, "build", "--disable-build-servers", "-p:RunAnalyzers=false"], project)
    case = "SafetyCases.ExitsFromInsideACallback"
    assert "@@ passed" in succeed(
        [tool, "run", "--no-build", case], project, KERAS_COMPAT_PYTHON=sys.executable
    )
    assert visible() == before, "run `python3 dev.py setup`, and commit the solution"


@pytest.mark.parametrize("name", ["KerasCompat", "KerasCompat.AspNetCore"])
def test_each_nupkg_has_its_xml_docs_and_a_readme(feed, name):
    with zipfile.ZipFile(feed / f"{name}.{building.version()}.nupkg") as package:
        assert {f"lib/net10.0/{name}.xml", "README.md"} <= set(package.namelist())
        needs_the_web = b"Microsoft.AspNetCore.App" in package.read(f"{name}.nuspec")
    assert needs_the_web == (name != "KerasCompat")


def test_a_new_project_provisions_trains_publishes_and_serves(feed, tmp_path):
    newest = "{}.{}".format(*probe.NEWEST_PYTHON)
    project, published, tool = tmp_path / "app", tmp_path / "publié ici", sdk.ensure().executable
    project.mkdir()
    machine = {
        **isolated_in(tmp_path),
        "PATH": other_python(newest).parent,
        "KERAS_COMPAT_CACHE": tmp_path / "caché ici",
        "PIP_NO_COMPILE": 0,  # which is how pip spells "do not compile"
    }
    building_machine = {**machine, "PATH": f"{machine['PATH']}{os.pathsep}{os.defpath}"}
    succeed([tool, "new", "console", "--no-restore"], project, **building_machine)
    succeed([tool, "add", "package", "KerasCompat", "--source", feed], project, **building_machine)
    (project / "Program.cs").write_text(PROGRAM)
    succeed([tool, "publish", "--no-restore", "-o", published], project, **building_machine)
    program = [tool, published / "app.dll"]

    unconfigured = dotnet.run(program, published, **UNSET, **machine)
    assert "Call KerasRuntime.Provision()" in unconfigured.stderr
    without_python = dotnet.run(
        [*program, "provision"], published, **UNSET, **machine | {"PATH": ""}
    )
    assert "Install Python 3.11 to 3.14" in without_python.stderr

    trained, version = succeed([*program, "provision"], published, **machine).splitlines()[:2]
    assert trained.startswith(f"2.0 {machine['KERAS_COMPAT_CACHE']}") and version.startswith(newest)
    folders = machine["KERAS_COMPAT_CACHE"].glob("environment-*/**/site-packages")
    installed = {f"{it.name}=={it.version}" for it in metadata.distributions(path=list(folders))}
    pins = {
        line.split(";")[0] for line in (ROOT / "constraints.txt").read_text("utf-8").split("\n")
    }
    assert {pin.split("==")[0] for pin in installed - pins} <= {"pip", "setuptools", "wheel"}
    assert installed & pins

    (script,) = blocks(ROOT / "docs/setup.md", "fsharp")
    (tmp_path / "train.fsx").write_text(script.replace("PATH/TO/dist", str(feed)), "utf-8")
    assert (
        float(succeed([tool, "fsi", "train.fsx"], tmp_path, **building_machine).split()[-1]) < 0.01
    )

    for library in machine["KERAS_COMPAT_CACHE"].glob("**/tensorflow/libtensorflow_*.so.2"):
        library.rename(published / library.name)
    shutil.rmtree(machine["KERAS_COMPAT_CACHE"])
    assert succeed([*program, "serve"], published, **machine | {"PATH": ""}) == "2.0 False\n"
    shutil.rmtree(published)  # a gigabyte, which pytest would keep


def test_the_wheel_runs_csharp_and_its_python_needs_no_dotnet(tmp_path):
    """Only the dependencies come from the tests' own environment."""
    source, environment = copy_of_checkout(tmp_path), tmp_path / "env"
    solution.write(source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "."], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("*.whl"))) as wheel:
        assert [name for name in wheel.namelist() if ".build" in name.split("/")] == []
    venv.create(environment, symlinks=os.name != "nt")
    python = interpreter_in(environment)
    subprocess.run(
        [*pip, "--python", python, "install", "--no-deps", *source.glob("*.whl")], check=True
    )
    shutil.rmtree(source)
    packages = next(environment.rglob("site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    (tmp_path / "Program.cs").write_text(PROGRAM)
    output = succeed([python.with_name("keras-compat"), "run", "Program.cs"], tmp_path)
    assert output.startswith(f"2.0 {packages}")
    script = (
        "import sys, keras_compat as kc; print(kc.load_model('served')([[2.0]]).numpy().round(1),"
        "kc.__file__, {'clr', 'pythonnet', 'bridge'} & set(sys.modules))"
    )
    no_dotnet = {"PATH": "", "DOTNET_ROOT": None, "KERAS_COMPAT_CACHE": tmp_path / "empty"}
    output = succeed([python, "-c", script], tmp_path, **no_dotnet)
    assert output.startswith(f"[[2.]] {packages}") and output.endswith("set()\n")
