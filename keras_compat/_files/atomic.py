"""Writes that either finish or leave the earlier file as it was."""

import contextlib
import ctypes
import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from keras_compat._files import errors, streams

SCRATCH_PREFIX = ".writing-"


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a scratch path with the same file name, and moves it to `path` on success."""
    target = Path(path).resolve()
    if Path(path).exists() and not (target.is_file() or target.is_dir()):
        # A device or a pipe is written to, never replaced.
        with Path(path).open("wb") as device, streams.filling(device, Path(path).name) as scratch:
            yield scratch
        return
    check_writable(target)
    with scratch_beside(path) as folder:
        scratch = folder / Path(path).name
        yield scratch
        _publish(scratch, target)


def copy_over(source: Path, path: Path) -> None:
    with replacing(path) as scratch:
        _duplicate(source, scratch)


def check_writable(path: Path) -> None:
    """A rename would replace a read-only file, which an ordinary write refuses to do."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, f"Cannot write {path}: it is read-only.")


@contextlib.contextmanager
def replacing_folder(path: str | os.PathLike[str], marker: str) -> Iterator[Path]:
    """Yields an empty folder whose files appear in `path` all at once, on success.

    Other files in `path` stay. `marker` is the file by which a reader knows a complete folder.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"Cannot write the folder {path}: a file has that name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # With no earlier model there is nothing to swap, and the parent need not be writable.
    fills = target.exists() and not (target / marker).exists()
    if not fills and (os.path.ismount(target) or Path.cwd().is_relative_to(target)):
        raise OSError(
            f"Cannot replace the model in {path} in one step: it is a mount point or holds the "
            "working directory. Write to a folder inside it."
        )
    check_writable(target)
    with scratch_beside(target / marker if fills else target) as folder:
        scratch = folder / "new"
        scratch.mkdir()
        yield scratch
        entries = sorted(scratch.rglob("*"), key=lambda entry: (entry == scratch / marker, entry))
        destinations = {entry: target / entry.relative_to(scratch) for entry in entries}
        for destination in destinations.values():
            check_writable(destination)
        if fills:
            for entry, destination in destinations.items():
                if entry.is_dir():
                    destination.mkdir(exist_ok=True)
                else:
                    _publish(entry, destination)
            return
        for entry in [*entries, scratch]:
            _flush(entry)
        if target.exists():
            _carry_over(target, scratch)
            _swap(scratch, target)
        else:
            scratch.rename(target)
        _flush(target.parent)


@contextlib.contextmanager
def scratch_beside(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary folder from which a rename reaches `path`."""
    parent = Path(path).resolve().parent
    if not parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {parent} does not exist.")
    folder = parent / f"{SCRATCH_PREFIX}{secrets.token_hex(6)}"
    with errors.writing(path):
        try:
            # On Windows a private folder's owner-only ACL would stay with what is made in it.
            folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror} in the folder {parent}."
            raise OSError(error.errno, message) from None
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _publish(written: Path, target: Path) -> None:
    """Move a finished file over `target`, durably."""
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write the file {target}: it is a directory.")
    _flush(written)
    if target.exists():
        _copy_permissions(target, written)
    written.replace(target)
    _flush(target.parent)


def _copy_permissions(old: Path, new: Path) -> None:
    if sys.platform != "win32":
        status = old.stat()
        for owner in (-1, status.st_uid):  # anyone may keep the group, and only root the owner
            with contextlib.suppress(OSError):
                os.chown(new, owner, status.st_gid)
    with contextlib.suppress(OSError):  # some file systems have no permissions
        shutil.copystat(old, new)  # the mode, and on Linux the ACL
        os.utime(new)


def _duplicate(source: Path, destination: Path) -> None:
    try:
        destination.hardlink_to(source)
    except OSError:  # not every file system has hard links
        shutil.copy2(source, destination)


def _flush(path: Path) -> None:
    is_folder = path.is_dir()
    try:
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        if not is_folder:  # Windows and some network drives cannot flush a folder
            raise


def _carry_over(old: Path, new: Path) -> None:
    for entry in old.iterdir():
        counterpart = new / entry.name
        if entry.is_dir() and not entry.is_symlink():
            counterpart.mkdir(exist_ok=True)
            _carry_over(entry, counterpart)
        elif counterpart.exists():
            if entry.exists():
                _copy_permissions(entry, counterpart)
        elif entry.is_symlink():
            counterpart.symlink_to(entry.readlink())
        else:
            _duplicate(entry, counterpart)
    _copy_permissions(old, new)


def _swap(new: Path, target: Path) -> None:
    if _exchange(os.fsencode(new), os.fsencode(target)):
        return
    # A kill between these two renames leaves the earlier folder whole, under this name.
    earlier = new.with_name("earlier")
    target.rename(earlier)
    try:
        new.rename(target)
    except BaseException:
        earlier.rename(target)
        raise


def _exchange(first: bytes, second: bytes) -> bool:
    """Swap two folders in one system call, where the system has one. Python wraps neither."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    working_directory, exchange = -100, 2  # AT_FDCWD; RENAME_EXCHANGE and RENAME_SWAP
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(working_directory, first, working_directory, second, exchange)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, exchange)
