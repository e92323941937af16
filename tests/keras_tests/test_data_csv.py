import csv
import io

import numpy as np
import pyarrow as pa
import pytest

import keras_compat as kc
from keras_compat.data.tables import cells, classifying

CLEAN = "age,mass index,kind\n31,22.5,cat\n45,-0.125,dog\n27,1200.75,cat\n"
ROWS = CLEAN.partition("\n")[2]
X = np.array([[31, 22.5], [45, -0.125], [27, 1200.75]], "float32")
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands": CLEAN.replace("1200.75", '"1,200.75"'),
    "european thousands": EUROPEAN.replace("1200", "1.200").replace("-", "−"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Survey, spring\nby the clinic\n\n" + CLEAN,
    "padded title": "Survey,,\nYear,2024,\n,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + EUROPEAN,
    "upper case": "AGE,Mass_Index,KIND\n" + ROWS,
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "aligned by spaces": ' age  "mass index" kind\n'
    + ROWS.replace(",", "   ").replace("\n", " \n"),
    "quotes after spaces": CLEAN.replace(",cat", ', "cat"'),
    "row names": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_as_a_clean_one(saved, name):
    table = kc.data.read_csv(saved(SAME[name]), "kind")
    np.testing.assert_array_equal(table.x, X, strict=True)
    np.testing.assert_array_equal(table["Mass Index"], X[:, 1:])
    assert (table.y.tolist(), table.class_names) == ([0, 1, 0], ["cat", "dog"])


@pytest.mark.parametrize("content", [ROWS, "Survey\n" + ROWS, EUROPEAN.partition("\n")[2]], ids=str)
def test_without_a_header_columns_go_by_position_or_by_given_names(saved, content):
    table = kc.data.read_csv(saved(content), -1)
    np.testing.assert_array_equal(table.x, X)
    assert table.feature_names == ["column_1", "column_2"]
    named = kc.data.read_csv(saved(content), ["b", "a"], column_names=["a", "b", "c"])
    np.testing.assert_array_equal(named.y, X[:, ::-1])


BAD = {
    "word": (CLEAN.replace("45", "4S"), r"line 3, column 1 \(age\): '4S' is not a number"),
    "empty": (CLEAN.replace("22.5", ""), r"line 2, column 2 .* missing"),
    "nan": (CLEAN.replace("22.5", "NaN"), r"line 2, column 2 .* missing"),
    "infinity": (CLEAN.replace("22.5", "inf"), r"line 2, column 2 .* not a number"),
    "overflow": (CLEAN.replace("22.5", "1e60"), r"line 2, column 2 .* too large"),
    "no label": (CLEAN.replace("dog", ""), r"line 3, column 3 .* missing"),
    "short row": (CLEAN.replace(",dog", ""), r"line 3, column 3: the row has 2"),
    "long row": (CLEAN.replace("dog", "dog,1"), r"line 3, column 4: the row has 4"),
    "after a long cell": (CLEAN.replace("dog", '"d\no\ng"').replace("27", "x"), "line 6, column 1"),
    "two marks": (EUROPEAN.replace("22,5", "22.5"), r"line 2, column 2 .* decimal mark"),
    "thousands or not": ("a;b\n1;2\n1.234;3\n", r"line 3, column 1 .* decimal_mark"),
    "header or not": ("x,1,2\n3,4,5\n6,7,8\n", r"line 1, column 1: .* header"),
    "pandas's header": ("0,1,2\n3,9,5\n6,7,8\n", r"line 1, column 1: .* header"),
    "all text": ("good,yes\nbad,no\n", r"line 1, column 1: .* header"),
    "short header": ("a,b\n1,2,3\n4,5,6\n", r"line 1, column 1: .* skip_lines=1"),
    "one column or two": ("price\n1,5\n2,25\n", r"line 1, column 1: .* decimal commas"),
    "which delimiter": ("a,b;c\nd,e;f\n", "Give the delimiter"),
    "open quote": (CLEAN.replace("dog", '"dog'), "line 3: a quote"),
    "cp1252": (CLEAN.replace("dog", "dög").encode("cp1252"), "line 3, character 12 .* encoding"),
    "cut utf-16": (CLEAN.encode("utf-16")[:-1], "not text"),
    "same names": ("a,a,b\n1,2,3\n", r"columns \[1, 2\] are all named"),
    "two spellings": (CLEAN.replace("dog", "Cat."), "'Cat.' and 'cat', which may be one"),
    "empty last column": (ROWS.replace("\n", ",\n"), "line 1, column 4 is empty.* give 2 in"),
    "stray quotes": ('n\tsaid\n1\t"Great" she said\n2\t"no\n', "line 2: .* quotes as false"),
    "footer": (CLEAN + "\nSource: made up\nIn 2024\n", "line 6, .* skip_footer=2"),
    "padded footer": (CLEAN + "Source: made up,,\n,,\n", "line 5, .* skip_footer=1"),
    "nothing": ("\n\n", "no rows"),
    "header alone": ("a,b\n", "no rows"),
}


@pytest.mark.parametrize("read", [kc.data.read_csv, kc.data.stream_csv])
@pytest.mark.parametrize("name", BAD)
def test_what_is_bad_or_ambiguous_is_refused_with_its_place(saved, name, read):
    content, message = BAD[name]
    with pytest.raises(ValueError, match=message):
        read(saved(content), -1)


@pytest.mark.parametrize(
    ("name", "options", "first_feature"),
    [
        ("thousands or not", {"decimal_mark": ","}, [1, 1234]),
        ("thousands or not", {"decimal_mark": "."}, [1, 1.234]),
        ("pandas's header", {"header": True}, [3, 6]),
        ("pandas's header", {"header": False}, [0, 3, 6]),
        ("short header", {"skip_lines": 1}, [1, 4]),
        ("one column or two", {"delimiter": ";"}, [1.5, 2.25]),
        ("stray quotes", {"quotes": False}, [1, 2]),
        ("footer", {"skip_footer": 2}, [31, 45, 27]),
        ("padded footer", {"skip_footer": 1}, [31, 45, 27]),
        ("empty last column", {"label": 2}, [31, 45, 27]),
        ("cp1252", {"encoding": "cp1252"}, [31, 45, 27]),
    ],
)
def test_the_option_that_an_error_names_settles_it(saved, name, options, first_feature):
    table = kc.data.read_csv(saved(BAD[name][0]), **options)
    np.testing.assert_array_equal(table.matrix()[:, 0], np.float32(first_feature))


def test_missing_values_are_dropped_or_filled_only_on_request(saved):
    path = saved("n,country,y\n1,NA,0\n?,FR,1\n3,,1\n4,FR,0\n")
    dropped = kc.data.read_csv(path, "y", missing="drop")
    assert dropped["country"].tolist() == [["NA"], ["FR"]]
    assert len(kc.data.stream_csv(path, "y", missing="drop", by_name=True)) == 2
    filled = kc.data.read_csv(path, "y", missing=np.nan)
    np.testing.assert_array_equal(filled["n"][:, 0], [1, np.nan, 3, 4])
    assert filled["country"][2, 0] == ""
    with pytest.raises(ValueError, match="line 3, column 1"):
        kc.data.read_csv(path, "n", missing=0)


def test_class_names_join_spellings_or_keep_them_apart(saved):
    path = saved(BAD["two spellings"][0])
    assert kc.data.read_csv(path, -1, class_names=["CAT"]).y.tolist() == [0, 0, 0]
    assert kc.data.read_csv(path, -1, class_names=["cat", "Cat."]).y.tolist() == [0, 1, 0]
    accents = kc.data.read_csv(saved("n,y\n1,\u00e9\n2,e\u0301\n"), "y")
    assert (accents.class_names, accents.y.tolist()) == (["\u00e9"], [0, 0])


def test_columns_and_classes_can_be_chosen(saved):
    path = saved("id,zip,ok,y\nx,01234,TRUE,b\n2,99,false,a\n")
    table = kc.data.read_csv(path, "y", ignore="id", text="zip", class_names=["b", "c", "a"])
    assert (table["zip"][0, 0], table.y.tolist()) == ("01234", [0, 2])
    assert table.matrix().tolist() == [[1], [0]]
    with pytest.raises(ValueError, match=r"line 3, column 4 \(y\): 'a' is not one of"):
        kc.data.read_csv(path, "y", features="ok", class_names=["b"])
    with pytest.raises(ValueError, match=r"no column 'z'.*'zip'"):
        kc.data.read_csv(path, "z")
    with pytest.raises(TypeError, match="no option 'sep'"):
        kc.data.read_csv(path, sep=";")


@pytest.mark.parametrize("seed", range(20))
def test_what_a_csv_writer_wrote_comes_back(saved, seed):
    random = np.random.default_rng(seed)
    numbers = (random.normal(size=(30, 3)) * 10.0 ** random.integers(-8, 9, 3)).astype("float32")
    words = ["a" + "".join(random.choice(list(",;\t\n\"'é 1"), 5)) + "z" for _ in numbers]
    mark, file = random.choice([".", ","]), io.StringIO()
    writer = csv.writer(file, delimiter=str(random.choice(list(",;\t"))))
    writer.writerow(["a", "b", "c", "note"])
    for row, word in zip(numbers, words, strict=True):
        writer.writerow([*(str(number).replace(".", mark) for number in row), word])
    table = kc.data.read_csv(saved(file.getvalue()))
    np.testing.assert_array_equal(table.matrix(), numbers)
    assert table["note"][:, 0].tolist() == words


def test_a_stream_gives_the_tables_rows_and_notices_a_changed_file(saved, monkeypatch):
    monkeypatch.setattr("keras_compat.data.tables.blocks._CHARACTERS_A_BLOCK", 14)
    monkeypatch.setattr("keras_compat.data.tables.blocks._CHARACTERS_A_COLUMN", 1)
    path = saved("n,y\n" + "".join(f"{n},{'ab'[n >= 80]}\n" for n in range(100)))
    table, stream = kc.data.read_csv(path, "y"), kc.data.stream_csv(path, "y")
    ((x, y),) = stream.batch(100)
    np.testing.assert_array_equal(x, table.x, strict=True)
    np.testing.assert_array_equal(y, table.y, strict=True)
    assert np.bincount(table.split(0.75)[1].y).tolist() == [20, 5]
    path.write_text("n,y\n" + "x,a\n" * 100)
    with pytest.raises(Exception, match="has changed"):
        list(stream)


def test_whole_numbers_that_float32_joins_are_warned_of(saved):
    path = saved("id,y\n123456789,0\n123456790,1\n")
    with pytest.warns(match=r"line 2, column 1 \(id\): '123456789' is rounded"):
        kc.data.read_csv(path, "y")
    assert kc.data.read_csv(path, "y", text="id")["id"].tolist() == [["123456789"], ["123456790"]]


def test_cells_mean_the_same_in_bulk_as_one_by_one():
    random = np.random.default_rng(0)
    pieces = [*"0123456789" * 3, *".,.,-+eE x'\u2212", "000", "na", "true", "inf"]
    drawn = ["".join(random.choice(pieces, random.integers(7))) for _ in range(4000)]
    # Each in a column that begins with plain numbers, where conversion is simply tried.
    groups = [drawn, *(["1"] * 8 + [cell] for cell in drawn[:1500])]
    for group in groups:
        kinds, values = classifying.classify(pa.array(group), 1)
        expected = list(map(cells.kind_of, group))
        assert kinds[0].tolist() == expected, group[-1]
        np.testing.assert_array_equal(values[0], list(map(cells.value_of, group, expected)))


def test_a_quoted_cell_may_run_over_the_end_of_a_block(saved, monkeypatch):
    monkeypatch.setattr("keras_compat.data.tables.blocks._CHARACTERS_A_BLOCK", 9)
    monkeypatch.setattr("keras_compat.data.tables.blocks._CHARACTERS_A_COLUMN", 1)
    notes = ["a\n" * (n % 9) + "z" for n in range(40)]
    path = saved("n,note\n" + "".join(f'{n},"{note}"\n' for n, note in enumerate(notes)))
    assert kc.data.read_csv(path)["note"][:, 0].tolist() == notes
