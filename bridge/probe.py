"""Says whether the interpreter that runs it can host keras-compat.

C# embeds this file and feeds it to a candidate, so it imports nothing of ours, and keeps to
syntax that every Python 3 from 3.5 on can read, so that an old one hears why it is refused.
Its constants reach C# through generator/facts.py.
"""

import sys

# An embedded Python does not look in the working directory, so this must not either.
if __name__ == "__main__":
    sys.path[:] = filter(None, sys.path)

import hashlib
import json
import os
import platform
import subprocess
import sysconfig
from pathlib import Path

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
PLATFORMS = ("linux-x86_64", "linux-aarch64", "win-amd64", "macosx-arm64")  # TensorFlow's
SERIES = {"tensorflow": "2.22", "keras": "3.16"}
NUMPY = "numpy>=2,<2.6"
INTERPRETERS = ("bin/python", "Scripts/python.exe", "python.exe")  # within an environment
PYTHON_VARIABLE = "KERAS_COMPAT_PYTHON"
PACKAGES_VARIABLE = "KERAS_COMPAT_PACKAGES"
CACHE_VARIABLE, CACHE_NAME = "KERAS_COMPAT_CACHE", "keras-compat"
USER_CACHE_VARIABLES, USER_CACHE_IN_HOME = ("XDG_CACHE_HOME", "LOCALAPPDATA"), ".cache"
_TENSORFLOW_BUILDS = ("tensorflow", "tensorflow-cpu", "tensorflow-intel")


class UnusableError(Exception):
    pass


def check_python() -> None:
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        versions = [sys.version_info[:3], OLDEST_PYTHON, NEWEST_PYTHON]
        found, oldest, newest = (".".join(map(str, version)) for version in versions)
        raise UnusableError("it is Python " + found + "; " + oldest + " to " + newest + " work.")


def this_platform() -> str:
    """On macOS one build of Python may serve both kinds of processor."""
    return "macosx-" + platform.machine() if sys.platform == "darwin" else sysconfig.get_platform()


def check_platform(name: "str | None" = None) -> None:
    name = name or this_platform()
    if name not in PLATFORMS:
        raise UnusableError(
            "TensorFlow has no build for its platform, " + name + ". Train on Linux, on Windows "
            "for x64 or on macOS for Arm. A Predictor still serves ONNX files here."
        )


def installed(*names: str) -> "str | None":
    from importlib import metadata

    for name in names:
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return None


def install_command() -> str:
    wanted = [name + "==" + series + ".*" for name, series in SERIES.items()] + [NUMPY]
    return '"' + sys.executable + '" -m pip install "' + '" "'.join(wanted) + '"'


def check_packages() -> "dict[str, str]":
    found = {"tensorflow": installed(*_TENSORFLOW_BUILDS) or "", "keras": installed("keras") or ""}
    problems = [
        "it has " + (name + " " + found[name] + ", not " + series if found[name] else "no " + name)
        for name, series in SERIES.items()
        if not found[name].startswith(series + ".")
    ]
    if problems:
        raise UnusableError(" and ".join(problems) + ". Run: " + install_command())
    return found


def find_library() -> str:
    version = ".".join(map(str, sys.version_info[:2]))
    names = [sysconfig.get_config_var(name) or "" for name in ("INSTSONAME", "LDLIBRARY")]
    names += ["libpython" + version + suffix for suffix in (".so.1.0", ".so", ".dylib")]
    names += ["python" + version.replace(".", "") + ".dll"]
    base = Path(sys.base_prefix)
    libdir = Path(sysconfig.get_config_var("LIBDIR") or base)
    folders = [libdir, libdir / (sysconfig.get_config_var("MULTIARCH") or ""), base / "lib", base]
    for name in names:
        for folder in folders:
            if not name.endswith(".a") and (folder / name).is_file():
                return str(folder / name)
    raise UnusableError(
        "it has no shared library, which .NET needs. Install one (on Debian or Ubuntu: "
        "apt install libpython" + version + "), or build Python with --enable-shared."
    )


def cache_folder() -> str:
    base = next(filter(None, map(os.environ.get, USER_CACHE_VARIABLES)), None)
    default = Path(base or Path.home() / USER_CACHE_IN_HOME, CACHE_NAME)
    return str(Path(os.environ.get(CACHE_VARIABLE) or default).absolute())


def check_import() -> None:
    """Import TensorFlow in a child, where a crash is harmless. Once, until the packages change."""
    folders = [Path(folder) for folder in sys.path if folder.endswith("-packages")]
    changed = [folder.stat().st_mtime for folder in folders if folder.is_dir()]
    state = repr((sys.executable, changed, os.environ.get("PYTHONPATH")))
    stamp = Path(cache_folder(), "imports", hashlib.sha256(state.encode()).hexdigest()[:24])
    if stamp.exists():
        return
    child = subprocess.run(
        [sys.executable, "-P", "-c", "import tensorflow, keras"],
        capture_output=True,
        env=dict(os.environ, KERAS_BACKEND="tensorflow"),
    )
    if child.returncode:
        reason = child.stderr.decode(errors="replace").strip().split("\n")[-1]
        ending = str(child.returncode) + ": " + reason + ". Try: " + install_command()
        raise UnusableError("importing TensorFlow and Keras ends with " + ending)
    try:
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    except OSError:
        return  # without a cache, each start checks again


def report(assembly_version: str) -> "dict[str, object]":
    try:
        check_python()
        check_platform()
        versions = dict(check_packages(), python=sys.version.split()[0])
        library = find_library()
        package = installed("keras-compat")
        if package not in (None, assembly_version):
            found = "it has keras-compat " + str(package)
            raise UnusableError(found + ", but the assembly needs " + assembly_version + ".")
        check_import()
    except UnusableError as problem:
        return {"problem": str(problem)}
    return {
        "executable": sys.executable,
        "library": library,
        "versions": versions,
        "cache": cache_folder(),
        "has_package": package is not None,
    }


if __name__ == "__main__":
    print(json.dumps(dict([("keras_compat_probe", 1), *report(sys.argv[1]).items()])))
