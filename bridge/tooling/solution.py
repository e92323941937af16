"""Completes the solution in a checkout, so that `dotnet build` and editors open it in place."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

from bridge.generator.manifest import pascal_case
from bridge.tooling import building

_SOLUTION = "dotnet/KerasCompat.slnx"
_PROJECTS = "dotnet/.build/projects"
_ROOT_FROM_PROJECT = "../../../../.."


def programs(root: Path) -> dict[str, list[Path]]:
    """The sources of each example, benchmark and test suite, by `folder/name`."""
    singles = [*root.glob("examples/*.cs"), *root.glob("benchmarks/**/*.cs")]
    found = {f"{path.relative_to(root).parts[0]}/{path.stem}": [path] for path in singles}
    harness = sorted(root.glob("tests/dotnet/*.cs"))
    for suite in {path.parent for path in root.glob("tests/dotnet/*/*.cs")}:
        found[f"tests/{suite.name}"] = [*harness, *sorted(suite.glob("*.cs"))]
    return dict(sorted(found.items()))


def write(root: Path) -> None:
    """Leaves alone what is right already, so that the next build has nothing to do."""
    files = {**building.library_inputs(), **building.generated_api()}
    projects: dict[str, list[str]] = {}
    for title, sources in programs(root).items():
        name = ".".join(map(pascal_case, title.split("/")))
        files[f"{_PROJECTS}/{name}/{name}.csproj"] = _project(root, sources)
        projects.setdefault(title.partition("/")[0], []).append(name)
    files[_SOLUTION] = _solution(projects)

    wanted = {root / "bridge" / name: content for name, content in files.items()}
    for stale in set((root / "bridge" / building.GENERATED).glob("*.cs")) - set(wanted):
        stale.unlink()
    for path, content in wanted.items():
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _project(root: Path, sources: list[Path]) -> bytes:
    paths = [path.relative_to(root) for path in sources]
    if len(paths) > 1:  # a suite, whose new files an editor should see at once
        paths = sorted({path.with_name("*.cs") for path in paths})
    texts = [path.read_bytes() for path in sources]
    library = building.WEB_LIBRARY if building.is_web(texts) else building.LIBRARY
    items = [f'<ProjectReference Include="{_ROOT_FROM_PROJECT}/bridge/{library}" />']
    items += [
        f"<Compile Include={quoteattr(f'{_ROOT_FROM_PROJECT}/{p.as_posix()}')} />" for p in paths
    ]
    return building.program_project(texts, items)


def _solution(projects: dict[str, list[str]]) -> bytes:
    lines = [
        "<!-- `python3 dev.py setup` writes this list, and the projects in .build. -->",
        "<Solution>",
    ]
    for folder, names in projects.items():
        lines.append(f'  <Folder Name="/{folder}/">')
        lines += [f'    <Project Path=".build/projects/{n}/{n}.csproj" />' for n in names]
        lines.append("  </Folder>")
    for library in (building.LIBRARY, building.WEB_LIBRARY):
        lines.append(f'  <Project Path="{library.removeprefix("dotnet/")}" />')
    lines += ["</Solution>", ""]
    return "\n".join(lines).encode()
