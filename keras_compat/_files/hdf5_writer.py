"""An HDF5 file whose writing can fail without harm.

After a failed write HDF5 cannot close its file, and crashes the process then or at its exit. So
it is never told of one: the error is kept, and raised once the file is closed.
"""

import io
from pathlib import Path
from typing import Any

import h5py


class File(h5py.File):  # type: ignore[misc]
    def __init__(self, path: Path, mode: str = "w") -> None:
        self._disk = _Disk(path, "w+" if mode == "w" else "r+")
        super().__init__(self._disk, mode)

    @property
    def filename(self) -> str:
        return str(self._disk.name)

    def raise_failure(self) -> None:
        if self._disk.failure is not None:
            raise self._disk.failure

    def close(self) -> None:
        with self._disk:
            super().close()
        self.raise_failure()


class _Disk(io.FileIO):
    """From its first failure on, it holds what is written in memory, where HDF5 may read it."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self.failure: BaseException | None = None
        self._held: list[tuple[int, bytes]] = []

    def write(self, content: Any) -> int:
        start, view = self.tell(), memoryview(content)
        try:
            while self.failure is None and (done := self.tell() - start) < len(view):
                super().write(view[done:])
        except BaseException as error:  # Ctrl+C too
            self.failure = error
        if self.failure is not None:
            self._held.append((start, bytes(view)))
        return len(view)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer)
        stored = super().readinto(view) or 0
        view[stored:] = bytes(len(view) - stored)
        for offset, content in self._held:
            first, last = max(start, offset), min(start + len(view), offset + len(content))
            if first < last:
                view[first - start : last - start] = content[first - offset : last - offset]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return 0
