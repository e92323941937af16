"""Brings a saved config up to date. The tables are in `keras2/` and `keras3/migrations.py`.

Where it can, a row goes by what an entry holds, since not every file names its release.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import keras

from keras_compat._files.configs import Config

# Alters an entry, {"class_name": ..., "config": arguments}, in place. It spares a current one.
Change = Callable[[Config], None]
# A pattern for the whole name of a class, and what to do to each entry of such a class.
Table = Sequence[tuple[str, Change]]
Release = tuple[int, int]


def release_of(version: str) -> Release | None:
    found = re.match(r"(\d+)\.(\d+)", version)
    return (int(found[1]), int(found[2])) if found else None


def rows_for(release: Release, by_last_release: Mapping[Release, Table]) -> Table:
    return [row for last, table in by_last_release.items() if release <= last for row in table]


def apply(table: Table, entries: Iterable[Config]) -> None:
    for entry in entries:
        for classes, change in table if isinstance(entry.get("config"), dict) else ():
            if re.fullmatch(classes, entry["class_name"].rpartition(">")[2]):
                change(entry)


def renamed_class(name: str) -> Change:
    def change(entry: Config) -> None:
        entry.update(class_name=name, registered_name=None)

    return change


def replaced_by(kind: type) -> Change:
    """By a registered class of ours, where Keras's own now computes something else."""
    name = keras.saving.get_registered_name(kind)

    def change(entry: Config) -> None:
        entry.update(registered_name=name, module=kind.__module__)

    return change


def renamed(**new_names: str) -> Change:
    def change(entry: Config) -> None:
        entry["config"] = {new_names.get(key, key): item for key, item in entry["config"].items()}

    return change


def dropped(*names: str) -> Change:
    def change(entry: Config) -> None:
        for name in names:
            entry["config"].pop(name, None)

    return change


def once_by_default(**arguments: Any) -> Change:
    """For a file from before an argument existed, the value that keeps the behavior of then."""

    def change(entry: Config) -> None:
        entry["config"] = {**arguments, **entry["config"]}

    return change
