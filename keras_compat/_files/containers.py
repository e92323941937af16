"""Tells a file's format from its content, and opens it without reading outside it."""

import codecs
import contextlib
import enum
import json
import os
import re
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import h5py

from keras_compat._files import errors, foreign, hdf5
from keras_compat._files.errors import Refusal, damaged, unsafe

MAX_BYTES = 8 * 2**30
# JSON is parsed in memory, at many times its size.
MAX_JSON_BYTES = 256 * 2**20
MAX_MEMBERS = 10_000

CONFIG, METADATA, WEIGHTS = "config.json", "metadata.json", "model.weights.h5"
SAVED_MODEL, SAVED_MODEL_TEXT = "saved_model.pb", "saved_model.pbtxt"
ORDER_RECORD = "assets.extra/keras_compat.json"

_HDF5_MARK = b"\x89HDF\r\n\x1a\n"
_JSON_START = re.compile(r'\s*\{\s*(["}]|$)')
# A GraphDef's first node: its length, its name, and its op.
_GRAPH_START = re.compile(rb"(?s)\n[\x80-\xff]*.\n[\x80-\xff]?.[\w./>-]+\x12.[A-Z]")
_TEXT_GRAPH_START = re.compile(rb"(\s*#.*\n)*\s*node\s*\{")
_START_BYTES = 4096


class Format(enum.Enum):
    ARCHIVE = enum.auto()
    KERAS_FOLDER = enum.auto()
    HDF5 = enum.auto()
    JSON = enum.auto()
    SAVED_MODEL = enum.auto()
    FROZEN_GRAPH = enum.auto()


def existing(path: str | os.PathLike[str], what: str) -> Path:
    try:
        os.stat(path)  # noqa: PTH116 - Path("") is a folder, and `exists` hides a missing permission
    except (FileNotFoundError, NotADirectoryError):
        if Path(f"{os.fspath(path)}.index").is_file():
            with errors.reading(path):
                raise foreign.checkpoint_prefix() from None
        raise FileNotFoundError(f"There is no {what} at {os.fspath(path) or repr('')}.") from None
    return Path(path)


def format_of(path: Path) -> Format:
    if path.is_dir():
        names = {entry.name for entry in path.iterdir()}
        if names & {SAVED_MODEL, SAVED_MODEL_TEXT}:
            return Format.SAVED_MODEL
        if CONFIG in names and names & {METADATA, WEIGHTS}:
            return Format.KERAS_FOLDER
        raise foreign.folder(
            path, f"The folder holds neither {SAVED_MODEL} nor {CONFIG} and weights"
        )
    if not path.is_file():
        raise Refusal("It is not a regular file")
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if not start:
        raise Refusal("The file is empty")
    if start.startswith(b"PK"):
        return Format.ARCHIVE
    if start.startswith(_HDF5_MARK[:4]):
        return Format.HDF5
    if _GRAPH_START.match(start) or _TEXT_GRAPH_START.match(start):
        return Format.FROZEN_GRAPH
    if _JSON_START.match(codecs.decode(start, json.detect_encoding(start), "ignore")):
        return Format.JSON
    if refusal := foreign.file(path, start):
        raise refusal
    # Last, since a tar archive, for one, can hold the mark at such a place by chance.
    if _has_hdf5_after_header(path):
        return Format.HDF5
    raise Refusal(
        "The content is not a .keras archive, HDF5, a JSON architecture or a frozen graph"
    )


def is_text(path: Path) -> bool:
    """Of a frozen graph."""
    with path.open("rb") as file:
        return bool(_TEXT_GRAPH_START.match(file.read(_START_BYTES)))


def _has_hdf5_after_header(path: Path) -> bool:
    with path.open("rb") as file:
        for power in range(9, path.stat().st_size.bit_length()):
            file.seek(2**power)
            if file.read(len(_HDF5_MARK)) == _HDF5_MARK:
                return True
    return False


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Refusal(
            f"The content takes {size:,} bytes, past the limit of {max_bytes:,}",
            "Raise max_bytes if that size is expected.",
        )


def check_folder(folder: Path, parts: list[str], max_bytes: int, safe: bool) -> None:
    """Checks the named files and folders, which are all that a loader reads."""
    size, waiting = 0, [folder / part for part in parts]
    while waiting:
        entry = waiting.pop()
        name = entry.relative_to(folder)
        if safe and not entry.resolve().is_relative_to(folder.resolve()):
            raise unsafe(f"{name} is a link to something outside the folder")
        if entry.is_file():
            entry.open("rb").close()  # TensorFlow takes a file that it may not read for a lost one
            size += entry.stat().st_size
        elif entry.is_dir():
            if not entry.is_symlink() or entry.parent == folder:  # a deeper link could loop
                waiting += entry.iterdir()
        elif entry.exists():
            raise Refusal(f"{name} is not a regular file")
    check_size(size, max_bytes)


@contextlib.contextmanager
def keras_folder(path: Path, max_bytes: int, safe: bool) -> Iterator[Path]:
    """A `.keras` archive or its unzipped form, as a checked folder."""
    with contextlib.ExitStack() as stack:
        if path.is_dir():
            folder = path
            check_folder(folder, [CONFIG, METADATA, WEIGHTS, "assets"], max_bytes, safe)
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            with errors.in_temporary_folder():
                _unpack(path, folder, max_bytes)
        if (folder / "model.weights.npz").is_file() and not (folder / WEIGHTS).is_file():
            raise Refusal(
                f"Its weights are in NumPy's format, which needs pickles, and {WEIGHTS} is missing",
                "Save it again, in the Keras that wrote it, without weights_format.",
            )
        if not (folder / WEIGHTS).is_file():
            raise Refusal(f"{WEIGHTS} is missing from it")
        open_hdf5(folder / WEIGHTS, max_bytes).close()
        yield folder


def keras_version(folder: Path) -> str:
    if not (folder / METADATA).exists():
        raise Refusal(f"{METADATA} is missing from it")
    return str(read_json(folder / METADATA).get("keras_version"))


def _unpack(path: Path, folder: Path, max_bytes: int) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS:
                raise Refusal(f"The archive has more than {MAX_MEMBERS:,} members")
            # zipfile stops at the declared size, so a member cannot lie its way past this.
            check_size(sum(member.file_size for member in members), max_bytes)
            for member in members:
                _check_member(member)
            if CONFIG not in archive.namelist():
                cause = f"The zip archive is not a Keras model: it has no {CONFIG}"
                raise foreign.archive(archive.namelist(), cause)
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError) as error:
        raise damaged("The archive", error) from error


def _check_member(member: zipfile.ZipInfo) -> None:
    name = PureWindowsPath(member.filename)  # which splits at both kinds of slash
    if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
        raise Refusal(f"The member {member.filename} leads outside the archive")
    if member.flag_bits & 1:
        raise Refusal("The archive is encrypted")
    # zipfile expands the other methods in one unbounded step.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal(f"The member {member.filename} is neither stored nor deflated")


def open_hdf5(path: Path, max_bytes: int) -> h5py.File:
    """The only way that a file from outside may reach HDF5 in this process."""
    check_size(hdf5.checked_size(path, max_bytes), max_bytes)
    return h5py.File(path, "r")


def read_json(path: Path, max_bytes: int = MAX_JSON_BYTES) -> dict[str, Any]:
    size = path.stat().st_size
    if size > MAX_JSON_BYTES:
        raise Refusal(f"The JSON takes {size:,} bytes, past the limit of {MAX_JSON_BYTES:,}")
    check_size(size, max_bytes)
    return parse_json(path.read_bytes())


def parse_json(text: str | bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except ValueError as error:
        raise Refusal(f"The JSON is truncated or malformed ({error})") from error
    if not isinstance(parsed, dict):
        raise Refusal("The JSON is not an object")
    return parsed


def text_of(attribute: Any) -> str:
    """HDF5 attributes are bytes or text, by the version of h5py that wrote them."""
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)
