"""TFRecord files, against TensorFlow's own writer and parser."""

import gzip
import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from keras_compat import data
from keras_compat.data import read_tfrecords, write_tfrecords


def example(**features):
    record = tf.train.Example()
    for name, values in features.items():
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(record.features.feature[name], kind).value.extend(values)
    return record.SerializeToString()


def written(path, records, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for record in records:
            writer.write(record)
    return path


def rows(dataset):
    return list(dataset.as_numpy_iterator())


RECORDS = [example(size=[n / 2, 1.0], tokens=[7] * (n + 1), kind=[n]) for n in range(10)]


def test_every_dtype_and_shape_comes_back(tmp_path):
    numbers = np.random.default_rng(0).uniform(0, 100, (3, 2, 2))
    dtypes = "float16 float32 float64 complex64 int8 int32 uint8 bool"
    x = {dtype: numbers.astype(dtype) for dtype in dtypes.split()}
    x |= {"huge": np.full(3, 2**64 - 1, "uint64"), "text": np.array([b"", b"\xff\0", b"a"], object)}
    original = data.from_arrays(x, [np.arange(3), numbers], numbers[:, 0, 0]).map(
        lambda x, y, w: (x | {"varying": y[1][: y[0]]}, y, w)
    )
    original.class_names = ["ash", "öak"]
    write_tfrecords(original.batch(1), tmp_path / "rows [1].tfrecord.gz")
    restored = read_tfrecords(tmp_path)
    np.testing.assert_equal(rows(restored), rows(original))
    dtypes_of = lambda it: [spec.dtype for spec in tf.nest.flatten(it.element_spec)]  # noqa: E731
    assert dtypes_of(restored) == dtypes_of(original)
    assert (len(restored), restored.class_names) == (3, ["ash", "öak"])


def test_tensorflow_parses_what_we_write(tmp_path):
    write_tfrecords(data.from_arrays(np.eye(2, dtype="float32"), [4, 5]), tmp_path / "a")
    features = {"x": tf.io.FixedLenFeature([2], "float32"), "y": tf.io.FixedLenFeature([], "int64")}
    parsed = tf.io.parse_example(rows(tf.data.TFRecordDataset(tmp_path / "a")), features)
    np.testing.assert_equal((parsed["x"].numpy(), parsed["y"].numpy()), (np.eye(2), [4, 5]))


def test_shards_of_another_writer_are_read_and_split(tmp_path):
    for n, compression in enumerate(["", "GZIP", "ZLIB", ""]):
        written(tmp_path / f"train-{n}", RECORDS[4 * n : 4 * n + 4], compression)
    dataset = read_tfrecords(tmp_path / "train-*", "kind")
    np.testing.assert_equal(rows(dataset)[9], ({"size": [4.5, 1], "tokens": [7] * 10}, 9))
    first, rest = dataset.split(0.6)
    parts = [[y for _, y in rows(part)] for part in (first, *rest.split(0.5))]
    assert list(map(len, parts)) == [6, 2, 2]
    assert sorted(np.concatenate(parts)) == list(range(10))


def test_a_plain_file_may_begin_as_a_compressed_one_does(tmp_path):
    record = next(it for n in range(200) if len(it := example(a=[b"x" * n])) == 0x78)
    assert len(read_tfrecords(written(tmp_path / "a", [record]))) == 1


def test_images_are_decoded(tmp_path):
    Image.new("RGB", (3, 2), (9, 0, 0)).save(file := io.BytesIO(), "BMP")
    path = written(tmp_path / "a", [example(photo=[file.getvalue()], kind=[1])])
    ((x, y),) = rows(read_tfrecords(path, "kind", image="photo", image_size=(4, 5)))
    np.testing.assert_equal((x, y), (data.read_image(file.getvalue(), (4, 5)), 1))
    with pytest.raises(ValueError, match="one string of bytes"):
        read_tfrecords(path, image="kind")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_damage_is_an_error_that_names_the_file(tmp_path, pack):
    whole = pack(written(tmp_path / "whole", RECORDS).read_bytes())
    places = np.random.default_rng(0).integers(12, len(whole) - 12, 6)
    cut = [whole[:at] for at in (5, len(whole) - 2, *places)]
    flipped = [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in places]
    for content in [*cut, *flipped, b"height,width\n1,2\n"]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ValueError, match="bad is damaged"):
            read_tfrecords(tmp_path / "bad")


def sequence_example():
    record = tf.train.SequenceExample()
    record.feature_lists.feature_list["frames"].feature.add()
    return record.SerializeToString()


@pytest.mark.parametrize(
    ("records", "label", "message"),
    [
        ([], None, "no records"),
        ([RECORDS[0], b"plain text"], None, "Record 2 of .* is not a tf.train.Example"),
        ([RECORDS[0], example(kind=[0.5])], None, "Record 2 .* 'kind' as a float_list"),
        (RECORDS, "class", "no feature 'class'.*'kind', 'size', 'tokens'"),
        ([sequence_example()], None, "SequenceExamples.*frames"),
        ([example(**{"keras_compat/layout": [b"[]"]})], None, "damaged feature"),
    ],
)
def test_other_records_are_refused(tmp_path, records, label, message):
    with pytest.raises(ValueError, match=message):
        read_tfrecords(written(tmp_path / "a", records), label)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    before = written(tmp_path / "a", RECORDS).read_bytes()
    numbers = data.from_arrays(np.arange(3))
    for dataset in (
        numbers.skip(3),
        numbers.repeat().filter(lambda x: x > 0),
        numbers.map(lambda x: 1 // (2 - x)),
    ):
        with pytest.raises(
            (ValueError, tf.errors.InvalidArgumentError), match=r"empty|without end|zero"
        ):
            write_tfrecords(dataset, tmp_path / "a")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
