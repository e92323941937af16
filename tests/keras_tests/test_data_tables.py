"""Tables whose columns have types: from data frames, Parquet files, and CSV files with dates."""

import datetime as dt
import decimal
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import keras_compat as kc

NOON = dt.datetime(2024, 1, 31, 12, 0, 0, 123456)
TOKYO = dt.timezone(dt.timedelta(hours=9))
# A column of a value and a gap, and what a table makes of them.
TYPED = {
    "long": (pa.array([2**62 + 1, None]), "int64", [2**62 + 1, None]),
    "byte": (pa.array([200, 1], pa.uint8()), "uint8", [200, 1]),
    "flag": (pa.array([True, None]), "bool", [True, None]),
    "money": (pa.array([decimal.Decimal("1.25"), None]), "float64", [1.25, np.nan]),
    "float": (pa.array([0.5, None], pa.float32()), "float32", [0.5, np.nan]),
    "nothing": (pa.nulls(2), "float64", [np.nan, np.nan]),
    "text": (pa.array(["é", None]), "object", ["é", ""]),
    "category": (pa.array(["b", None]).dictionary_encode(), "object", ["b", ""]),
    "uuid": (pa.array([bytes(16), None], pa.uuid()), "object", [str(uuid.UUID(int=0)), ""]),
    "naive": (pa.array([NOON, None], pa.timestamp("ns")), "datetime64[us]", [NOON, None]),
    "zoned": (
        pa.array([NOON.replace(tzinfo=TOKYO), None]),
        "datetime64[us]",
        [NOON.replace(hour=3), None],
    ),
    "day": (pa.array([dt.date.min, None]), "datetime64[us]", [dt.datetime.min, None]),
    "time": (pa.array([dt.time(1), None]), "timedelta64[us]", [dt.timedelta(hours=1), None]),
    "span": (pa.array([dt.timedelta(minutes=1.5), None]), "float64", [90.0, np.nan]),
}


@pytest.mark.parametrize("source", ["parquet", "frame"])
def test_columns_keep_their_types_and_gaps(source, tmp_path):
    arrow = pa.table({name: column for name, (column, _, _) in TYPED.items()})
    parquet.write_table(arrow, tmp_path / "t.parquet", row_group_size=1)
    is_file = source == "parquet"
    table = kc.data.read_parquet(tmp_path / "t.parquet") if is_file else kc.data.from_frame(arrow)
    assert table.feature_names == list(TYPED)
    for name, (_, dtype, values) in TYPED.items():
        assert (name, table[name].dtype, table[name].shape) == (name, dtype, (2, 1))
        np.testing.assert_equal(table[name].ravel().tolist(), values)
    np.testing.assert_equal(table.matrix("flag", "span"), [[1, 90], [np.nan, np.nan]])
    assert table.split(0.5, shuffle=False)[1]["long"].tolist() == [[None]]


def test_a_frame_is_copied_and_its_index_left_out(tmp_path):
    frame = pd.DataFrame({"a": [1.0, 2.0, 3.0], 7: ["x", None, "z"]}, index=[5, 9, 2])
    table = kc.data.from_frame(frame)
    frame.rename(columns=str).to_parquet(tmp_path / "t.parquet")
    frame.iloc[0, 0] = 100
    assert table["a"].ravel().tolist() == [1, 2, 3]
    assert kc.data.read_parquet(tmp_path / "t.parquet").feature_names == ["a", "7"]


@pytest.mark.parametrize(
    ("values", "y", "class_names"),
    [
        ([2, 5], [2, 5], None),
        (["b", "a"], [1, 0], ["a", "b"]),
        ([True, True], [1, 1], ["False", "True"]),
        (pd.Categorical(["low", "high"], ["low", "mid", "high"]), [0, 2], ["low", "mid", "high"]),
    ],
)
def test_labels(values, y, class_names):
    table = kc.data.from_frame(pd.DataFrame({"x": [1, 2], "Y": values}), label="y")
    assert (table.y.tolist(), table.class_names) == (y, class_names)


@pytest.mark.parametrize(
    ("frame", "label", "message"),
    [
        ({"x": [1], "tags": [[1]]}, None, "tags holds list.* ignore"),
        ({"x": [1, "a"]}, None, "x is not of one type"),
        ({"x": [1, 2], "y": [1, None]}, "y", "row 1.* label y is missing"),
        ({"x": [1, 2], "y": ["a", ""]}, "y", "row 1.* label y is missing"),
        ({"x": [1], "y": [NOON]}, "y", "label y holds timestamp"),
        ({"x": [1], "y": ["a"], "z": [1]}, ["y", "z"], "must be the only label"),
        ({"x": [1]}, "price", r"no column 'price'.*\['x'\]"),
        ({"x": [1]}, "x", "No column is left"),
        ({"x": []}, None, "no rows"),
        ({"x": [1], "y": [1, 2]}, None, "differ in length"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), None, "2 columns are named 'x'"),
    ],
)
def test_a_bad_frame_is_refused(frame, label, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kc.data.from_frame(frame, label)


def test_a_file_that_is_not_whole_parquet_is_named(tmp_path):
    path = tmp_path / "t.parquet"
    parquet.write_table(pa.table({"x": range(99), "b": [b""] * 99}), path, write_page_checksum=True)
    whole = path.read_bytes()
    assert kc.data.read_parquet(path, ignore="b").feature_names == ["x"]
    for content in (b"", b"x,y\n1,2\n", whole[:-9], whole[:90] + b"\xff\xff" + whole[92:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"t\.parquet is (not a whole Parquet file|damaged)"):
            kc.data.read_parquet(path, ignore=[] if len(content) < len(whole) else "b")


def read_dates(tmp_path, cells, **options):
    (tmp_path / "t.csv").write_text("when;n\n" + "".join(f"{cell};1\n" for cell in cells))
    table = kc.data.read_csv(tmp_path / "t.csv", dates="when", **options)
    return np.datetime_as_string(table["when"].ravel(), "auto").tolist()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["2024-02-01", "2024/2/1", "20240201", "1 Feb 2024"], {}, ["2024-02-01"] * 4),
        (["February 1, 2024", "01-Feb-24"], {}, ["2024-02-01"] * 2),
        (["2024-02-01T08:30+09:00", "2024-01-31 23:30:00 UTC"], {}, ["2024-01-31T23:30"] * 2),
        (["2024-02-01T00:00:00.1234567Z"], {}, ["2024-02-01T00:00:00.123456"]),
        (["01.02.2024", "13.02.2024 7:05"], {}, ["2024-02-01", "2024-02-13T07:05"]),
        (["1/2/2024 12:05 AM", "2/13/2024 1:05 pm"], {}, ["2024-01-02T00:05", "2024-02-13T13:05"]),
        (["1/2/24", "1/2/99"], {"day_first": True}, ["2024-02-01", "1999-02-01"]),
        (["", "NA", "2024-02-01"], {"missing": "keep"}, ["NaT", "NaT", "2024-02-01"]),
        (["", "NA", "2024-02-01"], {"missing": "drop"}, ["2024-02-01"]),
    ],
)
def test_csv_dates(tmp_path, cells, options, expected):
    assert read_dates(tmp_path, cells, header=True, **options) == expected


@pytest.mark.parametrize(
    ("cell", "first", "message"),
    [
        ("01/02/2024", "2024-01-01", "Give day_first"),
        ("24/01/02", "2024-01-01", "Give day_first"),
        ("02/13/2024", "13/02/2024", "no date of the calendar with the day first"),
        ("2023-02-29", "2024-01-01", "no date of the calendar"),
        ("45292", "2024-01-01", "is not a date"),
        ("NA", "2024-01-01", "is a missing value"),
    ],
)
def test_a_doubtful_csv_date_is_named_with_its_line(tmp_path, cell, first, message):
    with pytest.raises(ValueError, match=f"line 3, column 1 .when.: '{cell}' .*{message}"):
        read_dates(tmp_path, [first, cell])


def test_csv_gaps_can_be_kept_but_not_those_of_the_label(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n1,,3\n,x,4\n")
    table = kc.data.read_csv(tmp_path / "t.csv", "y", missing="keep")
    np.testing.assert_equal(table.features, {"a": [[1], [np.nan]], "b": [[""], ["x"]]})
    with pytest.raises(ValueError, match="missing value"):
        kc.data.read_csv(tmp_path / "t.csv", "a", missing="keep")
