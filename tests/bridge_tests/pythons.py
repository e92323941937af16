"""Other versions of Python, from conda-forge."""

import os

from filelock import FileLock

from bridge import sdk


def other_python(version):
    """It has no packages, and is kept in the cache."""
    folder = sdk.cache() / "test-pythons" / version
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            sdk.install_from_conda_forge([f"python {version}.*"], folder)
    return folder / ("python.exe" if os.name == "nt" else "bin/python")


def interpreter_in(environment):
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
