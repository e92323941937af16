"""What IntelliSense shows is there for every member, and is true where a test can tell."""

import re

import keras
import pytest

import keras_compat
from bridge.generator import doc_tables, emit, manifest, words
from bridge.generator.manifest import Member, Parameter
from tests import test_docs
from tests.bridge_tests import comments, dotnet, test_surface
from tests.bridge_tests import surface_samples as samples

HAND_WRITTEN = [path.read_text("utf-8") for path in comments.SOURCES]


@pytest.mark.parametrize(
    ("factory", "name", "member", "missing"),
    [
        ("Layers", "Novel", Member("layers.Novel", "Layer"), "Novel"),
        ("Ops", "Sum", Member("ops.sum", "Tensor", [Parameter("novel", "int")]), "Sum: novel"),
        ("Ops", "Sum", Member("ops.sum", "Tensor[]"), r"Sum.*\[results\]"),
        ("Ops.Novel", "Sum", Member("ops.novel.sum", "Tensor"), r"Ops\.Novel"),
    ],
)
def test_a_member_without_words_stops_the_build(monkeypatch, factory, name, member, missing):
    monkeypatch.setattr(manifest, "read_all", lambda: {"new": {factory: {name: member}}})
    with pytest.raises(words.MissingWords, match=missing):
        emit.sources()


def test_a_tooltip_has_its_default_its_strings_and_its_page():
    comment = words.of_member("Layers", "Conv1D", test_surface.MEMBERS["Layers.Conv1D"])
    assert "over a sequence" in comment
    assert "https://keras.io/api/layers/convolution_layers/convolution1d/" in comment
    assert re.search(r'"padding">.*<c>"causal"</c>.*Default: <c>"valid"</c>\.', comment)


def test_hand_written_members_describe_their_parameters_and_results():
    assert comments.missing() == []


def test_a_missing_parameter_or_result_is_noticed():
    source = """public static class A
{
    /// <summary>B.</summary>
    /// <param name="c">C.</param>
    public static (int, int) B<T>(Func<int, T> c, string d = ",", params (int E, int F)[] g) => 0;

    /// <summary>H.</summary>
    internal int H(int i) => 0;
}
"""
    assert [member.missing() for member in comments.members(source)] == [["d", "g", "returns"]]


@pytest.mark.slow
def test_the_examples_in_doc_comments_compile(tmp_path):
    found = [code for source in HAND_WRITTEN for code in comments.examples(source)]
    parts = [test_docs.as_method(f"Example{number}", code) for number, code in enumerate(found)]
    usings = {"using KerasCompat;\n", *(line for lines, _ in parts for line in lines)}
    program = "".join([*sorted(usings), "return;\n", *(source for _, source in parts)])
    (tmp_path / "Examples.cs").write_text(program, "utf-8")
    dotnet.command_for(tmp_path / "Examples.cs")
    assert len(found) == sum(source.count("<example>") for source in HAND_WRITTEN) > 10


def test_what_the_coverage_page_calls_bound_is_there():
    def exists(name):
        owner, member = name.split(".")
        declared = rf"(?m)^    (public|protected) .*?\b{member}\b"
        return any(
            re.search(rf"\bclass {owner}\b", source) and re.search(declared, source)
            for source in sources
        )

    sources = [*HAND_WRITTEN, *emit.sources().values()]
    names = filter(None, doc_tables.hand_written().values())
    assert [name for name in names if not exists(name)] == []


def made(member, **changes):
    """What stock Keras gives for the member's sample arguments. A layer is built too."""
    name, given = samples.arguments(member)
    scope = {"keras": keras, "A": ARRAYS}

    def value(sample):
        return eval(test_surface.render(sample, "python"), scope)

    arguments = {key: value(sample) for key, sample in given.items()} | changes
    result = eval(f"root.{member.python}", {"root": keras_compat})(**arguments)
    if isinstance(result, keras.Layer):
        result(*map(value, samples.layer_inputs(name)))
    return result


ARRAYS = {name: test_surface.to_backend(array) for name, array in samples.ARRAYS.items()}
NEEDS_SIZE = ("Ops.Image.ReconstructPatches", "same")
SAMPLED = {
    path: member
    for path, member in test_surface.MEMBERS.items()
    if not member.alias_of and not re.search("TFSM|Input|Einsum$|Meshgrid|Rearrange", path)
}


@pytest.mark.slow
def test_keras_takes_every_string_that_a_tooltip_offers():
    # These need other arguments than the samples, whatever the string.
    apart = re.compile(r"tf_idf|rel_|channels_|mixed_|\W")
    tried, refused = set(), []
    for path, member in SAMPLED.items():
        factory, _, name = path.rpartition(".")
        for parameter in member.parameters:
            text = words.sentence(factory, name, parameter.name)
            for option in re.findall(r'"([^"]+)"', text):
                key = (path if "tring" in parameter.type else text, parameter.name, option)
                if key in tried or apart.search(option) or key[::2] == NEEDS_SIZE:
                    continue
                tried.add(key)
                try:
                    made(member, **{parameter.name: option})
                except Exception as error:
                    refused.append(f"{path}({parameter.name}={option}): {error}"[:200])
    assert refused == []
    assert len(tried) > 300


@pytest.mark.slow
def test_each_weight_that_csharp_names_is_there():
    subtypes = manifest.read_all()[manifest.SUBTYPES]
    checked = 0
    for declaration, members in subtypes.items():
        properties = [member for member in members.values() if member.is_property]
        if not properties:
            continue
        name = declaration.split()[0]
        changes = {
            "Attention": {"use_scale": True},
            "EinsumDense": {"bias_axes": "c"},
            "Normalization": {"mean": None, "variance": None},
            "ReversibleEmbedding": {"tie_weights": False},
        }
        layer = made(SAMPLED[f"Layers.{name}"], **changes.get(name, {}))
        for member in properties:
            key, checked = member.python.rpartition(".")[2], checked + 1
            if "Variable" in member.returns:
                assert key in [weight.name for weight in layer.weights], member.python
            else:
                assert isinstance(getattr(layer, key), keras.Layer), member.python
    assert checked > 70
