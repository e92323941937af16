"""`keras-compat train`."""

import importlib.resources
import re

import numpy as np
import pytest
from PIL import Image

import keras_compat as kc
from bridge import cli
from bridge.tooling import sdk
from keras_compat._jobs.sources import Photograph
from tests.bridge_tests import dotnet

JOBS = dotnet.ROOT / "examples/jobs"


@pytest.fixture
def train(tmp_path, capsys, monkeypatch):
    """Runs the command where there is no .NET to be found, and returns its code and its text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sdk, "ensure", lambda: pytest.fail("train must not need .NET"))

    def run(*arguments):
        code = cli.main(["train", *map(str, arguments)])
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def shards(tmp_path):
    folder, random = tmp_path / "rows [1]", np.random.default_rng(0)
    folder.mkdir()
    for name, count in [("TRAIN.0", 3000), ("TRAIN.1", 1001), ("EVAL.0", 300)]:
        x = random.random((count, 11))
        y = 0.5 + 0.2 * np.sin(2 * np.pi * x[:, 0]) + 0.2 * x[:, 10]
        np.save(folder / f"{name}.merged.npy", np.column_stack([x, y]))
    return folder


def figure(text, label):
    return float(re.search(rf"^{label}: ([\d.e-]+)", text, re.M)[1])


def test_the_reference_job_learns_and_its_model_loads(train, shards, tmp_path):
    code, text = train(JOBS / "reference.json", shards, "--steps", 100)
    assert code == 0, text
    assert "4,001 examples" in text
    assert "step 100/100: MAPE" in text
    x, y = np.hsplit(np.load(shards / "EVAL.0.merged.npy"), [11])
    predictions = kc.load_model(tmp_path / "output/model.keras").predict_on_batch(x)
    error, of_the_mean = (np.mean(abs(p - y) / (abs(y) + 0.01)) for p in (predictions, y.mean()))
    assert figure(text, "evaluation MAPE") == pytest.approx(error, rel=1e-4)
    assert error < of_the_mean / 2
    assert Image.open(tmp_path / "output/loss.png").format == "PNG"


def test_one_blob_beats_identity_by_5_db_on_a_photograph(train, tmp_path):
    sample = importlib.resources.files("sklearn.datasets.images") / "flower.jpg"
    Image.open(str(sample)).reduce(8).save(tmp_path / "small.png")
    psnr = {}
    for name in ("identity", "oneblob"):
        code, text = train(JOBS / f"photograph_{name}.json", "small.png", "--steps", 300)
        assert code == 0, text
        psnr[name] = figure(text, "PSNR")
    assert psnr["oneblob"] >= psnr["identity"] + 5
    given, fitted = (
        np.asarray(Image.open(name), float) for name in ("small.png", "output/fitted.png")
    )
    measured = 10 * np.log10(255**2 / np.mean((given - fitted) ** 2))
    assert measured == pytest.approx(psnr["oneblob"], abs=0.1)


def test_without_data_any_config_fits_the_sample_photograph(train, tmp_path):
    (tmp_path / "job.json").write_text(
        '{"encoding": {"n_dims_to_encode": 9}, "network": {"n_hidden_layers": 0}}'
    )
    code, text = train("job.json", "--steps", 1)
    assert code == 0, text
    assert "OneBlob encodes both" in text
    assert Image.open(tmp_path / "output/fitted.png").size == (640, 427)


def test_a_16_bit_photograph_is_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 13107]], "uint16")).save(tmp_path / "deep.png")
    centres, colours = Photograph(tmp_path / "deep.png").take(np.array([1]))
    np.testing.assert_allclose(centres, [[0.75, 0.5]])
    np.testing.assert_allclose(colours, [[0.2] * 3])


def change(name, edit):
    return lambda folder: np.save(folder / name, edit(np.load(folder / name)))


def with_nan(rows):
    rows[7, 3] = np.nan
    return rows


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (change("TRAIN.1.merged.npy", with_nan), "TRAIN.1.merged.npy: row 7, column 3, is nan"),
        (change("EVAL.0.merged.npy", lambda rows: rows[:, 1:]), "has 11 inputs, but"),
        (change("EVAL.0.merged.npy", lambda rows: rows[:0]), "Its shape is (0, 12)"),
        (lambda folder: (folder / "EVAL.0.merged.npy").unlink(), "EVAL.*.merged.npy"),
    ],
    ids=["nan", "narrower", "empty", "missing"],
)
def test_bad_shards_are_named_and_the_earlier_model_stays(train, shards, tmp_path, damage, message):
    damage(shards)
    (tmp_path / "model.keras").write_text("earlier")
    code, text = train(JOBS / "reference.json", shards, "--steps", 200, "--output", ".")
    assert code == 1
    assert message in text
    assert (tmp_path / "model.keras").read_text() == "earlier"


def test_a_run_that_diverges_saves_nothing(train, shards, tmp_path):
    (tmp_path / "job.json").write_text(
        '{"loss": {"otype": "L2"}, "optimizer": {"otype": "SGD", "learning_rate": 1e20}}'
    )
    code, text = train("job.json", shards, "--steps", 60)
    assert code == 1
    assert "no model was saved" in text
    assert list((tmp_path / "output").iterdir()) == []


def test_what_is_no_photograph_is_named(train):
    code, text = train(JOBS / "reference.json", JOBS / "reference.json")
    assert code == 1
    assert "reference.json is not an image" in text
