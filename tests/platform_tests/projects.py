"""A user's own .NET project, outside the checkout, on the packed .nupkg files."""

from bridge.tooling import sdk
from tests.bridge_tests import dotnet

UNSET = dict.fromkeys(
    ["KERAS_COMPAT_PYTHON", "KERAS_COMPAT_PACKAGES", "PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX"]
)


def succeed(command, folder, **variables):
    result = dotnet.run(command, folder, time_limit=900, **{**UNSET, **variables})
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def isolated_in(home):
    """The variables with which the SDK keeps to `home`, and asks no registry."""
    (home / "nuget.config").write_text(
        "<configuration><packageSources><clear/></packageSources></configuration>"
    )
    return {
        "NUGET_PACKAGES": home / "nuget",
        "DOTNET_CLI_HOME": home,
        "MSBUILDDISABLENODEREUSE": 1,
        "UseSharedCompilation": "false",
    }


def publish(source, feed, project, output, *options):
    """Returns the program's assembly."""
    project.mkdir()
    tool, variables = sdk.ensure().executable, isolated_in(project.parent)
    succeed([tool, "new", "console", "--no-restore"], project, **variables)
    succeed([tool, "add", "package", "KerasCompat", "--source", feed], project, **variables)
    (project / "Program.cs").write_text(source, "utf-8")
    succeed([tool, "publish", "--no-restore", "-o", output, *options], project, **variables)
    return output / f"{project.name}.dll"
