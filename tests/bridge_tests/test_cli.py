import sys

import pytest

from bridge.tooling import sdk
from tests.bridge_tests import dotnet

ECHO = """Console.WriteLine(string.Join("|", args.Append("é")));
return 7;
"""


@pytest.fixture
def command(tmp_path):
    def run(*arguments, **variables):
        return dotnet.run([sys.executable, "-m", "bridge", *arguments], tmp_path, **variables)

    return run


def test_run_passes_on_arguments_output_and_exit_code_and_caches_the_build(command, tmp_path):
    name = "it's 100%; $(odd) é.cs"
    (tmp_path / name).write_text(ECHO, "utf-8")
    arguments = ["--help", "two words", "--", "$HOME"]
    first = command("run", name, *arguments)
    assert (first.returncode, first.stdout) == (7, "--help|two words|--|$HOME|é\n")

    built = dotnet.command_for(tmp_path / name)[1]
    before = built.stat().st_mtime_ns
    (tmp_path / name).write_text(ECHO, "utf-16")  # the same program, saved another way
    assert command("run", name).stdout == "é\n"
    assert dotnet.command_for.__wrapped__(tmp_path / name)[1].stat().st_mtime_ns == before

    (tmp_path / name).write_text(ECHO.replace("7", "8"), "utf-8")
    assert command("run", name).returncode == 8


def test_run_names_the_users_file_and_line(command, tmp_path):
    (tmp_path / "bad.cs").write_text("using KerasCompat;\nLayers.Dense(units: true);\n")
    result = command("run", "bad.cs")
    assert result.returncode == 1
    assert "bad.cs(2," in result.stderr
    assert "Traceback" not in result.stderr

    (tmp_path / "latin.cs").write_bytes(b"\n// \xe9\n")
    assert "latin.cs, line 2, is not UTF-8" in command("run", "latin.cs").stderr
    assert "There is no file absent.cs" in command("run", "absent.cs").stderr


def test_doctor_reports_what_it_found(command):
    result = command("doctor")
    assert result.returncode == 0, result.stdout
    for found in [sys.executable, "TensorFlow 2.22", f"SDK {sdk.ensure().version}"]:
        assert found in result.stdout


def test_doctor_gives_the_command_that_mends_what_is_missing(command, tmp_path):
    nowhere = {"DOTNET_ROOT": None, "PATH": "", "HOME": tmp_path, "KERAS_COMPAT_CACHE": tmp_path}
    result = command("doctor", **nowhere, KERAS_COMPAT_PYTHON=tmp_path / "python")
    assert result.returncode == 1
    assert "Run: keras-compat setup" in result.stdout
    assert "Correct or unset KERAS_COMPAT_PYTHON" in result.stdout
