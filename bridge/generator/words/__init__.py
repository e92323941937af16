"""The doc comments of the generated API, from the sentences in the TOML files beside this one.

A file describes the C# classes in its `[classes]`. A key lists the names that share a sentence:

- `[members]` and `[results]`: C# names, after their nested class if there is one (`Image.Resize`).
  `Conv#D` stands for three ranks, whose sentence may use `{data}` and `{shape}`.
- `[parameters]`: Python's names, alone or as `Member Other: name` where the meaning differs.
  `common.toml` has those that several files share. What follows ` | ` says what a default of
  None does. Any other default is added from the manifest.
"""

import functools
import re
import tomllib
from pathlib import Path
from xml.sax.saxutils import escape

from bridge.generator import manifest
from bridge.generator.manifest import Member, Parameter

_FOLDER = Path(__file__).parent
_RANKS = {
    "1D": {"data": "a sequence", "shape": "(batch, steps, channels)"},
    "2D": {"data": "an image", "shape": "(batch, height, width, channels)"},
    "3D": {"data": "a volume", "shape": "(batch, depth, height, width, channels)"},
}
_OF_SEVERAL_PARTS = ("Tensor[]", "Splits", "RaggedSplits", "(")

Tables = dict[str, dict[str, str]]


class MissingWords(LookupError):
    """A generated member would have no tooltip."""


def files() -> list[Path]:
    return sorted(_FOLDER.glob("*.toml"))


def of_factory(path: str) -> str:
    return _comment(f"<summary>{_xml(_file_of(path)['classes'][path])}</summary>")


def of_member(factory: str, name: str, member: Member) -> str:
    family, *nested = factory.split(".")
    key = ".".join([*nested, member.alias_of or name])
    note = f" It is another name for <c>{member.alias_of}</c>." if member.alias_of else ""
    return _of_signature(_file_of(factory), [key], member, note + _link(family, key, member.python))


def of_type(name: str) -> str:
    if any(name in tables.get("classes", ()) for tables in _read().values()):
        return of_factory(name)
    factory = name.removesuffix("Layer") if name == manifest.layer_type("Activation") else name
    text = _xml(_find(_file_of("Layers"), "members", [factory]))
    link = _link("Layers", factory, f"layers.{factory}")
    return _comment(f"<summary>{text} <c>Layers.{factory}</c> makes one.{link}</summary>")


def of_instance_member(owner: str, name: str, member: Member) -> str:
    link = _link("Layers", owner, member.python)
    comment = _of_signature(_file_of("Layers"), [f"{owner}.{name}", f".{name}"], member, link)
    if member.is_property and "Layer" not in member.returns:
        reason = "The layer is not built yet."
        comment += _comment(f'<exception cref="InvalidOperationException">{reason}</exception>')
    return comment


def sentence(factory: str, name: str, parameter: str) -> str:
    """What the tables say of a parameter of a factory's member."""
    key = ".".join([*factory.split(".")[1:], name])
    return _of_parameter(_file_of(factory), [key], parameter)


def _of_signature(tables: Tables, keys: list[str], member: Member, ending: str) -> str:
    lines = [f"<summary>{_xml(_find(tables, 'members', keys))}{ending}</summary>"]
    for parameter in member.parameters:
        text = _with_default(_of_parameter(tables, keys, parameter.name), parameter)
        lines.append(f'<param name="{manifest.camel_case(parameter.name)}">{_xml(text)}</param>')
    is_described = any(key in tables.get("results", ()) for key in keys)
    if is_described or member.returns.startswith(_OF_SEVERAL_PARTS):
        lines.append(f"<returns>{_xml(_find(tables, 'results', keys))}</returns>")
    return _comment(*lines)


def _of_parameter(tables: Tables, keys: list[str], name: str) -> str:
    shared = {"parameters": _read()["common"]["parameters"] | tables["parameters"]}
    return _find(shared, "parameters", [*(f"{key}: {name}" for key in keys), name])


def _with_default(text: str, parameter: Parameter) -> str:
    text, _, if_none = text.partition(" | ")
    if parameter.default is None:
        return text
    if parameter.default == "None":
        return f"{text} Default: {if_none or 'none'}."
    spelled = {"True": "true", "False": "false"}.get(parameter.default, parameter.default)
    text += f" Default: `{spelled.replace(chr(39), chr(34))}`."
    if parameter.type == "OptionalString":
        return f"{text} For none, pass `null`."
    return f"{text} For none, pass `Activation.None`." if parameter.type == "Activation" else text


def _link(family: str, key: str, python: str) -> str:
    """To the member's own page on keras.io, or else to its family's."""
    pages = _read()["pages"][family]
    page = pages.get(key) or pages.get(key.partition(".")[0]) or pages["*"]
    if page == "ours":
        return " Keras itself does not have it."
    slug = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
    address = f"https://keras.io/api/{page.replace('*', slug)}/"
    return f' See <see href="{address}">keras.{python}</see>.'


def _find(tables: Tables, section: str, keys: list[str]) -> str:
    for key in keys:
        if key in tables.get(section, ()):
            return tables[section][key]
    raise MissingWords(f'Nothing describes "{keys[0]}". Add it to [{section}] in {_FOLDER}.')


def _file_of(class_path: str) -> Tables:
    for tables in _read().values():
        if class_path in tables.get("classes", ()):
            return tables
    raise MissingWords(f'Nothing describes "{class_path}". Add it to [classes] in {_FOLDER}.')


@functools.cache
def _read() -> dict[str, Tables]:
    return {
        path.stem: {
            section: _by_single_name(table, inverted=path.stem == "pages")
            for section, table in tomllib.loads(path.read_text("utf-8")).items()
        }
        for path in files()
    }


def _by_single_name(table: dict[str, str], inverted: bool) -> dict[str, str]:
    single: dict[str, str] = {}
    for key, text in ((value, key) for key, value in table.items()) if inverted else table.items():
        owners, _, names = key.rpartition(": ")
        for name in [f"{o}: {n}" for o in owners.split() for n in names.split()] or names.split():
            if "#D" in name:
                single |= {name.replace("#D", r): text.format(**it) for r, it in _RANKS.items()}
            else:
                single[name] = text
    return single


def _xml(text: str) -> str:
    return re.sub(r'`([^`]+)`|("[^"]*")', lambda it: f"<c>{it[1] or it[2]}</c>", escape(text))


def _comment(*lines: str) -> str:
    return "".join(f"/// {line}\n" for line in lines)
