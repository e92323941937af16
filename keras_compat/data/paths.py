"""Finds the files that a pattern, a list or a folder of classes names."""

import glob
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PathLike = str | os.PathLike[str]

_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}


def find_files(given: PathLike | Iterable[PathLike], suffix: str) -> list[Path]:
    """Sorted by name. A folder stands for its files that have the suffix."""
    if not isinstance(given, str | os.PathLike):
        paths = sorted(map(Path, given))
        if not paths:
            raise ValueError("No files were given.")
        return paths
    if Path(given).is_file():  # its name may hold a bracket
        return [Path(given)]
    if Path(given).is_dir():
        given = Path(glob.escape(os.fspath(given))) / f"*{suffix}"
    matches = glob.glob(os.fspath(given), recursive=True)  # noqa: PTH207 (it may be absolute)
    if not (paths := sorted(path for path in map(Path, matches) if path.is_file())):
        raise FileNotFoundError(f"No file matches {given}.")
    return paths


def find_by_class(
    folder: PathLike, class_names: Sequence[str] | None, suffixes: Collection[str] | None
) -> tuple[list[Path], NDArray[np.int32], list[str]]:
    """The files under each subfolder, the number of each file's class, and the class names."""
    root = Path(folder)
    if not root.is_dir():
        raise FileNotFoundError(f"There is no folder {folder}.")
    present = sorted(path.name for path in root.iterdir() if path.is_dir() and _is_content(path))
    if not present:
        raise ValueError(f"{folder} has no subfolders. It needs one for each class.")
    names = present if class_names is None else distinct_classes(class_names)
    paths: list[Path] = []
    labels: list[int] = []
    others: list[Path] = []
    for label, name in enumerate(names):
        if name not in present:
            raise FileNotFoundError(f"{folder} has no subfolder {name!r}. It has: {present}.")
        for path in sorted(_files_under(root / name)):
            (paths if suffixes is None or path.suffix.lower() in suffixes else others).append(path)
        if len(paths) == len(labels):
            kinds = f" that end in {', '.join(suffixes)}" if suffixes else ""
            raise ValueError(f"The class folder {root / name} has no files{kinds}.")
        labels += [label] * (len(paths) - len(labels))
    if others:
        message = f"{len(others)} file(s) of other types were left out, such as {others[0]}."
        warnings.warn(message, stacklevel=3)
    return paths, np.array(labels, np.int32), names


def distinct_classes(class_names: Sequence[str]) -> list[str]:
    names = list(class_names)
    if isinstance(class_names, str) or not names or len(set(names)) < len(names):
        raise ValueError(f"class_names must be a list of distinct names. Received: {class_names!r}")
    return names


def _files_under(folder: Path) -> Iterator[Path]:
    for path in filter(_is_content, folder.iterdir()):
        if not path.is_dir():
            yield path
        elif not path.is_symlink():  # a link may lead in a circle
            yield from _files_under(path)


def _is_content(path: Path) -> bool:
    return not path.name.startswith(".") and path.name.lower() not in _LITTER
