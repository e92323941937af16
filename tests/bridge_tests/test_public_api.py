"""Nothing public may go, move or change type. To record additions, set UPDATE_API_SNAPSHOT=1."""

import inspect
import os
import re
from pathlib import Path

import pytest

import bridge
import gradients
import keras_compat
from keras_compat.data.tables.options import CsvOptions

SNAPSHOT = Path(__file__).with_name("public_api.txt")


def type_name(kind):
    if kind.IsArray:
        return type_name(kind.GetElementType()) + f"[{',' * (kind.GetArrayRank() - 1)}]"
    if kind.IsByRef:
        return type_name(kind.GetElementType()) + "&"
    name = kind.Name.partition("`")[0]
    arguments = [type_name(argument) for argument in kind.GenericTypeArguments]
    if name == "Nullable":
        return f"{arguments[0]}?"
    return f"{name}<{','.join(arguments)}>" if arguments else name


def describe(method):
    parameters = [
        f"{type_name(p.ParameterType)} {p.Name}{'=' if p.IsOptional else ''}"
        for p in method.GetParameters()
    ]
    result = "" if method.IsConstructor else f" {type_name(method.ReturnType)}"
    overridable = " virtual" if method.IsVirtual and not method.IsFinal else ""
    return f"{method.Name}{overridable}{result} ({', '.join(parameters)})"


def python_signature(name, function):
    """In the form of a C# method, with each parameter's kind for its type."""
    parameters = [
        f"{p.kind.name.lower()} {p.name}{'' if p.default is p.empty else '='}"
        for p in inspect.signature(function).parameters.values()
        if p.kind is not p.VAR_KEYWORD
    ]
    return f"python {name} ({', '.join(parameters)})"


def is_ours(value):
    package = (getattr(value, "__module__", None) or "").partition(".")[0]
    return package in ("bridge", "gradients", "keras_compat")


def python_lines():
    modules = (bridge, gradients, keras_compat, keras_compat.data)
    lines = {f"python {module.__name__}.{name}" for module in modules for name in module.__all__}
    mirrors = [getattr(keras_compat, name) for name in keras_compat.__all__]
    for module in {*modules, *(it for it in mirrors if inspect.ismodule(it))}:
        for name in getattr(module, "__all__", ()):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not (callable(value) and is_ours(value)):
                continue
            lines.add(f"python {path}")
            if not (inspect.isclass(value) and issubclass(value, Exception)):
                lines.add(python_signature(path, value))
            for key, member in vars(value).items() if inspect.isclass(value) else ():
                if inspect.isfunction(member) and not key.startswith("_"):
                    lines.add(python_signature(f"{path}.{key}", member))
                elif isinstance(member, property) and not key.startswith("_"):
                    lines.add(f"python {path}.{key}")
    lines |= {f"python keras_compat.data.read_csv[{key}]" for key in CsvOptions.__annotations__}
    model = keras_compat.Sequential()
    methods = ("save", "save_weights", "load_weights", "export")
    return lines | {
        python_signature(f"keras_compat.Model.{it}", getattr(model, it)) for it in methods
    }


@pytest.fixture(scope="module")
def current():
    namespace = bridge.load_assembly()
    import clr
    from System.Reflection import BindingFlags as Flags

    own = Flags.Public | Flags.NonPublic | Flags.Instance | Flags.Static | Flags.DeclaredOnly
    lines = python_lines()
    for kind in clr.GetClrType(namespace.NDArray).Assembly.GetExportedTypes():
        assert kind.Namespace == "KerasCompat"
        name = kind.FullName.removeprefix("KerasCompat.")
        bases = [kind.BaseType, *(base for base in kind.GetInterfaces() if base.IsPublic)]
        lines.update(f"{name} : {type_name(base)}" for base in bases if base)
        lines.update(f"{name}.{field.Name}" for field in kind.GetFields())
        for method in [*kind.GetConstructors(own), *kind.GetMethods(own)]:
            if method.IsPublic or method.IsFamily:
                lines.add(f"{name}.{describe(method)}")
    return lines


def broken(released, current):
    """A method may only gain optional parameters, at its end, and may become virtual."""
    current = current | {line.replace(" virtual ", " ", 1) for line in current}

    def survives(line):
        extended = re.compile(re.escape(line[:-1]) + r"((, |(?<=\())\S+ \w+=)+\)")
        return line.endswith(")") and any(map(extended.fullmatch, current))

    return sorted(line for line in released - current if not survives(line))


def test_the_public_api_only_grows(current):
    released = set(SNAPSHOT.read_text("utf-8").splitlines())
    assert broken(released, current) == []
    if os.environ.get("UPDATE_API_SNAPSHOT"):
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(current)), "utf-8")
    else:
        assert current - released == set(), "record these with UPDATE_API_SNAPSHOT=1"


def test_the_comparison_notices_a_removal_and_a_move():
    released = {"A.F Void (Int32 a, Int32? b=)"}
    assert not broken(released, {"A.F Void (Int32 a, Int32? b=, String c=)"})
    assert broken(released, {"A.F Void (Int32 a, String c=, Int32? b=)"})
    assert broken(released, {"A.F Void (Int32 a, Int32? b=, String c)"})
    assert broken(released, set())
    assert not broken(released, {"A.F virtual Void (Int32 a, Int32? b=)"})
    assert broken({"A.F virtual Void ()"}, {"A.F Void ()"})


def test_only_the_escape_hatch_is_untyped(current):
    required_by_dotnet = re.compile(r"\.(Equals|\.ctor|BeginInvoke) .*Object (obj|object)\b")
    untyped = {
        line.partition(".")[0]
        for line in current
        if "(" in line and re.search(r"\b(Py)?Object\b", line)
        if not required_by_dotnet.search(line)
    }
    assert untyped == {"PythonEscape"}
