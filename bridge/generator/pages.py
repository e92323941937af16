"""The pages of the docs that are generated: `python -m bridge.maintenance docs`."""

import inspect
from pathlib import Path

import gradients
from bridge.generator import model, survey
from gradients.rules import non_differentiable

_BEGIN, _END = "<!-- generated -->\n", "<!-- end of generated -->\n"


def generated(docs: Path) -> dict[Path, str]:
    """Each page as it should be, with the text between its two markers made anew."""
    sections = {docs / "gradients.md": _rule_table(), docs / "coverage.md": _coverage_tables()}
    pages = {}
    for path, section in sections.items():
        before, _, rest = path.read_text("utf-8").partition(_BEGIN)
        pages[path] = before + _BEGIN + section + _END + rest.partition(_END)[2]
    return pages


def coverage() -> dict[str, tuple[int, int]]:
    """(bound, unbound) for classes, functions and parameters. Aliases are not counted."""
    members = [
        member
        for classes in model.read_all().values()
        for members in classes.values()
        for member in members.values()
        if not member.alias_of
    ]
    whole = [path for path in survey.UNBOUND if "(" not in path]
    lost = sum(len(inspect.signature(survey.resolve(path)).parameters) for path in whole)
    bound_classes = sum(inspect.isclass(survey.resolve(member.python)) for member in members)
    unbound_classes = sum(inspect.isclass(survey.resolve(path)) for path in whole)
    return {
        "Classes": (bound_classes, unbound_classes),
        "Functions and methods": (len(members) - bound_classes, len(whole) - unbound_classes),
        "Parameters": (
            sum(len(member.parameters) for member in members),
            lost + len(survey.UNBOUND) - len(whole),
        ),
    }


def _coverage_tables() -> str:
    counts = [
        f"| {kind} | {bound:,} | {unbound} | {unbound / (bound + unbound):.1%} |\n"
        for kind, (bound, unbound) in coverage().items()
    ]
    reasons = [f"| `{path}` | {reason} |\n" for path, reason in sorted(survey.UNBOUND.items())]
    return "".join(
        [
            "| | Bound | Unbound | Share unbound |\n|---|---|---|---|\n",
            *counts,
            "\n| Unbound | Why, and what to use |\n|---|---|\n",
            *reasons,
        ]
    )


def _rule_table() -> str:
    families: dict[str, list[str]] = {}
    for op in sorted(gradients.registered_ops()):
        families.setdefault(gradients.lookup(op).__module__.rpartition(".")[2], []).append(op)
    rows = [f"| `{name}.py` | {', '.join(ops)} |\n" for name, ops in sorted(families.items())]
    return "".join(
        [
            f"{len(gradients.registered_ops())} ops have a rule of ours. The ops that have no "
            f"gradient are listed in `{Path(non_differentiable.__file__).name}`.\n\n",
            "| File in `gradients/rules/` | Ops |\n|---|---|\n",
            *rows,
        ]
    )
