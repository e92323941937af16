"""Every C# and Python block in the README and the docs runs, and the links lead somewhere."""

import re
import shutil
import sys

import pytest

from tests.bridge_tests import dotnet

PAGES = [dotnet.ROOT / "README.md", *sorted((dotnet.ROOT / "docs").glob("*.md"))]
TUTORIAL = dotnet.ROOT / "docs/tutorial.md"  # test_tutorial.py follows it


@pytest.fixture(autouse=True)
def no_download(tmp_path):
    """A folder wins over the hub's model of that name, so a tiny one stands in for it."""
    tiny = dotnet.ROOT / "tests/fixtures/pretrained/tiny/bert-embedder"
    shutil.copytree(tiny, tmp_path / "sentence-transformers/all-MiniLM-L6-v2")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def as_method(name, block):
    """Top-level statements, then any classes, as one class: so that one process runs them all."""
    usings = re.compile(r"^using [\w.]+;\n", re.M)
    statements, *classes = re.split(r"^(?=(?:sealed )?class )", usings.sub("", block), flags=re.M)
    body = f"public static async Task Run() {{ await Task.Yield();\n{statements}}}"
    return usings.findall(block), f"static class {name} {{\n{body}\n{''.join(classes)}}}\n"


def test_the_readmes_program_runs_as_it_stands(tmp_path):
    (program,) = blocks(PAGES[0], "csharp")
    (tmp_path / "Program.cs").write_text(program, "utf-8")
    result = dotnet.run([sys.executable, "-m", "bridge", "run", "Program.cs"], tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-1] == "lost card"


def test_the_csharp_in_the_docs_runs(tmp_path):
    found = [block for page in PAGES[1:] if page != TUTORIAL for block in blocks(page, "csharp")]
    parts = [as_method(f"Block{number}", block) for number, block in enumerate(found)]
    usings = {"using KerasCompat;\n", *(line for lines, _ in parts for line in lines)}
    calls = [f'await Block{n}.Run(); Console.WriteLine("@@ ran");\n' for n in range(len(found))]
    program = "".join([*sorted(usings), *calls, *(source for _, source in parts)])
    (tmp_path / "Docs.cs").write_text(program, "utf-8")
    result = dotnet.run(dotnet.command_for(tmp_path / "Docs.cs"), tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("@@ ran") == len(found) > 5


def test_the_python_in_the_docs_runs(tmp_path):
    """Pages share a process but no names. A strategy must come first, and rules stay for good."""
    lines = []
    for page in sorted(PAGES, key=lambda it: {"distribution": -1, "gradients": 1}.get(it.stem, 0)):
        if source := "\n".join(blocks(page, "python")):
            lines.append(
                f"exec(compile({source!r}, {page.name!r}, 'exec'), {{'__name__': 'page'}})"
            )
    (tmp_path / "pages.py").write_text("\n".join(lines), "utf-8")
    result = dotnet.run([sys.executable, "pages.py"], tmp_path)
    assert result.returncode == 0, result.stderr
    assert len(lines) > 5 and "straight_through" in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
