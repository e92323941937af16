"""Every generated member is called from C#, and gives what stock Keras gives in Python.

Each is called twice: with the least arguments, and with each default spelled out, which shows
that a parameter's C# type takes the kind of value that Keras expects.
"""

import ast
import json
import re

import keras
import numpy as np
import pytest

import keras_compat
from bridge.calls import arrays
from bridge.calls.runtime import host
from bridge.generator import emit, manifest
from tests.bridge_tests import dotnet
from tests.bridge_tests import surface_samples as samples
from tests.bridge_tests.surface_samples import Code

# These download or draw. ApplicationCases.cs and TypedLayerCases.cs have what can run.
ELSEWHERE = re.compile(r"Datasets\.|Utils\.(GetFile|PlotModel)|Applications\.(?!PreprocessInput)")
MEMBERS = {
    f"{factory}.{name}": member
    for stem, factories in manifest.read_all().items()
    if stem != manifest.SUBTYPES
    for factory, members in factories.items()
    for name, member in members.items()
    if not ELSEWHERE.match(f"{factory}.{name}")
}

PROGRAM = """
using KerasCompat;
using System.Runtime.CompilerServices;
using System.Text.Json.Nodes;

var A = NDArray.LoadArchive("arrays.npz");
Dictionary<string, NDArray> results = [];
JsonObject records = [];
CALLS
NDArray.SaveArchive("results.npz", results);
File.WriteAllText("records.json", records.ToJsonString());

void Try(string name, Func<(JsonNode? Config, object? Value)> call)
{
    Utils.ClearSession(freeMemory: false);
    Utils.SetRandomSeed(1);
    try
    {
        var (config, value) = call();
        object[] values = value switch
        {
            null => [],
            Tensor[] tensors => tensors,
            ITuple parts => [.. Enumerable.Range(0, parts.Length).Select(i => parts[i]!)],
            LabeledBoxes boxes => [boxes.Boxes, boxes.Labels],
            _ => [value],
        };
        foreach (var (index, item) in values.Index())
        {
            results[$"{name}:{index}"] = item switch
            {
                Tensor tensor => tensor.ToNDArray(),
                NDArray array => array,
                bool flag => NDArray.Scalar(flag),
                int number => NDArray.Scalar(number),
                _ => NDArray.Scalar(item.ToString()),
            };
        }

        records[name] = new JsonObject { ["config"] = config, ["count"] = values.Length };
    }
    catch (Exception error)
    {
        records[name] = new JsonObject { ["error"] = error.Message };
    }
}

static (JsonNode?, object?) Applied<T>(T layer, Func<T, Tensor[]> apply) where T : Layer =>
    (layer.GetConfig(), apply(layer));
"""

SETTINGS = "lambda x: {k: v for k, v in vars(x).items() if k[0] != '_' and np.isscalar(v)}"


def render(value, language):
    if isinstance(value, Code):
        return getattr(value, language)
    if isinstance(value, list | tuple):
        return f"[{', '.join(render(item, language) for item in value)}]"
    return repr(value) if language == "python" else json.dumps(value)


def default_in_csharp(parameter):
    """None for a default that C# expresses by leaving the argument out."""
    value = ast.literal_eval(parameter.default)
    if isinstance(value, tuple):
        return repr(value)
    return None if value is None else json.dumps(value)


def csharp_call(path, member, spell_out):
    name, given = samples.arguments(member)
    texts = {
        p: render(given[p.name], "csharp")
        if p.name in given
        else spell_out and default_in_csharp(p)
        for p in member.parameters
    }
    call = f"{path}({', '.join(f'{emit.parameter_name(p)}: {t}' for p, t in texts.items() if t)})"
    match kind_of(path, name):
        case "layer":
            inputs = ", ".join(render(x, "csharp") for x in samples.layer_inputs(name))
            return f"Applied({call}, layer => layer.ApplyAll({inputs}, training: true))"
        case "configurable":
            return f"({call}.GetConfig(), null)"
        case "plain":
            return f"(PythonEscape.Evaluate<JsonNode>({json.dumps(SETTINGS)}, {call}), null)"
        case "input":
            return f"(null, {call}.Shape)"
    return f"(null, {call})"


def kind_of(path, name):
    if name == "Input":
        return "input"
    if name[0].islower():
        return "function"
    if path.startswith("Callbacks") or name in ("OptimizerMap", "SeedGenerator", "InputLayer"):
        return "plain"
    return "layer" if path.startswith("Layers") else "configurable"


def python_result(path, member):
    name, given = samples.arguments(member)
    scope = {"keras": keras, "A": {k: to_backend(v) for k, v in samples.ARRAYS.items()}}
    keras.utils.clear_session(False)
    keras.utils.set_random_seed(1)
    values = {key: eval(render(value, "python"), scope) for key, value in given.items()}
    root = keras_compat if name in ("fused_batch_norm", "OneBlob") else keras
    function = eval(f"root.{member.python}", {"root": root})
    positional = []
    if any(p.type == "*Tensors" for p in member.parameters):
        *positional, spread = values.values()
        positional, values = [*positional, *spread], {}
    made = function(*positional, **values)
    match kind_of(path, name):
        case "layer":
            inputs = [eval(render(x, "python"), scope) for x in samples.layer_inputs(name)]
            return as_json(made.get_config()), keras.tree.flatten(made(*inputs, training=True))
        case "configurable":
            return as_json(made.get_config()), []
        case "plain":
            return as_json(eval(SETTINGS, {"np": np})(made)), []
        case "input":
            return None, [str(made.shape)]
    return None, keras.tree.flatten(made)


def to_backend(array):
    return keras.ops.convert_to_tensor(array.tolist() if array.dtype.kind == "U" else array)


def as_json(config):
    return json.loads(host.to_json(config))


def without_delegates(config):
    """A function cannot be the same in the two languages."""
    return config and {key: value for key, value in config.items() if key not in ("fn", "function")}


@pytest.fixture(scope="module")
def from_csharp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surface")
    np.savez(folder / "arrays.npz", **samples.ARRAYS)
    keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)]).export(folder / "exported")
    calls = [
        f'Try("{path}/{spell_out}", () => {csharp_call(path, member, spell_out)});'
        for path, member in MEMBERS.items()
        for spell_out in (False, True)
    ]
    (folder / "Program.cs").write_text(PROGRAM.replace("CALLS", "\n".join(calls)))
    result = dotnet.run(dotnet.command_for(folder / "Program.cs"), folder)
    assert result.returncode == 0, result.stderr
    return (
        folder,
        json.loads((folder / "records.json").read_text()),
        np.load(folder / "results.npz"),
    )


@pytest.mark.parametrize("path", MEMBERS)
def test_member_matches_python(path, from_csharp, monkeypatch):
    folder, records, results = from_csharp
    monkeypatch.chdir(folder)
    config, values = python_result(path, MEMBERS[path])
    for call in (f"{path}/False", f"{path}/True"):
        record = records[call]
        assert "error" not in record, f"{call}: {record['error']}"
        assert without_delegates(record["config"]) == without_delegates(config), call
        assert record["count"] == len(values)
        for index, value in enumerate(values):
            actual, expected = results[f"{call}:{index}"], arrays.for_dotnet(value)
            assert actual.shape == expected.shape
            if actual.dtype.kind == "U":
                assert actual.tolist() == expected.astype("U").tolist()
            elif "Empty" not in path:  # whose values are whatever was in memory
                np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, strict=True, err_msg=call)
