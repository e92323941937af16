"""The data readers that C# uses."""

from keras_compat.data.digits import load_digits
from keras_compat.data.idx import read_idx, read_idx_folder

__all__ = ["load_digits", "read_idx", "read_idx_folder"]
