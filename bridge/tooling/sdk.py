"""Finds a .NET SDK, or fetches conda-forge's into the user's cache."""

import asyncio
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bridge import probe
from bridge.provision import COMPLETE_MARKER

MAJOR = 10
_EXECUTABLE = "dotnet.exe" if os.name == "nt" else "dotnet"


class ToolError(Exception):
    """A problem whose message is all that the user needs."""


@dataclass(frozen=True)
class Sdk:
    root: Path
    version: str

    @property
    def executable(self) -> Path:
        return self.root / _EXECUTABLE

    def environment(self) -> dict[str, str]:
        variables = {
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
            "DOTNET_NOLOGO": "1",
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
            **os.environ,
            "DOTNET_ROOT": str(self.root),
        }
        if lacks_icu():
            variables.setdefault("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        return variables

    def run(self, *arguments: str, folder: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.executable, *arguments],
            cwd=folder,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )


def cache() -> Path:
    folder = Path(probe.cache_folder())
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def say(message: str) -> None:
    """Progress goes to the error stream, so that a program's output stays its own."""
    print(f"keras-compat: {message}", file=sys.stderr, flush=True)


def lacks_icu() -> bool:
    """Without the system's ICU, .NET on Linux aborts unless it is told to do without."""
    folders = [Path("/usr/lib"), Path("/usr/lib64"), *Path("/usr/lib").glob("*-linux-*")]
    return sys.platform == "linux" and not any(any(f.glob("libicuuc.so*")) for f in folders)


def find() -> Sdk | None:
    on_path = shutil.which("dotnet")
    roots = [
        os.environ.get("DOTNET_ROOT"),
        on_path and Path(on_path).resolve().parent,
        Path.home() / ".dotnet",
        *_roots_in(Path(probe.cache_folder(), f"dotnet-{MAJOR}")),
    ]
    for root in (Path(root) for root in roots if root):
        versions = sorted(sdk.parent.name for sdk in root.glob(f"sdk/{MAJOR}.*/dotnet.dll"))
        if versions and (root / _EXECUTABLE).is_file():
            return Sdk(root, versions[-1])
    return None


def ensure() -> Sdk:
    if sdk := find():
        return sdk
    with FileLock(cache() / "dotnet.lock"):
        if not find():
            say(f"fetching the .NET {MAJOR} SDK from conda-forge into {cache()}")
            specs = [f"dotnet-sdk {MAJOR}.*", f"dotnet-aspnetcore {MAJOR}.*"]
            install_from_conda_forge(specs, cache() / f"dotnet-{MAJOR}")
    if sdk := find():
        return sdk
    raise ToolError(f"conda-forge's package holds no .NET {MAJOR} SDK for this machine.")


def install_from_conda_forge(specs: list[str], prefix: Path, system: str | None = None) -> None:
    """`system` is conda's name for a platform other than this one, such as "win-64"."""
    import rattler

    async def install() -> None:
        platform = rattler.Subdir(system) if system else rattler.Subdir.current()
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            platforms=[platform, rattler.Subdir("noarch")],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, platform=platform, show_progress=sys.stderr.isatty())

    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors have no common base
        raise ToolError(f"Could not fetch {specs[0]} from conda-forge: {error}") from error
    (prefix / COMPLETE_MARKER).touch()


def _roots_in(prefix: Path) -> list[Path]:
    return [prefix / "lib/dotnet", prefix / "dotnet"] if (prefix / COMPLETE_MARKER).exists() else []
