"""The pages of the docs that are generated: `python -m bridge.tooling.maintenance docs`."""

import inspect
from pathlib import Path

import keras

import gradients
from bridge.generator import coverage as gaps
from bridge.generator import keras_api, manifest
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
        for classes in manifest.read_all().values()
        for members in classes.values()
        for member in members.values()
        if not (member.alias_of or member.is_property)
    ]
    whole = [path for path in gaps.UNBOUND if "(" not in path]
    lost = sum(len(inspect.signature(keras_api.resolve(path)).parameters) for path in whole)
    bound_classes = sum(inspect.isclass(keras_api.resolve(member.python)) for member in members)
    unbound_classes = sum(inspect.isclass(keras_api.resolve(path)) for path in whole)
    return {
        "Classes": (bound_classes, unbound_classes),
        "Functions and methods": (len(members) - bound_classes, len(whole) - unbound_classes),
        "Parameters": (
            sum(len(member.parameters) for member in members),
            lost + len(gaps.UNBOUND) - len(whole),
        ),
    }


def hand_written() -> dict[str, str | None]:
    """Each public member of Keras's base classes and utils, and its name in C# if it has one."""
    names: dict[str, str | None] = {}
    for path, csharp in gaps.HAND_WRITTEN.items():
        owner = keras_api.resolve(path)
        base = {"Model": keras.Layer, "Sequential": keras.Model}.get(path)
        for name in dir(keras.utils if path == "utils" else owner):
            is_own = not (name.startswith("_") or (base and hasattr(base, name)))
            if is_own and not inspect.ismodule(getattr(owner, name)):
                key, usual = f"{path}.{name}", f"{csharp}.{manifest.pascal_case(name)}"
                names[key] = None if key in gaps.UNBOUND_BY_HAND else gaps.RENAMED.get(key, usual)
    return names


def _coverage_tables() -> str:
    by_hand = list(hand_written().values())
    kinds = coverage() | {
        "Keywords in `**kwargs`": (
            sum(map(len, gaps.KEYWORDS.values())),
            len(gaps.UNBOUND_KEYWORDS),
        ),
        "Members of base classes and `utils`": (sum(map(bool, by_hand)), by_hand.count(None)),
    }
    counts = [
        f"| {kind} | {bound:,} | {unbound} | {unbound / (bound + unbound):.1%} |\n"
        for kind, (bound, unbound) in kinds.items()
    ]
    return "".join(
        [
            "| | Bound | Unbound | Share unbound |\n|---|---|---|---|\n",
            *counts,
            _by_text("Unbound", "Why, and what to use", gaps.UNBOUND),
            _by_text("Unbound keywords", "Why, and what to use", gaps.UNBOUND_KEYWORDS),
            _by_text("Unbound members", "Why, and what to use", gaps.UNBOUND_BY_HAND),
            _by_text("Bound under another name", "In C#", gaps.RENAMED),
        ]
    )


def _by_text(heading: str, text_heading: str, texts: dict[str, str]) -> str:
    """A row for each text, with all the names that have it."""
    names: dict[str, list[str]] = {}
    for name, text in sorted(texts.items()):
        names.setdefault(text, []).append(f"`{name}`")
    rows = "".join(f"| {', '.join(some)} | {text} |\n" for text, some in names.items())
    return f"\n| {heading} | {text_heading} |\n|---|---|\n{rows}"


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
