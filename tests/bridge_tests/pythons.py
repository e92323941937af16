"""Other versions of Python, and other programs, from conda-forge."""

import os
import shutil

from filelock import FileLock

from bridge.tooling import sdk


def from_conda_forge(name, version):
    """The package's folder, which is kept in the cache."""
    folder = sdk.cache() / "test-programs" / f"{name}-{version}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            sdk.install_from_conda_forge([f"{name} {version}.*"], folder)
    return folder


def program(name, version):
    folders = from_conda_forge(name, version).glob("**/bin")
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def other_python(version):
    """It has no packages."""
    folder = from_conda_forge("python", version)
    return folder / ("python.exe" if os.name == "nt" else "bin/python")


def interpreter_in(environment):
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
