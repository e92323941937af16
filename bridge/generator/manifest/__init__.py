"""The manifest: each C# member's Python name, result type, and parameters in their fixed order.

A file is a JSON object from a C# class to its members, one member on a line. A parameter is
written `name: "Type"`, or `name: "Type = Keras's default"` if it can be left out. The
result of a property is written `get Type`.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent
SUBTYPES = "subtypes"


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    default: str | None = None  # for the docs only: an omitted argument is not sent


@dataclass
class Member:
    python: str
    returns: str
    parameters: list[Parameter] = field(default_factory=list)
    alias_of: str | None = None

    @property
    def is_property(self) -> bool:
        return self.returns.startswith("get ")


Classes = dict[str, dict[str, Member]]


def files() -> list[Path]:
    return sorted(FOLDER.glob("*.json"))


def read(path: Path) -> Classes:
    classes: Classes = {}
    for class_name, entries in json.loads(path.read_text("utf-8")).items():
        members = classes[class_name] = {}
        for name, entry in entries.items():
            original = entries[entry] if isinstance(entry, str) else entry
            parameters = [
                Parameter(parameter, *text.split(" = ", 1))
                for parameter, text in original["parameters"].items()
            ]
            alias_of = entry if isinstance(entry, str) else None
            members[name] = Member(original["python"], original["returns"], parameters, alias_of)
    return classes


def read_all() -> dict[str, Classes]:
    return {path.stem: read(path) for path in files()}


def write(path: Path, classes: Classes) -> None:
    blocks = []
    for class_name, members in classes.items():
        lines = [f'    "{name}": {json.dumps(_entry(member))}' for name, member in members.items()]
        blocks.append(f'  "{class_name}": {{\n' + ",\n".join(lines) + "\n  }")
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n", "utf-8")


def _entry(member: Member) -> object:
    parameters = {
        p.name: p.type if p.default is None else f"{p.type} = {p.default}"
        for p in member.parameters
    }
    whole = {"python": member.python, "returns": member.returns, "parameters": parameters}
    return member.alias_of or whole


def layer_type(name: str) -> str:
    """The C# type of Keras's layer of this name. `Activation` is the type of the function."""
    return "ActivationLayer" if name == "Activation" else name


def pascal_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def camel_case(name: str) -> str:
    pascal = pascal_case(name)
    return pascal[0].lower() + pascal[1:]
