"""`Table.encode`, and models that take tables."""

import json
import warnings

import keras
import numpy as np
import onnxruntime
import pandas as pd
import pytest

import keras_compat as kc
from keras_compat.data.encoding import columns, feeding


def trips(rows, seed=0):
    """The fare depends on each column in a way that only its encoding makes easy."""
    random = np.random.default_rng(seed)
    when = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.uniform(0, 730, rows), "D")
    frame = pd.DataFrame(
        {
            "Größe / km": random.lognormal(0, 1, rows),
            "tip": np.where(random.random(rows) < 0.2, np.nan, random.normal(5, 1, rows)),
            "meter": 10**15 + random.integers(0, 50, rows),
            "city": random.choice(["Lyon", "Cork", "[UNK]", ""], rows),
            "driver": [f"d{number}" for number in random.integers(0, 60, rows)],
            "when": when.where(random.random(rows) > 0.02),
        }
    )
    effects = [
        np.log(frame["Größe / km"]) * 1.5,
        frame.tip.isna() * 3,
        (frame.meter - 10**15) / 12,
        (frame.city == "Cork") * 3,
        frame.driver.str[1:].astype(int) % 2 * 3,
        (frame.when.dt.day_of_week >= 5) * 3,
        np.sin(frame.when.dt.hour.fillna(0) / 24 * 2 * np.pi) * 2,
        np.cos(frame.when.dt.day_of_year.fillna(91) / 365 * 2 * np.pi) * 2,
    ]
    return frame.assign(fare=200_000 + 10_000 * sum(effects))


def features_of(frame, overrides=None):
    encoding = kc.data.from_frame(frame).encode(overrides, verbose=False)
    model = kc.Model(encoding.inputs, encoding.features)
    return encoding.report, lambda rows: model(feeding.inputs(model, pd.DataFrame(rows))).numpy()


@pytest.fixture(scope="module")
def trained():
    keras.utils.set_random_seed(0)
    train, test = kc.data.from_frame(trips(2000), label="fare").split(0.8)
    inputs, features = train.encode(verbose=False)
    model = kc.Model(inputs, kc.layers.Dense(1)(kc.layers.Dense(32, activation="relu")(features)))
    model.compile(kc.optimizers.Adam(0.01), "mse", metrics=["r2_score"])
    history = model.fit(train, epochs=8, validation_data=test, verbose=0)
    new = trips(40, seed=1).drop(columns="fare")
    new.loc[0, ["city", "driver"]], new.loc[1, ["Größe / km", "when"]] = "never seen", None
    return model, history, test, new


def test_a_small_model_learns_every_kind_of_column_and_a_large_label(trained):
    model, history, test, _ = trained
    score = model.evaluate(test, verbose=0, return_dict=True)["r2_score"]
    assert score > 0.95
    assert history.history["val_r2_score"][-1] == pytest.approx(score)


def test_the_encoding_survives_saving_stock_keras_and_onnx(trained, tmp_path):
    model, _, _, new = trained
    expected = model.predict(new, verbose=0)
    assert np.isfinite(expected).all()
    model.save(tmp_path / "m.keras")
    assert "keras_compat" not in model.to_json()
    loaded = kc.load_model(tmp_path / "m.keras")
    np.testing.assert_array_equal(loaded.predict(new[new.columns[::-1]], verbose=0), expected)
    stock = keras.saving.load_model(tmp_path / "m.keras")
    np.testing.assert_allclose(stock.predict(feeding.inputs(stock, new)), expected, rtol=1e-6)

    loaded.export(tmp_path / "m.onnx", sample=new)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    described = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    assert described["Gr__e___km"] == {"column": "Größe / km", "kind": "number"}
    arrays = feeding.by_input(columns.of_model(model), kc.data.from_frame(new))
    (served,) = session.run(None, dict(zip(described, arrays, strict=True)))
    np.testing.assert_allclose(served, expected, rtol=1e-5)


def test_numbers_are_scaled_by_the_training_rows_and_gaps_flagged():
    report, encode = features_of({"a": [1, 3, None], "b": [5.0, 5, 5], "c": [1e-9, 3e-9, 2e-9]})
    assert "1 gap(s)" in report.splitlines()[0]
    encoded = encode({"a": [7, None], "b": [900, None], "c": [2e-9, 3e-9]})
    np.testing.assert_allclose(encoded, [[5, 0, 0, 0], [0, 0, 1.5**0.5, 1]], atol=1e-6)


def test_many_rows_give_a_ramp_for_each_quantile():
    encoded = features_of({"x": np.arange(801.0) ** 2})[1]({"x": [-5, 200**2 / 4, 600**2, 1e9]})
    ramps = [[0, 0, 0, 0], [0.25, 0, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1]]
    np.testing.assert_allclose(encoded[:, 1:] + 0.5, ramps, atol=1e-6)


@pytest.mark.parametrize("step", [1, 1e-3, "us", "s", "D"])
def test_values_that_float32_would_merge_stay_apart(step):
    steps = np.arange(5)
    is_date = isinstance(step, str)
    start = np.datetime64("2024-03-09T23:59:59.999998") if is_date else 10**9
    frame = {"x": start + (steps.astype(f"m8[{step}]") if is_date else steps * step)}
    np.testing.assert_allclose(features_of(frame)[1](frame)[:, 0], (steps - 2) / 2**0.5, atol=0.02)


def test_a_date_means_the_same_in_any_zone_and_as_text():
    days = pd.Series(pd.date_range("1969-01-01", periods=50, freq="235h"))
    report, encode = features_of({"at": days})
    assert "trend, hour, weekday, season" in report
    expected = encode({"at": days})
    zoned = days.dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-9")
    for same in (zoned, zoned.map(pd.Timestamp.isoformat)):
        np.testing.assert_array_equal(encode({"at": same}), expected)
    assert features_of({"at": days.astype(str)})[0] == report
    assert expected[:, 9:16].argmax(1).tolist() == ((days.dt.day_of_week - 3) % 7).tolist()


def test_any_name_of_a_column_gives_an_input_that_every_format_allows():
    names = ["self", "class", "floor", "dense_2", "Km", "km", "价格", "数量", "1/2", "a-b.c"]
    inputs, features = kc.data.from_frame({name: [1, 2] for name in names}).encode()
    found = columns.of_model(kc.Model(inputs, features))
    assert [column.name for column in found] == names
    assert [column.input for column in found[:4]] == [f"column_{name}" for name in names[:4]]
    assert len({it.input.lower() for it in found if it.input.isascii()}) == len(names)


def test_overrides_and_the_report(capsys):
    frame = {"zip": [2**60, 2**60 + 1, None], "note": ["a", "b", "a"], "kind": ["a", "b", "a"]}
    overrides = {"ZIP": "category", "note": "ignore", "kind": "embedding"}
    inputs, features = kc.data.from_frame(frame).encode(overrides)
    assert ([x.name for x in inputs], features.shape) == (["zip", "kind"], (None, 4 + 4))
    zips, note, kind = capsys.readouterr().out.splitlines()
    assert "3 categories, one-hot" in zips
    assert (note, "embedding of 4" in kind) == ("note  ignored", True)
    encode = features_of({"zip": [10, 10, 20]}, {"zip": "one_hot"})[1]
    assert encode({"zip": [20.0, 10.0, 30.0]}).argmax(1).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("name", "values", "warns"),
    [
        ("row", range(100), True),
        ("name", [f"n{i}" for i in range(100)], True),
        ("CustomerId", [1, 5, 9, 11] * 25, True),
        ("paid", [1, 5, 9, 11] * 25, False),
        ("price", np.arange(100) ** 2, False),
        ("weight", np.arange(100) / 3, False),
    ],
)
def test_a_column_like_an_id_is_warned_of(name, values, warns):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kc.data.from_frame({name: values}).encode()
    assert any(f"{name} looks like an id" in str(it.message) for it in caught) == warns


@pytest.mark.parametrize(
    ("trained_on", "overrides", "given", "message"),
    [
        ([1, np.inf], None, None, "x must hold numbers that float32 can hold, but it has inf"),
        (["a", "b"], {"x": "number"}, None, "x must hold numbers, but it has 'a'"),
        (["1/2/2024"], {"x": "date"}, None, "x must hold dates"),
        ([0.5, 1], {"x": "category"}, None, "whole numbers, but it has 0.5"),
        ([1, 2], {"y": "number"}, None, "no feature 'y'"),
        ([1, 2], {"x": "hash"}, None, "Received: 'hash'"),
        ([1, 2], {"x": "ignore"}, None, "nothing to encode"),
        ([1, 2], None, {"y": [1]}, "takes the column 'x'"),
        (["a", "b"], None, {"x": [1]}, "x must hold text, but it has 1"),
        (["2024-01-01"], None, {"x": [1704067200]}, "x must hold dates"),
    ],
)
def test_what_does_not_suit_a_column_is_named(trained_on, overrides, given, message):
    with pytest.raises(ValueError, match=message):
        features_of({"x": trained_on}, overrides)[1](given)


def test_classes_keep_their_numbers_from_one_table_to_the_next():
    def table(kinds):
        return kc.data.from_frame({"x": [ord(it) % 4 for it in kinds], "y": list(kinds)}, "y")

    model = kc.Sequential([kc.Input((1,)), kc.layers.CategoryEncoding(4)])
    model.class_names = ["d", "a", "b", "c"]
    model.compile(loss="sparse_categorical_crossentropy", metrics=["accuracy"])
    assert model.evaluate(table("bc"), verbose=0)[1] == 1
    with pytest.raises(ValueError, match="'z' is not among the model's classes"):
        model.evaluate(table("bz"))
