"""tiny-cuda-nn's JSON, and the model that it describes."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from keras_compat._jobs import config, network
from keras_compat._jobs.formulas import ACTIVATIONS, LOSSES

REFERENCE = Path(__file__).parents[2] / "examples/jobs/reference.json"
X = np.random.default_rng(0).random((6, 3)).astype("float32")


def build(n_inputs=3, n_outputs=1, **sections):
    return network.build(config.parse(json.dumps(sections)), n_inputs, n_outputs)


def encoded(model, x):
    first = next(layer for layer in model.layers if isinstance(layer, kc.layers.Dense))
    return kc.Model(model.input, first.input)(x).numpy()


def test_the_defaults():
    job = config.parse("{}")
    assert (job.loss.otype, job.optimizer.otype, job.encoding["n_bins"]) == (
        "RelativeL2",
        "Adam",
        16,
    )
    assert (job.optimizer["epsilon"], job.optimizer["l2_reg"]) == (1e-8, 1e-8)
    assert (job.network["activation"], job.network["output_activation"]) == ("ReLU", "None")
    shapes = [tuple(weight.shape) for weight in build().weights]
    assert shapes == [(48, 128), *[(128, 128)] * 4, (128, 1)]


def test_the_reference_job_is_a_bias_free_mlp_over_a_padded_encoding():
    model = network.build(config.read(REFERENCE), 11, 1)
    x = np.random.default_rng(0).random((4, 11)).astype("float32")
    values = np.hstack([kc.layers.OneBlob(32)(x[:, :9]), x[:, 9:], np.ones((4, 14))])
    *hidden, last = model.get_weights()
    assert [matrix.shape for matrix in hidden] == [(304, 128), *[(128, 128)] * 4]
    for matrix in hidden:
        values = np.maximum(values @ matrix, 0)
    np.testing.assert_allclose(model(x), 1 / (1 + np.exp(-values @ last)), atol=1e-6)


def test_a_composite_of_frequency_and_identity_and_its_file(tmp_path):
    nested = [
        {"otype": "frequency", "n_frequencies": 2},
        {"otype": "IDENTITY", "n_dims_to_encode": 1, "scale": 2, "offset": -1},
    ]
    model = build(encoding={"otype": "Composite", "nested": nested})
    waves = [f(n * np.pi * X[:, i]) for i in (0, 1) for n in (1, 2) for f in (np.sin, np.cos)]
    expected = np.column_stack([*waves, 2 * X[:, 2] - 1, np.ones((6, 7))])
    np.testing.assert_allclose(encoded(model, X), expected, atol=1e-6)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(
        kc.load_model(tmp_path / "model.keras", compile=False)(X), model(X)
    )


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_survives_saving(tmp_path, name):
    expected = {
        "None": -1,
        "ReLU": 0,
        "LeakyReLU": -0.01,
        "Exponential": 1 / np.e,
        "Sine": np.sin(-1),
        "Sigmoid": 1 / (1 + np.e),
        "Squareplus": (5**0.5 - 1) / 2,
        "Softplus": np.log1p(1 / np.e),
        "Tanh": np.tanh(-1),
    }[name]
    model = build(1, network={"n_hidden_layers": 0, "output_activation": name.lower()})
    model.set_weights([-np.ones((16, 1))])  # the bins sum to one
    model.save(tmp_path / "model.keras")
    loaded = kc.load_model(tmp_path / "model.keras", compile=False)
    np.testing.assert_allclose(loaded(X[:1, :1]), [[expected]], atol=1e-6)


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_and_its_slope_for_a_target_of_2_and_a_prediction_of_a_half(name):
    value, slope = {
        "L2": (2.25, -3),
        "RelativeL2": (2.25 / 0.26, -3 / 0.26),
        "RelativeL2Luminance": (2.25 / 0.26, -3 / 0.26),
        "L1": (1.5, -1),
        "RelativeL1": (1.5 / 0.51, -1 / 0.51),
        "MAPE": (1.5 / 2.01, -1 / 2.01),
        "SMAPE": (1.5 / 1.26, -1 / 1.26),
        "CrossEntropy": (2 * np.log(2), -4),
        "Variance": (4, -16),
    }[name]
    prediction = tf.Variable([[0.5] * 3])
    with tf.GradientTape() as tape:
        losses = LOSSES[name](tf.fill((1, 3), 2.0), prediction)
    np.testing.assert_allclose(losses, [[value] * 3], rtol=1e-6)
    np.testing.assert_allclose(tape.gradient(losses, prediction), [[slope] * 3], rtol=1e-6)


@pytest.mark.parametrize("otype", ["SGD", "Adam"])
def test_one_step_adds_l2_reg_times_the_weight_to_the_gradient(otype):
    model = build(
        loss={"otype": "L2"},
        optimizer={"otype": otype, "learning_rate": 0.1, "l2_reg": 0.5},
        encoding={"otype": "Identity"},
        network={"otype": "CutlassMLP", "n_hidden_layers": 0},
    )
    (before,), inputs, y = model.get_weights(), encoded(model, X), X[:, :1]
    gradient = 2 * inputs.T @ (inputs @ before - y) / len(X) + 0.5 * before
    model.train_on_batch(X, y)
    step = gradient if otype == "SGD" else np.sign(gradient)
    np.testing.assert_allclose(model.get_weights()[0], before - 0.1 * step, atol=1e-5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"], ids=["crlf", "cr"])
def test_a_file_as_an_editor_saves_it(tmp_path, encoding, newline):
    text = f'/* Müller\'s "job",\n // over two lines */{REFERENCE.read_text("utf-8")}'
    (tmp_path / "job.json").write_text(text, encoding, newline=newline)
    assert config.read(tmp_path / "job.json") == config.read(REFERENCE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"los": {}}', 'key "los" in the config. Accepted: loss, optimizer, encoding, network.'),
        ('{"encoding": {"nBins": 4}}', '"nBins" in encoding (OneBlob). Accepted: otype, n_bins,'),
        ('{"optimizer": {"otype": "Lion"}}', 'optimizer.otype "Lion". Accepted: Adam, SGD.'),
        ('{"network": {"activation": "a//b"}}', 'network.activation "a//b". Accepted: None, ReLU'),
        ('{"network": {"n_neurons": 1e9}}', "n_neurons must be a whole number from 1 to 4096"),
        ('{"network": {"n_neurons": true}}', "n_neurons must be a whole number"),
        ('{"optimizer": {"learning_rate": NaN}}', "learning_rate must be a number, 0 or more"),
        ('{"optimizer": {"adabound": true}}', "adabound must be false"),
        ('{"loss": "L2"}', 'Expected an object, in braces, for loss. Received: "L2"'),
        ('{"loss": {}, "loss": {}}', '"loss" is given twice'),
        ('/* a\nb */ {"loss": }', "line 2, column 15"),
        ("{} /* never closed", "line 1, column 4"),
        ('{"encoding": {"otype": "Composite", "nested": [{}, {}]}}', "only one encoding may"),
        ('{"encoding": {"n_dims_to_encode": 4}}', "encodes 4 inputs, but the data has 3"),
        ('{"loss": {"otype": "RelativeL2Luminance"}}', "needs 3 outputs"),
        ('{"network": {"n_neurons": 4096, "n_hidden_layers": 64}}', "The limit is 134,217,728"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        network.build(config.parse(text), 3, 1)
