import pytest

from bridge.generator import doc_tables, keras_api, manifest, update
from bridge.generator.manifest import Member, Parameter
from tests.bridge_tests.dotnet import ROOT

UNITS, BIAS = Parameter("units", "int"), Parameter("use_bias", "bool", "True")


def layers(*parameters):
    return {"Layers": {"Dense": Member("layers.Dense", "Layer", list(parameters))}}


def test_the_manifest_covers_the_installed_keras():
    committed = manifest.read_all()
    for stem, classes in keras_api.as_manifest().items():
        assert update.merge(committed[stem], classes) == committed[stem], "run the update"


def test_a_new_keras_cannot_move_retype_or_remove_a_parameter():
    inserted = Parameter("rank", "int", "None")
    newer = layers(inserted, Parameter("use_bias", "string", "'auto'"))
    kept = Parameter("use_bias", "bool", "'auto'")
    assert update.merge(layers(UNITS, BIAS), newer) == layers(UNITS, kept, inserted)
    assert update.merge(layers(UNITS), {}) == layers(UNITS)
    with pytest.raises(ValueError, match=r"now requires \['size'\]"):
        update.merge(layers(UNITS), layers(UNITS, Parameter("size", "int")))


def test_under_three_percent_is_unbound():
    for bound, unbound in doc_tables.coverage().values():
        assert unbound / (bound + unbound) < 0.03


def test_the_generated_docs_are_current():
    for path, text in doc_tables.generated(ROOT / "docs").items():
        assert path.read_text("utf-8") == text, "run: python -m bridge.tooling.maintenance docs"
