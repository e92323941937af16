"""Finding and starting Python from C#, and .NET from Python."""

import os
import sys
import time
import venv
from pathlib import Path

import pytest

from bridge.tooling import building, sdk
from tests.bridge_tests import dotnet
from tests.bridge_tests.pythons import interpreter_in, other_python

PROGRAM = """
using KerasCompat;

try
{
    if (args is [string python])
    {
        KerasRuntime.Start(new() { Python = python });
    }

    using Sequential model = new(Layers.Input(2), Layers.Dense(1, kernelInitializer: "ones"));
    Console.WriteLine(model.Predict(NDArray.From([1f, 2f], 1, 2)));
    Console.WriteLine(PythonEscape.Evaluate<string>("keras.layers.Dense.__init__.__code__.co_filename"));
}
catch (KerasException error)
{
    Console.WriteLine($"caught: {error.Message}");
}
"""


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosting")
    (folder / "Program.cs").write_text(PROGRAM)

    def run(*arguments, **variables):
        command = [*dotnet.command_for(folder / "Program.cs"), *arguments]
        result = dotnet.run(command, folder, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def empty_environment(folder):
    venv.create(folder, symlinks=os.name != "nt")
    return interpreter_in(folder)


def test_the_interpreters_path_is_enough(start):
    output = start(sys.executable, KERAS_COMPAT_PYTHON="ignored", PATH="", VIRTUAL_ENV=None)
    assert output.startswith("[[3.]]")


@pytest.mark.slow
def test_an_unsupported_python_is_refused_with_both_versions(start):
    output = start(KERAS_COMPAT_PYTHON=other_python("3.10"))
    assert "it is Python 3.10." in output
    assert "3.11 to 3.14" in output


def test_a_wrong_path_lists_what_was_tried(start, tmp_path):
    output = start(KERAS_COMPAT_PYTHON=tmp_path / "nothing")
    assert f"{tmp_path / 'nothing'} (KERAS_COMPAT_PYTHON): it cannot be run" in output
    output = start(KERAS_COMPAT_PYTHON=None, VIRTUAL_ENV=tmp_path, CONDA_PREFIX=None, PATH="")
    assert all(tried in output for tried in ["(VIRTUAL_ENV)", "python3 (PATH)", "python (PATH)"])
    assert "not a working Python" in start(KERAS_COMPAT_PYTHON=sdk.ensure().executable)


def test_an_environment_without_keras_gets_the_install_command(start, tmp_path):
    python = empty_environment(tmp_path / "bare é")
    output = start(KERAS_COMPAT_PYTHON=tmp_path / "bare é")
    wanted = '"tensorflow==2.22.*" "keras==3.16.*" "numpy>=2,<2.6"'
    assert f'"{python}" -m pip install {wanted}' in output


@pytest.mark.parametrize(
    ("package", "says"),
    [
        ("keras", "it has keras 9.9.9, not 3.16"),
        ("tensorflow", "it has tensorflow 9.9.9, not 2.22"),
        ("keras_compat", f"it has keras-compat 9.9.9, but the assembly needs {building.version()}"),
    ],
)
def test_another_version_of_a_package_is_refused_with_both(start, tmp_path, package, says):
    record = tmp_path / f"{package}-9.9.9.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 9.9.9\n")
    assert says in start(PYTHONPATH=tmp_path)


def test_a_broken_environment_does_not_kill_the_host(start, tmp_path):
    assert "not a working Python" in start(PYTHONHOME=tmp_path)
    (tmp_path / "h5py.py").write_text("import os; os._exit(132)")  # as a bad native library does
    output = start(PYTHONPATH=tmp_path)
    assert "importing TensorFlow and Keras ends with 132" in output and "-m pip install" in output


def test_python_hosts_the_assembly_and_exits_promptly_during_a_fit():
    script = """
import time, bridge
net = bridge.load_assembly()
import System

x = net.NDArray.Zeros(net.Shape.op_Implicit(System.Array[int]([64, 4])))
print(net.Layers.Dense(3).Apply(net.Tensor.From(x)).Shape.ToString())
features = net.Layers.Input(net.Shape.op_Implicit(4))
model = net.Model(features, net.Layers.Dense(4).Apply(features))
assert all(model.Built for _ in range(500))  # pythonnet keeps the GIL for a property
model.Compile(loss=net.OutputLosses.op_Implicit("mse"))
data = net.Data.op_Implicit(x)
model.FitAsync(data, data, epochs=1_000_000, verbose=0)
while model.GetOptimizer().Iterations < 3:
    time.sleep(0.05)
print(time.time())
"""
    result = dotnet.run([sys.executable, "-c", script], Path.cwd())
    assert result.returncode == 0, result.stderr
    shape, finished = result.stdout.splitlines()
    assert shape == "(64, 3)"
    assert time.time() - float(finished) < 2 * dotnet.EXIT_LIMIT
