import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc

NUMBERS = np.arange(60)


def epoch(dataset):
    return [int(n) for element in dataset for n in np.ravel(element)]


def reshuffling_batches(random=np.random.default_rng(0)):  # noqa: B008
    yield from random.permutation(NUMBERS).reshape(6, 10)


@pytest.fixture(params=["arrays", "shards", "lines", "iterator"])
def numbers(request, tmp_path, monkeypatch):
    if request.param == "arrays":
        return kc.data.from_arrays(NUMBERS)
    if request.param == "shards":
        np.save(tmp_path / "0.npy", NUMBERS[:7])
        np.save(tmp_path / "1.npy", NUMBERS[7:])
        return kc.data.from_arrays(kc.data.NpyShards(tmp_path))
    if request.param == "lines":
        monkeypatch.setattr("keras_compat.data.text._LINES_READ_AT_ONCE", 7)
        (tmp_path / "n.txt").write_text("\n".join(map(str, NUMBERS)))
        return kc.data.text_lines(tmp_path / "n.txt").map(tf.strings.to_number)
    return kc.data.from_batches(reshuffling_batches)


def test_the_parts_of_a_reshuffling_dataset_never_share_a_row(numbers):
    shuffled = numbers.shuffle(seed=0).map(lambda n: n + 1).shuffle(5)
    rest, test = (shuffled if numbers.is_batched else shuffled.batch(8)).split(0.8)
    parts = [*rest.split(0.75), test]
    first, second = ([epoch(part) for part in parts] for _ in range(2))
    assert first[0] != second[0]
    assert list(map(sorted, first)) == list(map(sorted, second))
    assert sorted(n for part in second for n in part) == list(NUMBERS + 1)
    sizes = list(map(len, first))
    assert min(sizes) > 0 if numbers.is_batched else sizes == [36, 12, 12]


def test_a_split_is_fixed_by_its_seed_or_is_the_head_and_the_tail():
    numbers = kc.data.from_arrays(NUMBERS)
    drawn = [epoch(numbers.split(0.5, seed=seed)[0]) for seed in (0, 0, 1)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert epoch(numbers.shuffle().split(0.9, shuffle=False)[1].batch(9).map(tf.sort)) == [
        *range(54, 60)
    ]
    with pytest.raises(ValueError, match="leaves a part empty"):
        numbers.split(0.999)
    with pytest.raises(ValueError, match="before a cache on disk"):
        numbers.cache("somewhere").split(0.5)


def test_each_repeat_is_shuffled_anew():
    twice = epoch(kc.data.from_arrays(NUMBERS).shuffle(seed=0).batch(7).repeat(2))
    assert twice[:60] != twice[60:]
    assert sorted(twice[:60]) == sorted(twice[60:]) == list(NUMBERS)


def test_windows_match_keras_and_their_parts_share_no_time_step():
    series = np.arange(80, dtype="float32").reshape(40, 2)
    ((x, y),) = kc.data.windows(series, 5, stride=2).batch(99)
    ((keras_x, keras_y),) = kc.utils.timeseries_dataset_from_array(series[:-1], series[5:], 5, 2)
    np.testing.assert_array_equal(x, keras_x)
    np.testing.assert_array_equal(y, keras_y)

    for stride in (1, 2, 3, 7):
        windows = kc.data.windows(NUMBERS, 4, horizon=3, stride=stride).shuffle()
        past, future = (
            epoch(part.map(lambda x, y: tf.concat([x[:, 0], y], 0))) for part in windows.split(0.7)
        )
        assert 0 < min(future) - max(past) <= stride

    ((x, y),) = kc.data.windows(series, 38, horizon=2, targets=series[:, 1:])
    assert (x.shape, y.numpy().tolist()) == ((38, 2), [77, 79])
    with pytest.raises(ValueError, match=r"has 40 steps.*need 41"):
        kc.data.windows(series, 40)


def test_a_model_fits_named_inputs_as_it_does_their_arrays():
    x = {"a": np.linspace(0, 1, 12)[:, None], "b": np.ones((12, 1))}
    losses = []
    for data in [
        {"x": x, "y": x["a"], "batch_size": 4},
        {"x": kc.data.from_arrays(x, x["a"]).batch(4)},
    ]:
        inputs = {name: kc.Input((1,), name=name) for name in x}
        dense = kc.layers.Dense(1, kernel_initializer="ones")
        model = kc.Model(inputs, dense(inputs["a"] - inputs["b"]))
        model.compile("sgd", "mse")
        losses.append(model.fit(**data, epochs=2, shuffle=False, verbose=0).history["loss"])
    np.testing.assert_allclose(*losses, rtol=1e-5)


def test_batches_are_checked():
    with pytest.raises(TypeError, match="lasts one epoch"):
        kc.data.from_batches(reshuffling_batches())
    with pytest.raises(ValueError, match=r"batch 1 .*\(2,\), \(3,\)"):
        kc.data.from_batches([(np.ones(2), np.ones(3))])
    ((x, y),) = kc.data.from_batches([(["é", "b"], [0, 1])])
    assert (x.numpy()[0].decode(), y.numpy().tolist()) == ("é", [0, 1])
