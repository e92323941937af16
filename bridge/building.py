"""Builds the binding and users' programs, each once for the same sources."""

import hashlib
import importlib.util
import io
import json
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from bridge import sdk as sdks
from bridge.generator import emit
from bridge.sdk import Sdk, ToolError

Files = Mapping[str, bytes]

_PACKAGE = Path(__file__).parent
_UNUSED_FOR_SECONDS = 14 * 24 * 3600
_PROGRAM_PROJECT = """<Project Sdk="{sdk}">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <Nullable>enable</Nullable>
    <UseAppHost>false</UseAppHost>
    <AnalysisLevel>10-recommended</AnalysisLevel>
    <!-- These two concern libraries and hot paths, not short programs. -->
    <NoWarn>CA1050;CA1861</NoWarn>
    <TieredPGO>false</TieredPGO>
  </PropertyGroup>
  <ItemGroup>
    <Reference Include="references/*.dll" />
  </ItemGroup>
</Project>
"""


def version() -> str:
    return metadata.version("keras-compat")


def build_binding(sdk: Sdk, strict: bool = False) -> Path:
    """The folder that holds KerasCompat.dll. `strict` runs the analyzers too."""
    files = _binding_sources()

    def build(output: Path) -> None:
        sdks.say("building the C# binding")
        _msbuild(sdk, "build", {**files, **_generated()}, output, strict)

    return _cached("binding", {**files, **emit.inputs()}, f"{sdk.version} {strict}", build)


def build_program(sdk: Sdk, sources: Sequence[Path], strict: bool = False) -> Path:
    """The program's assembly. `strict` makes warnings, the analyzers' too, into errors."""
    binding = build_binding(sdk)
    files = {f"Source{number}.cs": _located(path) for number, path in enumerate(sources)}
    is_web = any(b"WebApplication" in text for text in files.values())
    project = _PROGRAM_PROJECT.format(sdk="Microsoft.NET.Sdk" + (".Web" if is_web else ""))
    files["Program.csproj"] = project.encode()

    def build(output: Path) -> None:
        parts = ("KerasCompat.dll", "Python.Runtime.dll")
        references = {f"references/{name}": (binding / name).read_bytes() for name in parts}
        for warning in _msbuild(sdk, "build", {**files, **references}, output, strict):
            sdks.say(warning)

    return _cached("programs", files, f"{binding.name} {strict}", build) / "Program.dll"


def pack(sdk: Sdk, destination: Path, readme: Path) -> Path:
    """Writes the .nupkg, which carries pythonnet's runtime and our Python packages."""
    pythonnet = metadata.distribution("pythonnet").read_text("licenses/LICENSE") or ""
    files = {
        **_binding_sources(),
        **_generated(),
        "packages.zip": _zipped_packages(),
        "README.md": readme.read_bytes(),
        "LICENSE-pythonnet.txt": pythonnet.encode(),
    }
    _msbuild(sdk, "pack", files, destination.resolve(), strict=True)
    return destination / f"KerasCompat.{version()}.nupkg"


def packages_archive() -> Path:
    """Our Python packages, importable by an interpreter that does not have them installed."""
    archive = _zipped_packages()

    def write(output: Path) -> None:
        (output / "packages.zip").write_bytes(archive)

    return _cached("packages", {"packages.zip": archive}, "", write) / "packages.zip"


def _binding_sources() -> dict[str, bytes]:
    folder = _PACKAGE / "dotnet"
    paths = [*folder.rglob("*.cs"), *folder.glob("*.csproj")]
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    files |= {name: (_PACKAGE / name).read_bytes() for name in ("probe.py", "provision.py")}
    files["Python.Runtime.dll"] = (
        _folder_of("pythonnet") / "runtime/Python.Runtime.dll"
    ).read_bytes()
    files["Directory.Build.props"] = (
        f"<Project><PropertyGroup><Version>{version()}</Version></PropertyGroup></Project>".encode()
    )
    return files


def _generated() -> dict[str, bytes]:
    return {f"Generated/{name}": text.encode() for name, text in emit.sources().items()}


def _folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ToolError(f"The package {package} is missing. Run: pip install {package}")
    return Path(spec.origin).parent


def _zipped_packages() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for folder in map(_folder_of, ("gradients", "keras_compat", "bridge")):
            for path in sorted(folder.rglob("*.py")):
                entry = zipfile.ZipInfo(path.relative_to(folder.parent).as_posix())  # no dates
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _located(path: Path) -> bytes:
    """The source as UTF-8, marked so that errors and stack traces name the user's own file."""
    try:
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise ToolError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = raw[: error.start].count(b"\n") + 1
        raise ToolError(f"{path}, line {line}, is not UTF-8. Save the file as UTF-8.") from None
    name = re.sub(r'["\r\n\x85\u2028\u2029]', "_", str(path.resolve()))
    text = re.sub(r"^#!", "//", text)
    return f'#line 1 "{name}"\n{text}'.encode(errors="replace")


def _cached(kind: str, inputs: Files, variant: str, build: Callable[[Path], None]) -> Path:
    """A folder appears under its final name only when it is whole."""
    digest = hashlib.sha256(variant.encode())
    for name in sorted(inputs):
        digest.update(name.encode() + hashlib.sha256(inputs[name]).digest())
    parent = sdks.cache() / kind
    parent.mkdir(exist_ok=True)
    folder = parent / digest.hexdigest()[:24]
    if not folder.is_dir():
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                with tempfile.TemporaryDirectory(dir=parent) as scratch:
                    output = Path(scratch, "output")
                    output.mkdir()
                    build(output)
                    output.rename(folder)
        _prune(parent)
    (folder / "used").touch()
    return folder


def _prune(parent: Path) -> None:
    for mark in parent.glob("*/used"):
        if mark.stat().st_mtime < time.time() - _UNUSED_FOR_SECONDS:
            shutil.rmtree(mark.parent, ignore_errors=True)
            Path(f"{mark.parent}.lock").unlink(missing_ok=True)


def _msbuild(sdk: Sdk, verb: str, files: Files, output: Path, strict: bool) -> list[str]:
    """Builds in a scratch folder of plain names, so no user's path passes through MSBuild."""
    pinned = {"sdk": {"version": sdk.version}}
    isolation = {
        "global.json": json.dumps(pinned).encode(),
        "Directory.Build.props": b"<Project />",
        "Directory.Build.targets": b"<Project />",
        "nuget.config": b"<configuration><packageSources><clear/></packageSources></configuration>",
    }
    with tempfile.TemporaryDirectory(prefix="keras-compat-") as scratch:
        stage = Path(scratch)
        for name, content in {**isolation, **files}.items():
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_bytes(content)
        options = ["-c", "Release", "-o", "bin/out", "--disable-build-servers", "-v", "quiet"]
        options += ["-warnaserror"] if strict else ["-p:RunAnalyzers=false"]
        result = sdk.run(verb, *options, folder=stage)
        reports = re.findall(r"^(.*: (?:error|warning) .*?)(?: \[.*\])?$", result.stdout, re.M)
        messages = [line.replace(f"{stage}/", "") for line in dict.fromkeys(reports)]
        if result.returncode:
            raise ToolError("The build failed:\n" + ("\n".join(messages) or result.stdout))
        shutil.copytree(stage / "bin/out", output, dirs_exist_ok=True)
    return messages
