import gzip
import struct

import numpy as np
import pytest

from keras_compat.data.idx import read_idx, read_idx_folder

IMAGES = np.arange(24, dtype="uint8").reshape(2, 3, 4)
LABELS = np.array([1, 0], "uint8")


def idx(array):
    code = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}
    header = struct.pack(f">HBB{array.ndim}I", 0, code[array.dtype.name], array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def write_folder(folder, images=IMAGES, labels=LABELS):
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(images)))
    (folder / "train-labels.idx1-ubyte").write_bytes(idx(labels))
    (folder / "T10K-IMAGES-IDX3-UBYTE").write_bytes(gzip.compress(idx(images[::-1])))
    (folder / "emnist-test-labels-idx1-ubyte.gz").write_bytes(idx(labels[::-1]))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "float32", "float64"])
def test_reads_each_dtype(tmp_path, dtype, pack):
    (tmp_path / "file").write_bytes(pack(idx(IMAGES.astype(dtype))))
    np.testing.assert_array_equal(read_idx(tmp_path / "file"), IMAGES.astype(dtype), strict=True)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_truncation_is_refused_by_name(tmp_path, pack):
    whole = pack(idx(IMAGES))
    for length in range(len(whole)):
        (tmp_path / "cut").write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"cut is (truncated|not an IDX file)"):
            read_idx(tmp_path / "cut")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>Not found</html>", "is not an IDX file: it begins with b'<htm'"),
        (idx(IMAGES) + b"\0", "has more data"),
        (struct.pack(">HBBII", 0, 8, 2, 2**31, 2**31), "declares shape .* The limit is"),
        (gzip.compress(idx(IMAGES))[:-8] + bytes(8), "is damaged"),
    ],
    ids=["html", "too long", "too large", "bad checksum"],
)
def test_a_foreign_or_damaged_file_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "odd").write_bytes(content)
    with pytest.raises(ValueError, match=f"odd {message}"):
        read_idx(tmp_path / "odd")


def test_a_folder_is_read_whatever_the_spelling_of_its_names(tmp_path):
    write_folder(tmp_path)
    expected = ((IMAGES, LABELS), (IMAGES[::-1], LABELS[::-1]))
    np.testing.assert_equal(read_idx_folder(tmp_path), expected)


def test_a_folder_with_a_missing_mismatched_or_ambiguous_file_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="has no train-images-idx3-ubyte"):
        read_idx_folder(tmp_path)
    write_folder(tmp_path, labels=LABELS[:1])
    with pytest.raises(ValueError, match=r"train-labels.idx1-ubyte has shape \(1,\).* 2 images"):
        read_idx_folder(tmp_path)
    (tmp_path / "other-train-images-idx3-ubyte").write_bytes(idx(IMAGES))
    with pytest.raises(ValueError, match="several candidates for train-images"):
        read_idx_folder(tmp_path)
