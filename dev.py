"""Sets up what it lacks, then does one job. It needs only Python's standard library."""

import argparse
import contextlib
import hashlib
import os
import runpy
import shutil
import subprocess
import sys
import venv
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Each is written last, so that a run that was interrupted is simply done again.
CREATED, INSTALLED = VENV / "created.stamp", VENV / "installed.stamp"

# What the benchmarks race against. Their needs differ from ours, so they live apart.
PEERS, PEERS_VARIABLE = VENV / "peers", "KERAS_COMPAT_PEER_PYTHON"
PEER_PACKAGES = ("torch==2.13.0", "sentence-transformers", "onnxruntime", "fastapi", "uvicorn")
RACES = {"models", "training", "starting", "texts", "hosting"}

JOBS = {
    "setup": "make .venv, fetch the .NET SDK if there is none, build, and complete the solution",
    "demo": "train the example network from C#; takes --data FOLDER and --output FOLDER",
    "test": "run the tests; --all adds the slow ones, and other arguments go to pytest",
    "lint": "run ruff, mypy, and the C# build with analyzers",
    "bench": "run the benchmarks, or those named",
    "pack": "write the wheel and the two .nupkg files to dist/",
}


def say(message: str) -> None:
    print(f"dev.py: {message}", file=sys.stderr, flush=True)


def python(*arguments: "str | Path", folder: Path = ROOT) -> None:
    if code := subprocess.call([PYTHON, *arguments], cwd=folder):
        sys.exit(code if code > 0 else 128 - code)


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Except on Windows, keeps two runs from installing at once. A killed run frees the lock."""
    with Path(__file__).open("rb") as handle:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def stamped(stamp: Path, text: str) -> bool:
    return stamp.is_file() and stamp.read_text("utf-8") == text


def install() -> None:
    if not (PYTHON.exists() and stamped(CREATED, str(ROOT))):
        say(f"making {VENV}")
        INSTALLED.unlink(missing_ok=True)
        discard_half_installed()
        try:
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt", clear=not PYTHON.exists())
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Could not make {VENV}: {error}\nOn Debian or Ubuntu, install python3-venv.")
        CREATED.write_text(str(ROOT), "utf-8")
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(wanted).hexdigest()
    if not stamped(INSTALLED, digest):
        say("installing TensorFlow, Keras and the rest, which takes a few minutes the first time")
        discard_half_installed()
        python("-m", "pip", "install", "--constraint", "constraints.txt", "--editable", ".[dev]")
        INSTALLED.write_text(digest, "utf-8")


def install_peers() -> Path:
    interpreter = PEERS / PYTHON.relative_to(VENV)
    venv.create(PEERS, symlinks=os.name != "nt")
    python("-m", "pip", "--python", interpreter, "install", "--quiet", *PEER_PACKAGES)
    return interpreter


def discard_half_installed() -> None:
    """pip takes a package for installed once its metadata is there, but writes INSTALLER last."""
    for metadata in [
        *VENV.glob("lib/*/site-packages/*.dist-info"),
        *VENV.glob("Lib/*/*.dist-info"),
    ]:
        if not (metadata / "INSTALLER").exists():
            shutil.rmtree(metadata)


def main() -> None:
    probe = runpy.run_path(str(ROOT / "bridge/probe.py"))  # its package needs what is not there yet
    try:
        probe["check_python"]()
        probe["check_platform"]()
    except probe["UnusableError"] as problem:
        sys.exit(f"keras-compat cannot use {sys.executable}: {problem}")
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    for name, description in JOBS.items():
        jobs.add_parser(name, help=description, description=description)
    asks_for_help = sys.argv[2:] in (["-h"], ["--help"])
    job, arguments = parser.parse_args(sys.argv[1 : 3 if asks_for_help else 2]).job, sys.argv[2:]

    with alone():
        install()
    python("-m", "bridge.tooling.maintenance", "setup")
    if job == "demo":
        python("-m", "bridge", "run", ROOT / "examples/digits.cs", *arguments, folder=Path.cwd())
    elif job == "test":
        chosen = [] if "--all" in arguments else ["-m", "not slow"]
        others = [argument for argument in arguments if argument != "--all"]
        # The tests start Python some hundred times, perhaps with PYTHONDONTWRITEBYTECODE set.
        python("-m", "compileall", "-q", "gradients", "keras_compat", "bridge")
        python("-m", "pytest", "--numprocesses=2", "--dist=loadfile", *chosen, *others)
    elif job == "lint":
        python("-m", "ruff", "check", ".")
        python("-m", "ruff", "format", "--check", ".")
        python("-m", "mypy")
        python("-m", "bridge.tooling.maintenance", "analyze")
    elif job == "bench":
        if RACES.intersection(arguments or RACES) and PEERS_VARIABLE not in os.environ:
            os.environ[PEERS_VARIABLE] = str(install_peers())
        python("-m", "benchmarks", *arguments)
    elif job == "pack":
        shutil.rmtree(ROOT / "build", ignore_errors=True)  # setuptools would pack what is stale
        python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".")
        python("-m", "bridge.tooling.maintenance", "pack")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
