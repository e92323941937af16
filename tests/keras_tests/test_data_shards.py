import os
from pathlib import Path

import numpy as np
import pytest

from keras_compat.data import NpyShards, from_arrays

WHOLE = np.arange(60, dtype="float32").reshape(20, 3)


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "TRAIN.2.npy", WHOLE[7:].astype(">f4"))
    np.save(tmp_path / "TRAIN.1.npy", WHOLE[:0])
    np.save(tmp_path / "TRAIN.0.npy", np.asfortranarray(WHOLE[:7]))
    return tmp_path


def epoch(dataset):
    return np.concatenate(list(dataset.as_numpy_iterator()))


def test_shards_read_as_one_array(folder):
    for given in (folder / "TRAIN.*.npy", folder, sorted(folder.iterdir(), reverse=True)):
        shards = NpyShards(given)
        assert (len(shards), shards.shape, shards.dtype) == (20, (20, 3), np.float32)
        rows = [19, 0, 7, 6, -1, 7]
        np.testing.assert_array_equal(shards.take(rows), WHOLE[rows])
    assert shards.take([]).shape == (0, 3)
    with pytest.raises(IndexError, match="no row 20 among 20"):
        shards.take([1, 20])
    with pytest.raises(TypeError, match="integers"):
        shards.take([1.5])


def test_batches_keep_the_order_and_know_their_number(folder):
    batches = from_arrays(NpyShards(folder)).batch(8)
    assert len(batches) == 3
    assert batches.element_spec.shape.as_list() == [None, 3]
    np.testing.assert_array_equal(epoch(batches), WHOLE)


def test_each_epoch_has_every_row_in_a_new_order_that_the_seed_fixes(folder):
    batches, again = (from_arrays(NpyShards(folder)).shuffle(seed=0).batch(8) for _ in range(2))
    assert len(batches) == 3
    first, second = epoch(batches), epoch(batches)
    assert not np.array_equal(first, second)
    for seen in (first, second):
        np.testing.assert_array_equal(seen[np.argsort(seen[:, 0])], WHOLE)
        np.testing.assert_array_equal(epoch(again), seen)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (WHOLE[:, :2], "disagree"),
        (WHOLE.astype("float64"), "disagree"),
        (np.array([{}]), "pickled"),
        (np.array(["a"]), "must hold numbers"),
        (np.float32(1), "must hold rows"),
    ],
    ids=["width", "dtype", "pickle", "text", "scalar"],
)
def test_a_shard_that_does_not_fit_is_named(folder, array, message):
    np.save(folder / "TRAIN.3.npy", array)
    with pytest.raises(ValueError, match=message) as caught:
        NpyShards(folder)
    assert "TRAIN.3.npy" in str(caught.value)


@pytest.mark.parametrize("keep", [0, 3, 9, 40, -4])
def test_a_truncated_shard_is_named(folder, keep):
    path = folder / "TRAIN.0.npy"
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"TRAIN\.0\.npy is"):
        NpyShards(folder)


def test_a_pattern_that_matches_nothing_is_named(folder):
    with pytest.raises(FileNotFoundError, match="EVAL"):
        NpyShards(folder / "EVAL.*.npy")


@pytest.mark.parametrize("name", ["TRAIN.0.npy", "TRAIN.2.npy"])
def test_a_shard_that_shrinks_after_it_was_opened_is_named(folder, name):
    shards = NpyShards(folder)
    np.save(folder / name, WHOLE[:1])
    with pytest.raises(ValueError, match=f"{name} has changed"):
        shards.take(np.arange(20))


def test_rows_far_apart_and_in_many_shards_need_no_open_files(tmp_path):
    whole = np.arange(1_100 * 3 + 2_000_000, dtype="float32")
    for number, part in enumerate(np.split(whole, np.arange(1, 1_101) * 3)):
        np.save(tmp_path / f"{number:04}.npy", part)
    free = os.open(__file__, os.O_RDONLY)
    os.close(free)
    shards = NpyShards(tmp_path)
    rows = np.r_[0:3_400, np.random.default_rng(0).integers(len(whole), size=300)]
    np.testing.assert_array_equal(shards.take(rows), whole[rows])
    with Path(__file__).open() as file:
        assert file.fileno() <= free + 10  # the system gives out the lowest number that is free
