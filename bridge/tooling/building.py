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
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from bridge.generator import emit, facts
from bridge.tooling import sdk as sdks
from bridge.tooling.sdk import Sdk, ToolError

Files = Mapping[str, bytes]

# Builds name their files as from the `bridge` folder, in a checkout and in a scratch folder alike.
LIBRARY = "dotnet/KerasCompat/KerasCompat.csproj"
WEB_LIBRARY = "dotnet/KerasCompat.AspNetCore/KerasCompat.AspNetCore.csproj"
GENERATED = "dotnet/.build/generated"
_SHARED_SETTINGS = ("dotnet/Directory.Build.props", "dotnet/nuget.config")
_PROGRAM = "dotnet/Program.csproj"

_PACKAGE = Path(__file__).parents[1]
_UNUSED_FOR_SECONDS = 14 * 24 * 3600
_PROGRAM_PROJECT = """<Project Sdk="{sdk}">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <UseAppHost>false</UseAppHost>
    <!-- These two concern libraries and hot paths, not short programs. -->
    <NoWarn>CA1050;CA1861</NoWarn>
    <TieredPGO>false</TieredPGO>
  </PropertyGroup>
  <ItemGroup>
    {items}
  </ItemGroup>
</Project>
"""


def version() -> str:
    return metadata.version("keras-compat")


def build_binding(sdk: Sdk, strict: bool = False) -> Path:
    """The folder that holds KerasCompat.dll. `strict` runs the analyzers too."""
    files = {**_library_sources(), **library_inputs()}

    def build(output: Path) -> None:
        sdks.say("building the C# binding")
        _msbuild(sdk, "build", LIBRARY, {**files, **generated_api()}, output, strict)

    return _cached("binding", {**files, **emit.inputs()}, f"{sdk.version} {strict}", build)


def build_web_library(sdk: Sdk, strict: bool = False) -> Path:
    """The folder that holds KerasCompat.AspNetCore.dll, and the binding that it was built for."""
    binding = build_binding(sdk)
    files = {**_sources_of(WEB_LIBRARY), **_version_properties()}

    def build(output: Path) -> None:
        sdks.say("building the ASP.NET Core library")
        _msbuild(sdk, "build", WEB_LIBRARY, {**files, **_assemblies(binding)}, output, strict)

    return _cached("web", files, f"{binding.name} {strict}", build)


def build_program(sdk: Sdk, sources: Sequence[Path], strict: bool = False) -> Path:
    """The program's assembly. `strict` makes warnings, the analyzers' too, into errors."""
    files = {f"dotnet/Source{number}.cs": _located(path) for number, path in enumerate(sources)}
    libraries = build_web_library(sdk) if is_web(files.values()) else build_binding(sdk)
    files[_PROGRAM] = program_project(files.values(), ['<Reference Include="../*.dll" />'])

    def build(output: Path) -> None:
        references = _assemblies(libraries)
        for warning in _msbuild(sdk, "build", _PROGRAM, {**files, **references}, output, strict):
            sdks.say(warning)

    analyzed = _place("programs", files, f"{libraries.name} True").is_dir()  # it runs as well
    variant = f"{libraries.name} {strict or analyzed}"
    return _cached("programs", files, variant, build) / "Program.dll"


def is_web(sources: Iterable[bytes]) -> bool:
    """Whether the program needs ASP.NET Core, which others should not wait for."""
    return any(re.search(rb"WebApplication|AddPredictor|AspNetCore", text) for text in sources)


def program_project(sources: Iterable[bytes], items: Sequence[str]) -> bytes:
    sdk = "Microsoft.NET.Sdk.Web" if is_web(sources) else "Microsoft.NET.Sdk"
    return _PROGRAM_PROJECT.format(sdk=sdk, items="\n    ".join(items)).encode()


def pack(sdk: Sdk, destination: Path, checkout: Path) -> Path:
    """Writes both .nupkg files, and returns the core's, which carries our Python and pythonnet."""
    projects = "".join(f'<Project Path="{project}" />' for project in (LIBRARY, WEB_LIBRARY))
    pythonnet = metadata.distribution("pythonnet").read_text("licenses/LICENSE") or ""
    files = {
        "Packages.slnx": f"<Solution>{projects}</Solution>".encode(),
        **_library_sources(),
        **_sources_of(WEB_LIBRARY),
        **library_inputs(),
        **generated_api(),
        f"{GENERATED}/packages.zip": _zipped_packages(),
        f"{GENERATED}/README.md": (checkout / "README.md").read_bytes(),
        f"{GENERATED}/constraints.txt": (checkout / "constraints.txt").read_bytes(),
        f"{GENERATED}/LICENSE-pythonnet.txt": pythonnet.encode(),
    }
    _msbuild(sdk, "pack", "Packages.slnx", files, destination.resolve(), strict=True)
    return destination / f"KerasCompat.{version()}.nupkg"


def packages_archive() -> Path:
    """Our Python packages, importable by an interpreter that does not have them installed."""
    archive = _zipped_packages()

    def write(output: Path) -> None:
        (output / "packages.zip").write_bytes(archive)

    return _cached("packages", {"packages.zip": archive}, "", write) / "packages.zip"


def library_inputs() -> dict[str, bytes]:
    """What the library takes from the installed Python packages."""
    pythonnet = _folder_of("pythonnet") / "runtime/Python.Runtime.dll"
    return {
        f"{GENERATED}/Facts.cs": facts.source().encode(),
        **_version_properties(),
        f"{GENERATED}/{pythonnet.name}": pythonnet.read_bytes(),
    }


def generated_api() -> dict[str, bytes]:
    return {f"{GENERATED}/{name}": text.encode() for name, text in emit.sources().items()}


def _version_properties() -> dict[str, bytes]:
    properties = f"<Project><PropertyGroup><Version>{version()}</Version></PropertyGroup></Project>"
    return {f"{GENERATED}/Version.props": properties.encode()}


def _library_sources() -> dict[str, bytes]:
    return {**_sources_of(LIBRARY), **_read(["probe.py", "provision.py"])}


def _sources_of(project: str) -> dict[str, bytes]:
    code = [path.relative_to(_PACKAGE) for path in (_PACKAGE / project).parent.rglob("*.cs")]
    return _read([*map(Path.as_posix, code), project, *_SHARED_SETTINGS])


def _assemblies(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*.dll")}


def _read(names: Iterable[str]) -> dict[str, bytes]:
    return {name: (_PACKAGE / name).read_bytes() for name in names}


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


def _place(kind: str, inputs: Files, variant: str) -> Path:
    digest = hashlib.sha256(variant.encode())
    for name in sorted(inputs):
        digest.update(name.encode() + hashlib.sha256(inputs[name]).digest())
    return sdks.cache() / kind / digest.hexdigest()[:24]


def _cached(kind: str, inputs: Files, variant: str, build: Callable[[Path], None]) -> Path:
    """A folder appears under its final name only when it is whole."""
    folder = _place(kind, inputs, variant)
    parent = folder.parent
    parent.mkdir(exist_ok=True)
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


def _msbuild(
    sdk: Sdk, verb: str, project: str, files: Files, output: Path, strict: bool
) -> list[str]:
    """Builds in a scratch folder of plain names, so no user's path passes through MSBuild."""
    pinned = {"sdk": {"version": sdk.version}}
    isolation = {
        "global.json": json.dumps(pinned).encode(),
        "Directory.Build.targets": b"<Project />",
        **_read(_SHARED_SETTINGS),
    }
    with tempfile.TemporaryDirectory(prefix="keras-compat-") as scratch:
        stage = Path(scratch)
        for name, content in {**isolation, **files}.items():
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_bytes(content)
        options = ["-c", "Release", "-o", "bin/out", "--disable-build-servers", "-v", "quiet"]
        options += ["-warnaserror"] if strict else ["-p:RunAnalyzers=false"]
        result = sdk.run(verb, project, *options, folder=stage)
        reports = re.findall(r"^(.*: (?:error|warning) .*?)(?: \[.*\])?$", result.stdout, re.M)
        messages = [line.replace(f"{stage}/", "") for line in dict.fromkeys(reports)]
        if result.returncode:
            raise ToolError("The build failed:\n" + ("\n".join(messages) or result.stdout))
        shutil.copytree(stage / "bin/out", output, dirs_exist_ok=True)
    return messages
