"""IDX, the format of MNIST and Fashion-MNIST."""

import gzip
import io
import math
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**31 - 1
_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}

Examples = tuple[NDArray[Any], NDArray[Any]]


def read_idx(path: str | os.PathLike[str]) -> NDArray[Any]:
    """The array in an IDX file, gzipped or not, of at most 2 GiB."""
    with Path(path).open("rb") as file:
        gzipped = file.peek(2).startswith(b"\x1f\x8b")
        try:
            return _parse(gzip.GzipFile(fileobj=file) if gzipped else file)
        except EOFError:
            raise ValueError(f"{path} is truncated: its gzip stream ends early.") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is damaged: {error}.") from None
        except ValueError as error:
            raise ValueError(f"{path} {error}") from None


def read_idx_folder(folder: str | os.PathLike[str]) -> tuple[Examples, Examples]:
    """(images, labels) for training and for testing, from a folder laid out as MNIST is."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"There is no folder {folder}.")
    train, test = _examples(Path(folder), "train"), _examples(Path(folder), "t10k", "test")
    if train[0].shape[1:] != test[0].shape[1:]:
        raise ValueError(
            f"In {folder}, the training images are {train[0].shape[1:]} "
            f"but the test images are {test[0].shape[1:]}."
        )
    return train, test


def _parse(stream: io.BufferedIOBase) -> NDArray[Any]:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _DTYPES or not 0 < magic[3] <= 32:
        found = f"it begins with {magic!r}" if magic else "it is empty"
        raise ValueError(f"is not an IDX file: {found}.")
    dtype, rank = np.dtype(_DTYPES[magic[2]]), magic[3]
    header = stream.read(4 * rank)
    if len(header) < 4 * rank:
        raise ValueError("is truncated: it ends inside its header.")
    shape = struct.unpack(f">{rank}I", header)
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_BYTES:
        raise ValueError(f"declares shape {shape}, {size:,} bytes. The limit is {MAX_BYTES:,}.")
    body = stream.read(size)
    if len(body) < size:
        raise ValueError(f"is truncated: shape {shape} needs {size:,} bytes, not {len(body):,}.")
    if stream.read(1):
        raise ValueError(f"has more data than its shape, {shape}, accounts for.")
    return np.frombuffer(body, dtype).reshape(shape).astype(dtype.newbyteorder("="))


def _examples(folder: Path, *parts: str) -> Examples:
    images_path, labels_path = _find(folder, parts, "images"), _find(folder, parts, "labels")
    images, labels = read_idx(images_path), read_idx(labels_path)
    if images.ndim < 3 or images.size == 0:
        raise ValueError(f"{images_path} holds no images: its shape is {images.shape}.")
    if labels.shape != images.shape[:1]:
        raise ValueError(
            f"{labels_path} has shape {labels.shape}. Expected one label for each of the "
            f"{len(images)} images in {images_path.name}."
        )
    return images, labels


def _find(folder: Path, parts: tuple[str, ...], kind: str) -> Path:
    """Names vary: `train-images-idx3-ubyte.gz`, `train-images.idx3-ubyte`, `emnist-…`."""
    matches = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and not path.name.startswith(".")
        and any(f"{part}-{kind}" in path.name.lower() for part in parts)
    ]
    if not matches:
        rank = 3 if kind == "images" else 1
        raise FileNotFoundError(f"{folder} has no {parts[0]}-{kind}-idx{rank}-ubyte or its .gz.")
    if len({path.name.removesuffix(".gz").replace(".", "-") for path in matches}) > 1:
        names = ", ".join(path.name for path in matches)
        raise ValueError(f"{folder} has several candidates for {parts[0]}-{kind}: {names}.")
    return matches[0]
