"""Windows's builds of .NET, Python and the wheels, run under Wine. They are kept in the cache."""

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bridge.generator import facts
from bridge.tooling import sdk
from tests.bridge_tests.dotnet import ROOT

PYTHON = "3.11"  # later ones call functions that Wine 8 lacks
# NumPy needs Microsoft's C runtime, of which Wine's own has only a part.
NATIVE = ("ucrtbase", "vcruntime140", "vcruntime140_1", "msvcp140", "msvcp140_1", "vcomp140")


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@dataclass
class Windows:
    folder: Path

    @property
    def python(self):
        return self.folder / "python/python.exe"

    @property
    def packages(self):
        return self.folder / "python/Lib/site-packages"

    @property
    def dotnet(self):
        return self.folder / "runtime/dotnet/dotnet.exe"

    def run(self, *command, folder=None, **variables):
        """None of this machine's own variables passes. Wine wants pipes for its output."""
        return subprocess.run(
            [shutil.which("wine"), *command],
            cwd=folder,
            env={
                "PATH": os.defpath,
                "HOME": str(self.folder),
                "LANG": "C.UTF-8",
                "WINEPREFIX": str(self.folder / "prefix"),
                "WINEDEBUG": "-all",
                "WINEDLLOVERRIDES": f"mshtml,winedbg.exe=;{','.join(NATIVE)}=n,b",
                "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
                **variables,
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=900,
            check=False,
        )


def installed():
    pins, requirements = ROOT / "constraints.txt", facts.runtime_requirements()
    stamp = hashlib.sha256(pins.read_bytes() + repr(requirements).encode()).hexdigest()
    windows = Windows(sdk.cache() / "test-windows")
    with FileLock(f"{windows.folder}.lock"):
        if not (windows.folder / stamp).exists():
            shutil.rmtree(windows.folder, ignore_errors=True)
            for name, spec in (
                ("python", f"python {PYTHON}.*"),
                ("runtime", "dotnet-runtime 10.*"),
            ):
                sdk.install_from_conda_forge([spec], windows.folder / name, "win-64")
            for name in NATIVE:
                shutil.copy(windows.python.with_name(f"{name}.dll"), windows.dotnet.parent)
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
            install += ["--platform=win_amd64", f"--python-version={PYTHON}", "--only-binary=:all:"]
            install += ["--constraint", pins, "--target", windows.packages, *requirements]
            subprocess.run(install, check=True)
            no_dialogs = {"WINEDLLOVERRIDES": "mscoree,mshtml="}
            windows.run("wineboot", "--init", **no_dialogs).check_returncode()
            windows.run("winecfg", "-v", "win10", **no_dialogs).check_returncode()
            # The first import is slower here than C# waits for. The probe remembers its success.
            windows.run(windows.python, "-P", ROOT / "bridge/probe.py", "any").check_returncode()
            (windows.folder / stamp).touch()
    return windows
