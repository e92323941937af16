"""Tables, images, text, time series and arrays, from files into models."""

from keras_compat.data.arrays import from_arrays, from_batches, windows
from keras_compat.data.dataset import Dataset
from keras_compat.data.digits import load_digits
from keras_compat.data.idx import read_idx, read_idx_folder
from keras_compat.data.images import image_folder, image_from_pixels, read_image
from keras_compat.data.shards import NpyShards
from keras_compat.data.tables.table import Table, from_frame, read_csv, read_parquet, stream_csv
from keras_compat.data.text import read_text, text_files, text_folder, text_lines
from keras_compat.data.tfrecords import read_tfrecords, write_tfrecords

__all__ = [
    "Dataset",
    "NpyShards",
    "Table",
    "from_arrays",
    "from_batches",
    "from_frame",
    "image_folder",
    "image_from_pixels",
    "load_digits",
    "read_csv",
    "read_idx",
    "read_idx_folder",
    "read_image",
    "read_parquet",
    "read_text",
    "read_tfrecords",
    "stream_csv",
    "text_files",
    "text_folder",
    "text_lines",
    "windows",
    "write_tfrecords",
]


def __dir__() -> list[str]:
    return __all__
