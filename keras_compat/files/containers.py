"""Tells a file's format from its content, and opens it without reading outside it."""

import codecs
import contextlib
import enum
import json
import math
import os
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import h5py

from keras_compat.files.errors import Refusal, unsafe

MAX_BYTES = 8 * 2**30
# JSON is parsed in memory, at many times its size.
MAX_JSON_BYTES = 256 * 2**20
MAX_MEMBERS = 10_000

CONFIG, METADATA, WEIGHTS = "config.json", "metadata.json", "model.weights.h5"
SAVED_MODEL = "saved_model.pb"


class Format(enum.Enum):
    ARCHIVE = enum.auto()
    KERAS_FOLDER = enum.auto()
    HDF5 = enum.auto()
    JSON = enum.auto()
    SAVED_MODEL = enum.auto()


def existing(path: str | os.PathLike[str], what: str) -> Path:
    if not os.fspath(path) or not Path(path).exists():
        raise FileNotFoundError(f"There is no {what} at {os.fspath(path) or repr('')}.")
    return Path(path)


def format_of(path: Path) -> Format:
    if path.is_dir():
        if (path / SAVED_MODEL).exists():
            return Format.SAVED_MODEL
        if (path / CONFIG).exists():
            return Format.KERAS_FOLDER
        raise Refusal(f"The folder holds neither {SAVED_MODEL} nor {CONFIG}")
    if not path.is_file():
        raise Refusal("It is not a regular file")
    with path.open("rb") as file:
        start = file.read(4096)
    if not start:
        raise Refusal("The file is empty")
    if start.startswith(b"PK"):
        return Format.ARCHIVE
    if start.startswith(b"\x89HDF") or h5py.is_hdf5(path):
        return Format.HDF5
    if codecs.decode(start, json.detect_encoding(start), "ignore").lstrip().startswith("{"):
        return Format.JSON
    if path.name == SAVED_MODEL:
        raise Refusal("It is only one part of a SavedModel", "Pass the folder that holds it.")
    if start.startswith(b"version https://git-lfs"):
        raise Refusal("The file is a Git LFS pointer", "Fetch the real one with `git lfs pull`.")
    if start[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
        raise Refusal("The file is a Python pickle, which could run code")
    raise Refusal("The content is not a .keras archive, HDF5 or a JSON architecture")


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Refusal(
            f"The content takes {size:,} bytes, past the limit of {max_bytes:,}",
            "Raise max_bytes if that size is expected.",
        )


def check_folder(folder: Path, parts: list[str], max_bytes: int, safe: bool) -> None:
    """Checks the named files and folders, which are all that a loader reads."""
    size = 0
    for part in parts:
        for entry in [folder / part, *(folder / part).rglob("*")]:
            name = entry.relative_to(folder)
            if safe and not entry.resolve().is_relative_to(folder.resolve()):
                raise unsafe(f"{name} is a link to something outside the folder")
            if entry.is_file():
                size += entry.stat().st_size
            elif entry.exists() and not entry.is_dir():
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
            _unpack(path, folder, max_bytes)
        if not (folder / WEIGHTS).is_file():
            raise Refusal(f"{WEIGHTS} is missing from it")
        open_hdf5(folder / WEIGHTS, max_bytes).close()
        yield folder


def written_by_keras2(folder: Path) -> bool:
    if not (folder / METADATA).exists():
        raise Refusal(f"{METADATA} is missing from it")
    return str(read_json(folder / METADATA).get("keras_version")).startswith("2.")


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
                raise Refusal(f"The zip archive is not a Keras model: it has no {CONFIG}")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise Refusal(f"The archive is truncated or damaged ({error})") from error


def _check_member(member: zipfile.ZipInfo) -> None:
    name = PureWindowsPath(member.filename)  # which splits at both kinds of slash
    if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
        raise Refusal(f"The member {member.filename} leads outside the archive")
    if member.flag_bits & 1:
        raise Refusal("The archive is encrypted")
    # zipfile expands the other methods in one unbounded step.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal(f"The member {member.filename} is neither stored nor deflated")


def open_hdf5(path: Path, max_bytes: int) -> Any:
    try:
        file = h5py.File(path, "r")
    except PermissionError:
        raise
    except BlockingIOError as error:
        raise Refusal("Another program has the HDF5 file open for writing") from error
    except OSError as error:
        raise Refusal(f"The HDF5 data is truncated or damaged ({error})") from error
    try:
        _check_hdf5(file, max_bytes)
    except BaseException:
        file.close()
        raise
    return file


def _check_hdf5(file: Any, max_bytes: int) -> None:
    links: list[tuple[bytes, int]] = []
    file.id.links.visit(lambda name, link: links.append((name, link.type)), info=True)
    size = 0
    for name, kind in links:
        shown = name.decode(errors="replace")
        if kind != h5py.h5l.TYPE_HARD:
            raise Refusal(f"The HDF5 entry {shown} is a link, which could lead outside the file")
        if isinstance(entry := file[name], h5py.Dataset):
            if entry.external or entry.is_virtual:
                raise Refusal(f"The HDF5 entry {shown} keeps its data outside the file")
            size += math.prod(entry.shape or ()) * entry.dtype.itemsize
    check_size(size, max_bytes)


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
