"""Has a child process read an HDF5 file first, since a damaged one can crash or hang the library.

The child takes longer to start than to read, so it stays for the next file, until it is idle.
"""

import atexit
import contextlib
import errno
import functools
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from keras_compat._files import hdf5_rehearsal
from keras_compat._files.errors import Refusal, damaged


def checked_size(path: Path, max_bytes: int) -> int:
    """The bytes of data in a file that is safe to open here. Nothing past `max_bytes` is read."""
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _checked_size(str(path.resolve()), version, max_bytes)


@functools.lru_cache(64)
def _checked_size(path: str, version: tuple[int, ...], max_bytes: int) -> int:
    match _rehearse(json.dumps([path, max_bytes])):
        case {"size": int(size)}:
            return size
        case {"refusal": cause}:
            raise Refusal(cause)
        case {"errno": errno.EWOULDBLOCK}:
            raise Refusal("Another program has the HDF5 file open for writing")
        case {"errno": int(code)} if code != errno.EINVAL:  # which an absurd offset gives
            raise OSError(code, os.strerror(code), path)
        case {"error": text}:
            raise damaged("The HDF5 data", text)
    raise damaged("The HDF5 data", "it makes the HDF5 library crash or hang")


class _Child:
    def __init__(self) -> None:
        # Passed as text, since this package may lie in a zip file.
        source = inspect.getsource(hdf5_rehearsal)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", source],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path(sys.executable).anchor,  # so that it keeps no folder in use
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            text=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def accepts(self, request: str) -> bool:
        """False if it had already ended."""
        with contextlib.suppress(OSError):
            print(request, file=self._requests, flush=True)
        return hdf5_rehearsal.STARTED in self._replies

    def report(self) -> dict[str, Any]:
        """Empty if the file killed it."""
        return dict(json.loads(self._replies.readline() or "{}"))

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError), self._process:  # closes the pipes, and waits
            pass


# By the id of its parent, which a fork changes. A thread takes it out while it uses it.
_waiting: dict[int, _Child] = {}


def _rehearse(request: str) -> dict[str, Any]:
    child, report = _waiting.pop(os.getpid(), None) or _Child(), {}
    try:
        if not child.accepts(request):
            child.stop()
            child = _Child()
            if not child.accepts(request):
                raise ChildProcessError(f"{sys.executable} does not start with h5py")
        report = child.report()
    finally:
        # A damaged file may have harmed its memory.
        if "size" not in report or _waiting.setdefault(os.getpid(), child) is not child:
            child.stop()
    return report


@atexit.register
def _stop_waiting_child() -> None:
    if child := _waiting.pop(os.getpid(), None):
        child.stop()
