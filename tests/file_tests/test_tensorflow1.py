"""SavedModels and frozen graphs of TensorFlow 1.15, from `fixtures/write_tensorflow1.py`."""

import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.file_tests.support import X, assert_close, assert_refused, unpack

NAMES = ["reference_variables", "resource_variables", "loop", "default_input", "training_graph"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return unpack("graphs-of-tensorflow-1", tmp_path_factory.mktemp("tensorflow1") / "run [1]")


@pytest.mark.parametrize(
    "file", [*NAMES, "table", "asset", *(f"{n}.pb" for n in [*NAMES, "table"])]
)
def test_it_predicts_as_the_session_did(folder, file, caplog):
    recorded = np.load(folder / f"{file.removesuffix('.pb')}.npz")
    model = kc.load_model(folder / file)
    assert_close(model(recorded["x"]), recorded["y"])
    assert caplog.messages == []
    assert_close(model.predict(recorded["x"], batch_size=2, verbose=0), recorded["y"])


def test_a_frozen_graph_can_be_exported(folder, tmp_path):
    recorded = np.load(folder / "loop.npz")
    kc.load_model(folder / "loop.pb").export(tmp_path)
    assert_close(kc.load_model(tmp_path)(recorded["x"]), recorded["y"])


@pytest.mark.parametrize("file", ["reference_variables", "table.pb"])
def test_an_export_that_would_lose_values_is_refused(folder, tmp_path, file):
    with pytest.raises(ValueError, match="would lose the values"):
        kc.load_model(folder / file).export(tmp_path)


def write_graph(path, build):
    with tf.Graph().as_default() as graph:
        build(*(tf.compat.v1.placeholder(tf.float32, (None, 4), name) for name in "ba"))
    tf.io.write_graph(graph, str(path.parent), path.name, as_text=path.suffix == ".pbtxt")
    return path


def two_ends(b, a):
    tf.negative(tf.subtract(b, a, name="gap"), name="negated")
    tf.split(b, 2, axis=1, name="halves")
    tf.math.square(b, name="squared")


@pytest.mark.parametrize("name", ["graph.pb", "graph.pbtxt"])
def test_the_ends_are_found_or_named(tmp_path, name):
    path = write_graph(tmp_path / name, two_ends)
    whole = kc.load_model(path)([3 * X, X])
    assert list(whole) == ["negated", "halves", "squared"]
    assert_close(whole["negated"], -2 * X)
    assert_close(kc.load_model(path, inputs=["a", "b:0"], outputs=["gap"])([3 * X, X]), -2 * X)
    assert_close(kc.load_model(path, outputs=["halves:1"])(X), X[:, 2:])
    assert_close(kc.load_model(path, inputs=["gap"], outputs=["negated"])(X), -X)


def test_wrong_ends_are_explained(tmp_path, folder):
    path = write_graph(tmp_path / "graph.pb", two_ends)
    assert_refused(path, "no node 'y'.*starts at b, a and ends at negated, halves", outputs=["y"])
    assert_refused(path, "also depend on b", inputs=["a"], outputs=["gap"])
    assert_refused(folder / "loop", "not a frozen graph", outputs=["out/y"])
    path.write_bytes(path.read_bytes()[:100])
    assert_refused(path, "truncated")


def test_only_what_the_outputs_need_is_checked(tmp_path):
    def build(b, a):
        tf.io.read_file("note", name="read")
        tf.multiply(b, tf.Variable(2.0, name="weight"), name="weighted")
        tf.negative(a, name="negated")

    path = write_graph(tmp_path / "graph.pb", build)
    assert_refused(path, "not frozen.*weight", outputs=["weighted"])
    assert_refused(path, "op ReadFile", outputs=["read", "negated"])
    assert_close(kc.load_model(path, outputs=["negated"])(X), -X)


@pytest.mark.parametrize("scales", [False, True])
def test_a_graph_of_2015(tmp_path, scales):
    """An empty shape then meant any shape, and TensorFlow has since dropped this op."""
    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, (), "x")
        names = [tf.constant([value]).op.name for value in (1.0, 3.0, 5.0, 7.0)]
    old = graph.as_graph_def()
    old.versions.producer = 0
    node = old.node.add(name="y", op="BatchNormWithGlobalNormalization", input=["x", *names])
    node.attr["T"].type = tf.float32.as_datatype_enum
    node.attr["variance_epsilon"].f = 1
    node.attr["scale_after_normalization"].b = scales
    (tmp_path / "old.pb").write_bytes(old.SerializeToString())
    x = X.reshape(-1, 2, 2, 1)
    assert_close(kc.load_model(tmp_path / "old.pb")(x), (x - 1) / 2 * (7 if scales else 1) + 5)
