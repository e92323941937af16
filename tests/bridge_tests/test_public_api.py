"""Nothing public may go, move or change type. To record additions, set UPDATE_API_SNAPSHOT=1."""

import os
import re
from pathlib import Path

import pytest

import bridge
import gradients
import keras_compat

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


@pytest.fixture(scope="module")
def current():
    namespace = bridge.load_assembly()
    import clr
    from System.Reflection import BindingFlags as Flags

    own = Flags.Public | Flags.NonPublic | Flags.Instance | Flags.Static | Flags.DeclaredOnly
    modules = (bridge, gradients, keras_compat, keras_compat.data)
    lines = {f"python {module.__name__}.{name}" for module in modules for name in module.__all__}
    lines |= {"python keras_compat.layers.OneBlob", "python keras_compat.ops.fused_batch_norm"} & {
        f"python {module.__name__}.{name}"
        for module in (keras_compat.layers, keras_compat.ops)
        for name in module.__all__
    }
    for kind in clr.GetClrType(namespace.NDArray).Assembly.GetExportedTypes():
        assert kind.Namespace == "KerasCompat"
        name = kind.FullName.removeprefix("KerasCompat.")
        bases = [kind.BaseType, *(base for base in kind.GetInterfaces() if base.IsPublic)]
        lines.update(f"{name} : {type_name(base)}" for base in bases)
        lines.update(f"{name}.{field.Name}" for field in kind.GetFields())
        for method in [*kind.GetConstructors(own), *kind.GetMethods(own)]:
            if method.IsPublic or method.IsFamily:
                lines.add(f"{name}.{describe(method)}")
    return lines


def broken(released, current):
    """A method may only gain optional parameters, at its end."""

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


def test_only_the_escape_hatch_is_untyped(current):
    required_by_dotnet = re.compile(r"\.(Equals|\.ctor|BeginInvoke) .*Object (obj|object)\b")
    untyped = {
        line.partition(".")[0]
        for line in current
        if "(" in line and re.search(r"\b(Py)?Object\b", line)
        if not required_by_dotnet.search(line)
    }
    assert untyped == {"PythonEscape"}
