"""The cases in tests/dotnet/serving, on files that Keras, TensorFlow and ONNX wrote."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from bridge.tooling import sdk, shipping
from tests.bridge_tests import dotnet, onnx_files, served_files
from tests.file_tests.keras2_files import keras2_files as keras2_files
from tests.file_tests.support import unpack

WHEEL = Path(tf.__file__).parent
SOURCES = dotnet.ROOT / "bridge/dotnet/KerasCompat/Serving"
NO_ENVIRONMENT = dict.fromkeys(["KERAS_COMPAT_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "PATH"])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    served_files.write(folder)
    onnx_files.write(folder / "onnx")
    unpack("graphs-of-tensorflow-1", folder / "tensorflow1")
    return folder


@pytest.fixture(scope="module")
def process(tmp_path_factory, files, keras2_files):
    folder = tmp_path_factory.mktemp("serving")
    shared = dotnet.SharedProcess("serving", folder, FILES=files, KERAS2_FILES=keras2_files)
    shared.folder = folder
    yield shared
    shared.close()


@pytest.mark.parametrize("case", dotnet.cases("serving", "Case"))
def test_case(process, case):
    process.check(case)


@pytest.mark.parametrize("case", dotnet.cases("serving", "Isolated"))
def test_isolated(case, files, tmp_path):
    if os.name == "nt" and "FullTemporaryFolder" in case:
        pytest.skip("Windows has no limit on a file's size")
    dotnet.run_isolated("serving", case, tmp_path, FILES=files)


def test_onnx_runtime_agrees_with_an_export_from_csharp(process):
    process.check("LoadingCases.WriteOnnx")
    session = onnxruntime.InferenceSession(process.folder / "model.onnx")
    with np.load(process.folder / "model.npz") as arrays:
        for rows in (1, 3, 64):
            (scores,) = session.run(["score"], {"row": arrays["x"][:rows]})
            np.testing.assert_allclose(scores, arrays["y"][:rows], rtol=0, atol=1e-5)


def environment_without_python(folder):
    packages = folder / "lib/python3.11/site-packages"
    packages.mkdir(parents=True)
    (packages / "tensorflow").symlink_to(WHEEL)
    return folder


@pytest.mark.unix
@pytest.mark.parametrize("way", ["variable", "virtual environment", "local environment"])
def test_serves_where_no_python_can_start(files, tmp_path, way):
    # TensorFlow turns oneDNN on by the make of the processor, so both are tried.
    variables = {**NO_ENVIRONMENT, "FILES": files, "TF_ENABLE_ONEDNN_OPTS": int(way == "variable")}
    if way == "variable":
        variables["KERAS_COMPAT_TENSORFLOW"] = WHEEL
    elif way == "virtual environment":
        variables["VIRTUAL_ENV"] = environment_without_python(tmp_path / "environment")
    else:
        environment_without_python(tmp_path / ".venv")
    dotnet.run_isolated("serving", "ProcessCases.ServeWithoutPython", tmp_path, **variables)


@pytest.mark.unix
def test_an_environment_with_another_tensorflow_is_refused(files, tmp_path):
    environment = environment_without_python(tmp_path / "old")
    (environment / "lib/python3.11/site-packages/tensorflow-2.15.0.dist-info").mkdir()
    command = [*dotnet.suite_command("serving"), "ProcessCases.ReportRefusal"]
    result = dotnet.run(command, tmp_path, FILES=files, KERAS_COMPAT_PYTHON=environment)
    assert "beside the application" in result.stdout
    assert f"{environment} (KERAS_COMPAT_PYTHON): it has TensorFlow 2.15.0" in result.stdout


@pytest.mark.unix
def test_the_library_is_found_beside_the_application(files, tmp_path):
    runtime, program = dotnet.suite_command("serving")
    shutil.copytree(program.parent, tmp_path / "app")
    for library in WHEEL.glob("libtensorflow_*"):
        (tmp_path / "app" / library.name).symlink_to(library)
    command = [runtime, tmp_path / "app" / program.name, "ProcessCases.ServeWithoutPython"]
    result = dotnet.run(command, tmp_path, FILES=files, KERAS_COMPAT_PYTHON=tmp_path / "none")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("place", [".", "runtimes/{}/native"])
def test_an_application_serves_onnx_with_no_python_and_no_tensorflow(files, tmp_path, place):
    runtime, program = dotnet.suite_command("serving")
    app = shutil.copytree(program.parent, tmp_path / "app")
    command = [runtime, app / program.name, "ProcessCases.ServeOnnxAlone"]
    variables = {**NO_ENVIRONMENT, "FILES": files, "KERAS_COMPAT_CACHE": tmp_path / "cache"}
    assert "keras-compat add-runtime" in dotnet.run(command, tmp_path, **variables).stderr

    info = sdk.ensure().run("--info", folder=tmp_path).stdout
    native = app / place.format(re.search(r"RID: +(\S+)", info)[1])
    native.mkdir(parents=True, exist_ok=True)
    shipping.add_runtime(native)
    result = dotnet.run(command, tmp_path, **variables)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


@pytest.mark.unix
def test_a_forbidden_file_is_not_called_missing_or_damaged(files, tmp_path):
    command = [*dotnet.suite_command("serving"), "FolderCases.ReportsWhatIsForbidden"]
    if os.geteuid() == 0:  # root reads everything, unless it gives that right up
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    result = dotnet.run(command, tmp_path, FILES=files)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.unix
def test_the_private_flag_is_where_it_was():
    source = (SOURCES / "TensorFlow/TensorFlowLibrary.cs").read_text("utf-8")
    (symbol,) = re.findall(r'SharesThreadsSymbol = "(\w+)"', source)
    (library,) = WHEEL.glob("libtensorflow_cc.*")
    assert ctypes.c_bool.in_dll(ctypes.CDLL(library), symbol).value
