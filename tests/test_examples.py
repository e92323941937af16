"""The examples, run as a user runs them."""

import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from keras_compat.data.digits import load_digits
from tests.bridge_tests import dotnet
from tests.keras_tests.test_idx import write_folder

EXAMPLES = dotnet.ROOT / "examples"
# Our own progress, and the notice that TensorFlow prints at any log level on some processors.
EXPECTED_LOG = re.compile(r"^keras-compat:|before absl::InitializeLog|oneDNN custom operations")
IN_STOCK_KERAS = """
import sys, keras, numpy as np
predictions = keras.saving.load_model("output/model.keras").predict(np.load("x.npy"), verbose=0)
assert not {"keras_compat", "gradients", "bridge"} & set(sys.modules)
np.save("predictions.npy", predictions)
"""


def run(folder, *command):
    return dotnet.run([sys.executable, *command], folder)


def demo(folder, *arguments):
    return run(folder, "-m", "bridge", "run", EXAMPLES / "digits.cs", *arguments)


def test_the_demo_learns_the_digits_and_its_file_opens_in_stock_keras(tmp_path):
    import keras_compat as kc

    result = demo(tmp_path)
    assert result.returncode == 0, result.stderr
    accuracy = float(re.search(r"^test accuracy: (\d\.\d{4})$", result.stdout, re.M)[1])
    assert accuracy >= 0.97
    assert Image.open(tmp_path / "output/loss.png").format == "PNG"

    _, (x, y) = load_digits()
    np.save(tmp_path / "x.npy", x)
    subprocess.run([sys.executable, "-c", IN_STOCK_KERAS], cwd=tmp_path, check=True, timeout=200)
    stock = np.load(tmp_path / "predictions.npy")
    ours = kc.load_model(tmp_path / "output/model.keras").predict(x, verbose=0)
    np.testing.assert_allclose(ours, stock, atol=1e-5 * np.abs(stock).max())
    assert round(np.mean(stock.argmax(1) == y), 4) == accuracy


def test_the_demo_refuses_a_truncated_file_by_name(tmp_path):
    write_folder(tmp_path)
    labels = tmp_path / "train-labels.idx1-ubyte"
    labels.write_bytes(labels.read_bytes()[:-1])
    result = demo(tmp_path, "--data", tmp_path)
    assert result.returncode == 1
    assert f"{labels} is truncated" in result.stderr
    assert not (tmp_path / "output").exists()


@pytest.mark.slow
def test_rounded_weights_train_only_straight_through(tmp_path):
    result = run(tmp_path, EXAMPLES / "straight_through.py")
    flat, straight = map(float, re.findall(r": (\d\.\d+)", result.stdout))
    assert flat < 0.2
    assert straight > 0.93


@pytest.mark.slow
def test_guided_backpropagation_draws_maps_that_differ_from_the_plain_ones(tmp_path):
    result = run(tmp_path, "-m", "bridge", "run", EXAMPLES / "guided_backprop.cs", "maps.png")
    assert result.returncode == 0, result.stderr
    digits, plain, guided = np.split(np.asarray(Image.open(tmp_path / "maps.png"), float), 3)
    assert np.abs(plain - guided).mean() > 1
    likeness = [np.corrcoef(digits.ravel(), maps.ravel())[0, 1] for maps in (plain, guided)]
    assert likeness[1] > likeness[0]


@pytest.mark.slow
def test_the_tabular_classifier_learns_and_serves(tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    result = run(tmp_path, "-m", "bridge", "run", EXAMPLES / "tabular.cs")
    noise = [line for line in result.stderr.splitlines() if not EXPECTED_LOG.search(line)]
    assert (result.returncode, noise) == (0, [])
    assert float(re.search(r"test accuracy: (\S+)", result.stdout)[1]) > 0.9
    assert re.search(r"of class (\d), and the export says \1", result.stdout)


@pytest.mark.slow
def test_the_gan_learns_where_digits_have_ink(tmp_path):
    result = run(tmp_path, "-m", "bridge", "run", EXAMPLES / "gan.cs", "15")
    assert result.returncode == 0, result.stderr
    drawn = np.asarray(Image.open(tmp_path / "output/gan.png"), float).reshape(8, 8, 8, 8)
    real = load_digits()[0][0].mean(0)
    assert np.corrcoef(drawn.mean((0, 2)).ravel(), real.ravel())[0, 1] > 0.8
