"""An export keeps names, prints nothing, checks itself, and names the layer that it fails on."""

import json
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from keras_compat import layers
from keras_compat._files.export import exporting
from keras_compat._files.export.errors import NotConvertibleError
from keras_compat._files.export.onnx import tracing
from tests.file_tests.onnx_support import Exported, encoder, floats, stirred

IDS = np.random.default_rng(0).integers(0, 1000, (40, 16), "int32")


def two_ways():
    b, a = kc.Input((2,), name="b"), kc.Input((2,), name="a-1")
    return kc.Model([b, a], [layers.Add(name="sum")([b, a]), layers.Subtract(name="gap")([b, a])])


def around(*body, shape=(4,), **options):
    return kc.Sequential([kc.Input(shape, **options), *body])


def test_a_file_has_the_names_their_order_and_the_class_names(tmp_path):
    model = two_ways()
    model.class_names = ["no", 'sí "yes"']
    exported = Exported(model, tmp_path)
    assert [entry.name for entry in exported.session.get_inputs()] == ["b", "a-1"]
    assert [entry.name for entry in exported.session.get_outputs()] == ["sum", "gap"]
    assert json.loads(exported.file.metadata_props[0].value) == model.class_names
    exported.assert_agrees(floats(64, 2), floats(2, 64).T)
    (entry,) = Exported(model, tmp_path, class_names=("x", "y")).file.metadata_props
    assert (entry.key, entry.value) == ("class_names", '["x", "y"]')


def test_a_saved_model_records_them(tmp_path):
    two_ways().export(tmp_path, class_names=["x", "y"])
    record = json.loads((tmp_path / "assets.extra" / "keras_compat.json").read_text())
    assert record == {"inputs": ["b", "a_1"], "outputs": ["sum", "gap"], "class_names": ["x", "y"]}


def test_the_extension_picks_the_format_unless_one_is_given(tmp_path):
    model = two_ways()
    model.export(tmp_path / "new" / "upper.ONNX")
    model.export(tmp_path / "plain", format="onnx")
    model.export(tmp_path / "folder.onnx", format="tf_saved_model")
    assert (tmp_path / "new" / "upper.ONNX").is_file() and (tmp_path / "plain").is_file()
    assert (tmp_path / "folder.onnx" / "saved_model.pb").is_file()


def test_inputs_that_are_unused_or_returned_and_outputs_that_repeat(tmp_path):
    x, unused = kc.Input((2,), name="x"), kc.Input((1,), name="unused")
    y = layers.Dense(2)(x)
    exported = Exported(kc.Model([unused, x], [y, x, layers.Identity()(y)]), tmp_path)
    exported.assert_agrees(floats(3, 1), floats(3, 2))


QUIET = """
import logging, sys
import numpy as np
import keras_compat as kc
from keras_compat import layers

ids = kc.Input((None,))
x = layers.Embedding(9, 32, mask_zero=True)(ids)
x = layers.GRU(32, return_sequences=True)(x)
x = layers.LayerNormalization()(layers.MultiHeadAttention(2, 4)(x, x))
x = layers.Conv1D(4, 2, groups=2, activation="gelu")(x)
model = kc.Model(ids, layers.Dense(2, dtype="float64")(x[:, 0]))
assert "onnx" not in sys.modules
print("from here", file=sys.stderr, flush=True)
model.export("model.onnx")
model.export("small.onnx", quantize="int8", sample=np.ones((2, 3)))
assert not logging.root.handlers
"""


def test_it_prints_nothing(tmp_path):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TF_")}
    environment["PYTHONPATH"] = str(Path(kc.__file__).parents[1])
    result = subprocess.run(
        [sys.executable, "-c", QUIET], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert (result.stdout, result.stderr.partition("from here\n")[2]) == ("", "")


def test_it_leaves_the_model_and_logging_as_they_were(tmp_path):
    model = around(layers.LSTM(3, dropout=0.5), layers.BatchNormalization(), shape=(2, 4))
    logger = logging.getLogger("tf2onnx")

    def state():
        values = [variable.numpy().tolist() for variable in model.variables]
        methods = [{k: v for k, v in vars(layer).items() if callable(v)} for layer in model.layers]
        return values, methods, logger.level, logger.propagate, list(logger.handlers)

    before = state()
    model.export(tmp_path / "model.onnx")
    assert state() == before


def test_another_thread_can_call_the_model_meanwhile(tmp_path):
    normalization, answers = layers.LayerNormalization(), []

    def calling_from_another_thread(x):
        thread = threading.Thread(
            target=lambda: answers.append(normalization(floats(1, 4)).numpy())
        )
        thread.start()
        thread.join()
        return x

    model = around(normalization, layers.Lambda(calling_from_another_thread, (4,)))
    model.export(tmp_path / "model.onnx")
    assert len(answers) > 1 and (np.array(answers) == answers[-1]).all()


class Counting(layers.Layer):
    def build(self, shape):
        self.calls = self.add_weight((), "zeros", trainable=False, name="calls")

    def call(self, x):
        self.calls.assign_add(1)
        return x + self.calls


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: around(around(layers.Lambda(tf.math.digamma, name="odd"))),
            r"odd \(Lambda\).*no form of Digamma",
        ),
        (
            lambda: around(layers.LSTM(2, stateful=True, name="kept"), shape=(3, 2), batch_size=1),
            r"kept \(LSTM\).*stateful",
        ),
        (lambda: around(Counting(name="tally")), "each call changes .*tally/calls"),
        (
            lambda: around(
                layers.StringLookup(vocabulary=["a"], num_oov_indices=2, name="hashed"),
                dtype="string",
            ),
            r"hashed \(StringLookup\)",
        ),
    ],
)
def test_what_does_not_convert_is_named_and_the_old_file_stays(tmp_path, make, message):
    path = tmp_path / "model.onnx"
    path.write_text("old")
    with pytest.raises(NotConvertibleError, match=f"{message}.*Export a SavedModel"):
        make().export(path)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_a_model_too_large_for_one_file_is_refused(monkeypatch):
    monkeypatch.setattr(tracing, "MAX_WEIGHT_BYTES", 3000)
    with pytest.raises(NotConvertibleError, match="3,200 bytes, and one file holds under 2 GiB"):
        exporting.onnx_bytes(around(layers.Dense(200, use_bias=False)))


def differing(when_traced):
    """A layer that hands its input on, except in a trace."""
    return layers.Lambda(lambda x: x if tf.executing_eagerly() else when_traced(x), lambda s: s)


@pytest.mark.parametrize(
    "body",
    [
        lambda: [differing(lambda x: x * 1.01)],
        lambda: [differing(lambda x: x[::-1])],  # right for a batch of one
        lambda: [differing(lambda x: x[:, :7])],  # right for short sequences
        lambda: [differing(lambda x: x * np.nan)],
        lambda: [differing(tf.abs), layers.Rescaling(1e-12)],
        lambda: [differing(tf.abs), layers.Rescaling(1e-5), layers.Softmax()],
        lambda: [differing(tf.abs), layers.Rescaling(1e-3, 100.0)],
    ],
    ids=["scale", "batch", "length", "nan", "tiny", "nearly uniform", "nearly constant"],
)
def test_a_disagreement_is_an_error(tmp_path, body):
    with pytest.raises(NotConvertibleError, match="does not give the model's answers"):
        around(*body(), shape=(None, 4)).export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_rounding_that_a_deep_network_magnifies_is_not(tmp_path):
    wild = kc.initializers.RandomNormal(stddev=0.6, seed=0)
    model = around(*[layers.Dense(64, "tanh", kernel_initializer=wild) for _ in range(24)])
    x = floats(8, 4)
    assert np.abs(Exported(model, tmp_path).run(x)[0] - model(x)).max() > 1e-3


def test_a_model_that_takes_only_certain_inputs_needs_a_sample(tmp_path):
    table = tf.range(3.0)
    model = around(
        layers.Lambda(lambda x: tf.gather(table, x - 1000), (2,)), shape=(2,), dtype="int32"
    )
    with pytest.raises(NotConvertibleError, match="Give a sample"):
        model.export(tmp_path / "model.onnx")
    Exported(model, tmp_path, sample=[[1000, 1002]]).assert_agrees(
        np.array([[1001, 1000]], "int32")
    )


def test_int8_is_small_close_and_safe_without_vnni(tmp_path):
    model = stirred(encoder(blocks=2, width=128, words=1000))
    exact = Exported(model, tmp_path)
    size, (expected,) = exact.path.stat().st_size, exact.run(IDS)
    small = Exported(model, tmp_path, quantize="int8", sample=IDS)
    assert small.path.stat().st_size < size / 3
    actual = np.concatenate([small.run(IDS[:32])[0], small.run(IDS[32:])[0]])
    assert small.moved == pytest.approx(
        np.linalg.norm(actual - expected) / np.linalg.norm(expected), 0.01
    )
    assert 0 < small.moved < 0.05
    assert small.nodes["MatMulInteger"] == 12 and "MatMulInteger" not in small.nodes_run
    factors = {node.input[1] for node in small.file.graph.node if node.op_type == "MatMulInteger"}
    largest = max(
        np.abs(np.frombuffer(tensor.raw_data, "int8").astype(int)).max()
        for tensor in small.file.graph.initializer
        if tensor.name in factors
    )
    assert 2 * 255 * largest < 2**15

    with pytest.raises(ValueError, match=f"moved by {small.moved:.3g} of their size"):
        model.export(
            tmp_path / "refused.onnx", quantize="int8", sample=IDS, tolerance=small.moved / 2
        )
    assert not (tmp_path / "refused.onnx").exists()


def test_int8_shrinks_convolutions_and_recurrent_layers(tmp_path):
    body = [layers.Conv1D(64, 3), layers.LSTM(64, return_sequences=True), layers.GRU(64)]
    model, x = around(*body, shape=(6, 32)), floats(5, 6, 32)
    small = Exported(model, tmp_path, quantize="int8", sample=x)
    assert small.path.stat().st_size < 4 * model.count_params() / 3
    small.assert_agrees(x, tolerance=0.02)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.onnx", {"quantize": "int4", "sample": floats(1, 4)}, 'takes "int8"'),
        ("m.onnx", {"quantize": "int8"}, "needs a sample"),
        ("m.onnx", {"tolerance": 0.1}, "Give both"),
        ("m.onnx", {"quantize": "int8", "sample": floats(1, 4), "tolerance": np.nan}, "0 or more"),
        ("m.onnx", {"sample": floats(1, 5)}, r"must be float32 of shape \(None, 4\)"),
        ("m.onnx", {"sample": floats(0, 4)}, "is empty"),
        ("m.onnx", {"sample": {"other": floats(1, 4)}}, r"has \['other'\]"),
        ("m.onnx", {"quantize": "int8", "sample": floats(1, 4) * np.nan}, "answers NaN"),
        ("m", {"quantize": "int8", "sample": floats(1, 4)}, "are for ONNX"),
    ],
)
def test_bad_options(tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        around(layers.Dense(2)).export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
