"""The doc comments of the hand-written C#. The compiler asks for a summary, and this for the rest.

`python -m tests.bridge_tests.comments` lists what is missing.
"""

import html
import re
from dataclasses import dataclass
from pathlib import Path

SOURCES = sorted(Path(__file__).parents[2].glob("bridge/dotnet/Keras*/**/*.cs"))

_TYPE = re.compile(r"^(\w.*?\b(?:class|struct|record|interface|enum|delegate)\b)", re.M)
_GROUP = re.compile(r"\([^()]*\)|<[^<>]*>|\[[^\[\]]*\]")


@dataclass
class Member:
    name: str
    parameters: list[str]
    has_result: bool
    comment: str
    end: int  # of the comment

    def missing(self):
        if "<inheritdoc" in self.comment:
            return []
        absent = [name for name in self.parameters if f'<param name="{name}">' not in self.comment]
        return absent + ["returns"] * (self.has_result and "<returns>" not in self.comment)


def members(source):
    """Those that a user sees, and that take parameters or give a result."""
    for block in re.finditer(r"^(?:( *)///.*\n)+", source, re.M):
        indent, rest = len(block[1]), source[block.end() :]
        rest = re.sub(r"\A(?: *\[.*\]\n)*", "", rest).lstrip()
        around = _TYPE.findall(source, 0, block.start())[-1] if indent else "public"
        is_visible = rest.startswith(("public ", "protected ")) or (
            "interface" in around and not rest.startswith(("internal ", "private "))
        )
        if indent <= 4 and "public" in around and is_visible and (parsed := _signature(rest)):
            yield Member(*parsed, block[0], block.end())


def examples(source):
    for code in re.findall(r"<example>.*?<code>\n(.*?) */// </code>", source, re.S):
        yield html.unescape(re.sub(r"(?m)^ */// ?", "", code))


def _signature(declaration):
    head = re.split(r"=>|[{;]", declaration, maxsplit=1)[0]
    head = re.sub(r"operator ([^\w\s(]+)", "operator op", head)
    # The first bracket that follows a name: one that follows a space belongs to a tuple type.
    opening = re.search(r"(\w+)(?:<[\w, ]*>|\[[,\]]+|\?)?\(|\b(this)\[", head)
    if opening is None or " = " in head[: opening.start()]:
        return None
    inside = head[opening.end() :]
    while _GROUP.search(inside):
        inside = _GROUP.sub("", inside)
    listed = re.split(r"[)\]]", re.sub(r'"[^"]*"', "", inside))[0]
    parameters = re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|$)", listed.strip())
    before = head[: opening.start()].split()
    is_plain = opening[2] or {"void", "operator", "class", "record", "struct"} & set(before)
    is_constructor = set(before) <= {"public", "protected", "internal"}
    return opening[1] or "this", parameters, not (is_plain or is_constructor)


def missing():
    return [
        f"{path.name}: {member.name}: {' '.join(member.missing())}"
        for path in SOURCES
        for member in members(path.read_text("utf-8"))
        if member.missing()
    ]


if __name__ == "__main__":
    print("\n".join(missing()))
