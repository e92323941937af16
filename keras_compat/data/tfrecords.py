"""TFRecord files of `tf.train.Example` records, from any writer."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf

from keras_compat._files import atomic
from keras_compat.data.dataset import Dataset
from keras_compat.data.examples import LAYOUT, Layout, Survey
from keras_compat.data.images import Size, image_from_pixels, read_image
from keras_compat.data.paths import PathLike, find_files
from keras_compat.data.rows import Rows, divide, with_length, without_autograph

_RECORDS_READ_AT_ONCE = 64
_FRAMING_BYTES = 16  # a record's length, and two checksums
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_COMPRESSION_BY_FIRST_BYTE = {b"\x1f": "GZIP", b"\x78": "ZLIB"}


def read_tfrecords(
    pattern_or_paths: PathLike | Iterable[PathLike],
    label: str | None = None,
    *,
    features: Sequence[str] | None = None,
    image: str | None = None,
    image_size: Size = (256, 256),
) -> Dataset:
    """A row for each record, streamed. The files are checked now, and may be compressed.

    The inputs are `features`, or all but the `label`: by name, unless there is only one.
    The feature `image` holds an image file's bytes, and is decoded as `image_folder` does.
    With neither `label` nor `features`, what `write_tfrecords` wrote comes back as it was.
    """
    paths = find_files(pattern_or_paths, ".tfrec*")
    files = tuple((str(path.resolve()), _compression(path)) for path in paths)
    survey = Survey()
    for path, (_, compression) in zip(paths, files, strict=True):
        for number, record in enumerate(_records(path, compression), 1):
            survey.add(record, f"Record {number} of {path}")
    if not survey.count:
        raise ValueError(f"There are no records in {', '.join(map(str, paths[:3]))}.")
    layout = survey.layout(label, features)
    if image is not None:
        layout.require_one_string(image)

    def parse(record: tf.Tensor) -> Any:
        values = layout.parse(record)
        if image is not None:
            values[image] = _decoded(values[image], image_size)
        return layout.arranged(values)

    rows = Dataset(_Records(files, survey.count), layout.class_names)
    return rows.map(without_autograph(parse))


def write_tfrecords(dataset: tf.data.Dataset, path: PathLike) -> None:
    """Write a record for each row, with gzip if the name ends in `.gz`.

    A dataset of tf.data's own must give single rows. The file appears whole or not at all.
    """
    if isinstance(dataset, Dataset) and dataset.is_batched:
        dataset = dataset.unbatch()
    if getattr(dataset, "is_endless", dataset.cardinality() == tf.data.INFINITE_CARDINALITY):
        raise ValueError("This dataset repeats without end. Take some of it.")
    layout = Layout.of(dataset.element_spec, getattr(dataset, "class_names", None))
    compression = "GZIP" if Path(path).suffix.lower() == ".gz" else ""
    with atomic.replacing(path) as scratch, tf.io.TFRecordWriter(str(scratch), compression) as file:
        example = None
        for row in dataset.as_numpy_iterator():
            is_first, example = example is None, layout.example(row)
            if is_first:
                example.features.feature[LAYOUT].bytes_list.value.append(layout.encode())
            file.write(example.SerializeToString(deterministic=True))
        if example is None:
            raise ValueError("There are no rows to write: the dataset is empty.")


@dataclass(frozen=True, eq=False)
class _Records:
    files: tuple[tuple[str, str], ...]
    total: int
    chosen: Rows | None = None

    def elements(self) -> tf.data.Dataset:
        files = tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*self.files, strict=True))))
        records = with_length(
            files.flat_map(without_autograph(lambda *file: tf.data.TFRecordDataset(*file))),
            self.total,
        )
        if self.chosen is None:
            return records
        marks = tf.data.Dataset.from_tensor_slices(np.isin(np.arange(self.total), self.chosen))
        kept = tf.data.Dataset.zip(records, marks).filter(without_autograph(lambda _, mark: mark))
        return with_length(kept.map(without_autograph(lambda record, _: record)), len(self.chosen))

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]:
        rows = np.arange(self.total) if self.chosen is None else self.chosen
        first, second = divide(len(rows), share, seed)
        return replace(self, chosen=rows[first]), replace(self, chosen=rows[second])


def _compression(path: Path) -> str:
    """A plain file may begin with any byte, so its first checksum has the last word."""
    with path.open("rb") as file:
        suspected = _COMPRESSION_BY_FIRST_BYTE.get(file.read(1), "")
    try:
        next(iter(tf.data.TFRecordDataset(str(path))), None)
    except tf.errors.DataLossError:
        return suspected
    return ""


def _records(path: Path, compression: str) -> Iterator[bytes]:
    batches = tf.data.TFRecordDataset(str(path), compression).batch(_RECORDS_READ_AT_ONCE)
    complaint, size = f"{path} is damaged, cut short, or not a TFRecord file", 0
    try:
        for batch in batches.as_numpy_iterator():
            size += sum(map(len, batch)) + _FRAMING_BYTES * len(batch)
            yield from batch
        # TensorFlow takes a cut in a record's header, or in a compressed stream, for the end.
        if size != (_inflated_size(path) if compression else path.stat().st_size):
            raise ValueError(f"{complaint}: it ends too soon, after {size:,} bytes of records.")
    except (tf.errors.DataLossError, zlib.error) as error:
        cause = str(error).rpartition("}} ")[2].partition(" [Op:")[0].partition(" (Is this")[0]
        raise ValueError(f"{complaint}: {cause}.") from None


def _inflated_size(path: Path) -> int | None:
    """None if the stream has no end. A gzip file may hold several, one after another."""
    size, inflater = 0, zlib.decompressobj(_ZLIB_OR_GZIP)
    with path.open("rb") as file:
        while chunk := inflater.unused_data or file.read(2**16):
            inflater = zlib.decompressobj(_ZLIB_OR_GZIP) if inflater.eof else inflater
            size += len(inflater.decompress(chunk))
    return size if inflater.eof else None


def _decoded(data: tf.Tensor, size: Size) -> tf.Tensor:
    shape = image_from_pixels(bytes(3), 1, 1, image_size=size).shape  # this checks the size, too
    # As a vector, since NumPy would drop the zeros at the end of a lone string.
    pixels = tf.numpy_function(
        lambda it: read_image(it[0], size), [tf.reshape(data, [1])], tf.float32
    )
    return tf.ensure_shape(pixels, shape)
