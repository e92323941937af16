"""Parts written in C#: the slow cases, and whole programs beside the same in stock Keras."""

import re
import sys

import keras
import numpy as np
import pytest

from tests.bridge_tests import dotnet, stock_twins

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parts")


@pytest.fixture(scope="module")
def process(folder):
    shared = dotnet.SharedProcess("api", folder)
    yield shared
    shared.close()


def in_stock_keras(program):
    keras.utils.set_random_seed(0)
    return getattr(stock_twins, program.lower())()


@pytest.mark.parametrize("case", dotnet.cases("api", "Slow"))
def test_case(process, case):
    process.check(case)


@pytest.mark.parametrize("program", ["Cell", "Optimizer", "Wgan"])
def test_the_curves_and_weights_are_stock_kerass(process, folder, program):
    process.check(f"Twins.{program}")
    theirs = in_stock_keras(program)
    with np.load(folder / f"{program}.npz") as ours:
        assert len(ours) == len(theirs)
        for index, expected in enumerate(theirs):
            np.testing.assert_allclose(ours[str(index)], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("example", "most"), [("transformer", 0.4), ("vae", 28)])
def test_the_example_learns_as_in_stock_keras(tmp_path, example, most):
    source = dotnet.ROOT / f"examples/{example}.cs"
    result = dotnet.run([sys.executable, "-m", "bridge", "run", source], tmp_path)
    assert result.returncode == 0, result.stderr
    assert "warning:" not in result.stderr
    loss = float(re.search(r"^validation loss: (\S+)$", result.stdout, re.M)[1])
    assert loss < most
    assert loss == pytest.approx(in_stock_keras(example), rel=1e-3)


def test_a_sequential_model_with_its_own_step_opens_in_stock_keras(process, folder):
    process.check("StepCases.SaveASumWithItsOwnStep")
    assert keras.saving.load_model(folder / "sum.keras")(np.array([[1.0, 2, 3, 4]])) == 10
