"""Every C# and Python block in the README and the docs runs, and the links lead somewhere."""

import re
import sys

import pytest

from tests.bridge_tests import dotnet

PAGES = [dotnet.ROOT / "README.md", *sorted((dotnet.ROOT / "docs").glob("*.md"))]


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
    assert float(result.stdout.split()[-1]) > 0.9


def test_the_csharp_in_the_docs_runs(tmp_path):
    found = [block for page in PAGES[1:] for block in blocks(page, "csharp")]
    parts = [as_method(f"Block{number}", block) for number, block in enumerate(found)]
    usings = {"using KerasCompat;\n", *(line for lines, _ in parts for line in lines)}
    calls = [f'await Block{n}.Run(); Console.WriteLine("@@ ran");\n' for n in range(len(found))]
    program = "".join([*sorted(usings), *calls, *(source for _, source in parts)])
    (tmp_path / "Docs.cs").write_text(program, "utf-8")
    result = dotnet.run(dotnet.command_for(tmp_path / "Docs.cs"), tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("@@ ran") == len(found) > 5


def test_the_python_on_the_gradients_page_runs(tmp_path):
    script = "\n".join(blocks(dotnet.ROOT / "docs/gradients.md", "python"))
    result = dotnet.run([sys.executable, "-c", script], tmp_path)
    assert result.returncode == 0, result.stderr
    assert "straight_through" in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
