"""Makes an environment for keras-compat: `python -m bridge.provision FOLDER PIP-ARGUMENT...`.

C# embeds this file and probe.py, and runs them on a bare Python, so they use only its library.
"""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

from bridge import probe

COMPLETE_MARKER = "complete"  # a folder counts as installed only once it holds this file


def provision(folder: Path, pip_arguments: "list[str]") -> None:
    probe.check_python()
    probe.check_platform()
    probe.find_library()
    shutil.rmtree(folder, ignore_errors=True)
    print("keras-compat: installing TensorFlow and Keras into", folder, flush=True)
    builder = venv.EnvBuilder(with_pip=True, symlinks=sys.platform != "win32")
    try:
        builder.create(folder)
    except (OSError, subprocess.CalledProcessError, SystemExit):
        raise probe.UnusableError(
            "it cannot make a virtual environment. On Debian or Ubuntu, install python3-venv."
        ) from None
    pip = [builder.ensure_directories(folder).env_exe, "-m", "pip", "--disable-pip-version-check"]
    install = [*pip, "install", "--quiet", *pip_arguments]
    result = subprocess.run(install, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        shutil.rmtree(folder, ignore_errors=True)
        raise probe.UnusableError("pip failed: " + " ".join(result.stderr.splitlines()[-3:]))
    (folder / COMPLETE_MARKER).touch()


if __name__ == "__main__":
    try:
        provision(Path(sys.argv[1]), sys.argv[2:])
    except probe.UnusableError as problem:
        sys.exit(str(problem))
