"""What is saved loads with the same predictions and trains on alike, or is refused when saved."""

import io
import pickle
import random
import warnings

import numpy as np
import pytest

import keras_compat as kc
from tests.file_tests.random_models import NAMES, random_case

pytestmark = pytest.mark.filterwarnings("ignore:The token .* is saved, but stock Keras")


def whole(ending, **options):
    def round_trip(model, path, fresh):
        model.save(f"{path}{ending}", **options)
        return kc.load_model(f"{path}{ending}")

    return round_trip


def weights(ending, **options):
    def round_trip(model, path, fresh):
        model.save_weights(f"{path}{ending}", **options)
        other = fresh()
        other.load_weights(f"{path}{ending}")
        return other

    return round_trip


def through_a_stream(model, path, fresh):
    model.save(stream := io.BytesIO())
    return kc.load_model(stream)


FORMATS = {
    ".keras": whole(".keras"),
    "folder": whole("", zipped=False),
    ".h5": whole(".h5"),
    "weights": weights(".weights.h5"),
    "shards": weights(".weights.json", max_shard_size=1000 / 2**30),
    "stream": through_a_stream,
    "pickle": lambda model, path, fresh: pickle.loads(pickle.dumps(model)),
}


def future_of(model, case):
    """The answers now, and all that two more steps of training leave."""
    seen = {"answers": model(case.x, training=False)}
    for _ in range(2):
        model.train_step((case.x, case.y))
    state = [*model.weights, *model.optimizer.variables]
    seen.update((f"variable {index}", variable.value) for index, variable in enumerate(state))
    return {name: value.numpy().astype("float64") for name, value in seen.items()}


def check_round_trips(seed, folder, formats):
    case, names = random_case(seed), random.Random(seed).choices(NAMES, k=2)
    (folder := folder / names[0]).mkdir()
    case.model.train_step((case.x, case.y))

    def fresh():
        model = random_case(seed, salt=1).model
        model.optimizer.build(model.trainable_variables)
        return model

    copies = {}
    for name in formats:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", ".*(Skipping|loaded without|keeps its)")
                copies[name] = FORMATS[name](case.model, folder / f"{names[1]} model", fresh)
        except ValueError as refusal:
            if name != ".h5" or "Save it as .keras" not in str(refusal):
                raise
            assert not list(folder.glob("* model.h5"))
    expected = future_of(case.model, case)
    for name, copy in copies.items():
        actual = future_of(copy, case)
        assert actual.keys() == expected.keys(), name
        for key, value in expected.items():
            np.testing.assert_array_equal(actual[key], value, f"{key} from {name}")


@pytest.mark.parametrize("seed", range(7))
def test_a_random_model_survives_a_format(seed, tmp_path):
    check_round_trips(seed, tmp_path, [list(FORMATS)[seed]])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(7, 19))
def test_a_random_model_survives_every_format(seed, tmp_path):
    check_round_trips(seed, tmp_path, FORMATS)
