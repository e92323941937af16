"""A program that reads the structure of HDF5 files, and may die of one. `hdf5.py` runs it.

Each line of input is a path and a limit, in JSON. It answers with `STARTED`, then with a report.
It imports nothing of this package, since that would load TensorFlow.
"""

import faulthandler
import json
import math
import sys
from typing import Any

import h5py

STARTED = "started\n"
STEP_SECONDS = 10
IDLE_SECONDS = 30


class _Unreadable(Exception):
    """The file is whole, and asks for something that we do not do."""


def _exit_after(seconds: int) -> None:
    """Replaces the last timer. Its thread needs no GIL, which HDF5 holds as it spins."""
    faulthandler.dump_traceback_later(seconds, exit=True)


def _rehearse(path: str, max_bytes: int) -> int:
    """Does what a loader will do, but for copying plain numbers. Returns the size of the data."""
    size = 0
    with h5py.File(path, "r") as file:
        links: list[tuple[bytes, int]] = [(b"/", h5py.h5l.TYPE_HARD)]

        def note(name: bytes, link: Any) -> None:
            _exit_after(STEP_SECONDS)
            links.append((name, link.type))

        file.id.links.visit(note, info=True)
        for name, kind in links:
            _exit_after(STEP_SECONDS)
            entry_name = f"The HDF5 entry {name.decode(errors='replace')}"
            if kind != h5py.h5l.TYPE_HARD:
                raise _Unreadable(f"{entry_name} is a link, which could lead outside the file")
            entry = file[name]
            for attribute in entry.attrs:
                entry.attrs[attribute]
            if not isinstance(entry, h5py.Dataset):
                continue
            if entry.external or entry.is_virtual:
                raise _Unreadable(f"{entry_name} keeps its data outside the file")
            properties = entry.id.get_create_plist()
            for code, *_ in map(properties.get_filter, range(properties.get_nfilters())):
                if not h5py.h5z.filter_avail(code):
                    raise _Unreadable(f"{entry_name} needs HDF5's filter {code}, which h5py lacks")
            size += math.prod(entry.shape or ()) * entry.dtype.itemsize
            if entry.size and size <= max_bytes:
                _read(entry)
    return size


def _read(dataset: Any) -> None:
    if dataset.chunks:
        for chunk in dataset.iter_chunks():
            _exit_after(STEP_SECONDS)
            dataset[chunk]
    elif dataset.dtype.hasobject:  # values of any length, which lie in a heap
        dataset[()]
    else:
        dataset[(-1,) * dataset.ndim]


def _report(path: str, max_bytes: int) -> dict[str, Any]:
    try:
        return {"size": _rehearse(path, max_bytes)}
    except _Unreadable as error:
        return {"refusal": str(error)}
    except Exception as error:
        return {"error": str(error), "errno": getattr(error, "errno", None)}


def _serve() -> None:
    for line in sys.stdin:
        _exit_after(STEP_SECONDS)
        print(STARTED, end="", flush=True)
        print(json.dumps(_report(*json.loads(line))), flush=True)
        _exit_after(IDLE_SECONDS)


if __name__ == "__main__":
    _serve()
