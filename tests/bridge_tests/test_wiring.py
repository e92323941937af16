"""The links that are made by name, which no compiler checks."""

import re

import keras
import pytest

from bridge.calls import executor, resolve
from bridge.generator import emit, manifest
from tests.bridge_tests import dotnet

CALLS = dotnet.ROOT / "bridge/calls"
HAND_WRITTEN = [p.read_text("utf-8") for p in dotnet.ROOT.glob("bridge/dotnet/Keras*/**/*.cs")]
CSHARP = re.sub(r"(?m)^ *//.*", "", "\n".join([*HAND_WRITTEN, *emit.sources().values()]))
SUITES = sorted({path.parent.name for path in dotnet.SUITES.glob("*/*.cs")})

# The names that C# puts together, and where their parts are written.
TEMPLATES = {
    "differentiation.{method}": r'\bUse<[^(]*>\("(\w+)"',
    "kc.data.{reader}": r'\sRead\("(\w+)"',
    "kc.{Family}.get": r'\bFamily => "(\w+)"',  # schedules have no names to get
}


def functions_named(source):
    """Each text that is passed as a function's name, or that begins as one does."""
    modules = "|".join(["kc", *(path.stem for path in CALLS.glob("[a-z]*"))])
    passed = re.findall(r'(?:\bPy\.\w+(?:<[^"\n]*>)?|\bMade)\(\s*\$?"([\w.{}]+)"', source)
    for name in {*passed, *re.findall(rf'"((?:{modules})\.[\w.{{}}]+)"', source)} - {
        "bridge.calls"
    }:
        if "{" in name:
            parts = re.findall(TEMPLATES[name], source)
            assert parts, name
            yield from (re.sub(r"\{\w+\}", part, name) for part in parts)
        else:
            yield name


def missing(names):
    def exists(name):
        try:
            return callable(resolve(name))
        except (AttributeError, ImportError):
            return False

    return sorted(name for name in names if not exists(name))


def test_every_python_function_that_csharp_names_exists():
    names = set(functions_named(CSHARP))
    assert {"models.fit", "kc.layers.Dense", "kc.losses.get"} <= names
    assert missing(names) == []


def test_a_misspelt_function_or_module_is_noticed():
    source = 'Py.Call<(int, int)>("modles.fit"); Create(new("models.fitt")); Py.Call("models.fit")'
    assert missing(functions_named(source)) == ["models.fitt", "modles.fit"]


def test_every_python_method_that_csharp_names_exists():
    subtypes = manifest.read_all()[manifest.SUBTYPES].values()
    methods = [m for members in subtypes for m in members.values() if not m.is_property]
    assert missing(f"kc.{method.python}" for method in methods) == []

    before = r'(?:Invoke|Exclusively)<[^(]*>\(|(?:exclusively|call_method|on_batch)", \[?this, '
    methods = set(re.findall(rf'(?:{before})"(\w+)"', "\n".join(HAND_WRITTEN)))
    owners = [keras.Sequential, keras.Variable, keras.Metric, keras.Optimizer, executor.Executor]
    owners.append(resolve("kc.data.Table"))
    assert "count_params" in methods
    assert [name for name in methods if not any(hasattr(owner, name) for owner in owners)] == []


@pytest.mark.parametrize("kind", ["Case", "Isolated"])
@pytest.mark.parametrize("suite", SUITES)
def test_pytest_runs_every_csharp_case(suite, kind):
    """A test takes all of a kind from the suite, or names the case."""
    tests = "".join(path.read_text("utf-8") for path in dotnet.ROOT.glob("tests/**/test_*.py"))
    takes_all = f'dotnet.cases("{suite}", "{kind}")' in tests
    assert takes_all or [c for c in dotnet.cases(suite, kind) if f'"{c}"' not in tests] == []
