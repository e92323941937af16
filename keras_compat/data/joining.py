"""Datasets made of several: one after another, or side by side."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import tensorflow as tf

from keras_compat.data.batches import as_tuples
from keras_compat.data.dataset import Dataset, Joined, as_mapped_rows
from keras_compat.data.rows import epoch_seeds, with_length, without_autograph
from keras_compat.data.sources import Indexed


@dataclass(frozen=True, eq=False)
class _Concatenated(Joined):
    seeds: tf.data.Dataset | None = None

    @property
    def is_endless(self) -> bool:
        return any(part.is_endless for part in self.parts)

    def elements(self) -> tf.data.Dataset:
        first, second = self.parts
        if self.seeds is None:
            return first.concatenate(second)
        mixed = tf.data.Dataset.choose_from_datasets(self.parts, self._turns, False)
        return with_length(mixed, len(self._turns))

    @functools.cached_property
    def _turns(self) -> tf.data.Dataset:
        """Kept here, since tf.data would let go of the Python function in it."""
        first, second = map(len, self.parts)
        turns = Indexed(first + second, lambda at: tf.cast(at >= first, tf.int64), seeds=self.seeds)
        return turns.elements()

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]:
        """Each part is divided in its own way, such as by class or in time."""
        halves = [
            part.split(share, seed=seed or 0, shuffle=seed is not None) for part in self.parts
        ]
        firsts, seconds = zip(*halves, strict=True)
        return type(self)(firsts, self.seeds), type(self)(seconds, self.seeds)

    def shuffled(self, seed: int | None) -> Self | None:
        """A buffer would give the first part's rows first. So the parts take turns, by lot."""
        if min(part.cardinality() for part in self.parts) < 1:
            return None
        seeds = [None if seed is None else seed + n for n in (1, 2)]
        parts = tuple(part.shuffle(seed=own) for part, own in zip(self.parts, seeds, strict=True))
        return type(self)(parts, epoch_seeds(seed))


@dataclass(frozen=True, eq=False)
class _Zipped(Joined):
    @property
    def is_endless(self) -> bool:
        return all(part.is_endless for part in self.parts)

    def elements(self) -> tf.data.Dataset:
        return tf.data.Dataset.zip(self.parts)

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]:
        raise ValueError(
            "These datasets cannot be split together. Split each before zipping them, "
            "without shuffling, so that their rows stay paired."
        )


def concatenated(first: Dataset, second: Dataset) -> Dataset:
    """The items of one, then of the other."""
    _require_one_kind([first, second])
    if first.is_endless:
        raise ValueError("The first dataset repeats without end, so the second would never begin.")
    if first.class_names and second.class_names and first.class_names != second.class_names:
        raise ValueError(
            f"The labels stand for different classes: {first.class_names} and "
            f"{second.class_names}. Give both datasets the same class names."
        )
    try:
        return Dataset(_Concatenated((first, second)), first.class_names or second.class_names)
    except (TypeError, ValueError):
        raise ValueError(
            f"Datasets to concatenate need the same parts and dtypes. Received: "
            f"{_described(first)} and {_described(second)}."
        ) from None


def zipped(structure: tuple[Any, ...]) -> Dataset:
    """For x and perhaps y, each a dataset or a list or dict of them, their items in that form."""
    parts: list[Dataset] = tf.nest.flatten(structure)
    _require_one_kind(parts)
    if any(isinstance(part.element_spec, tuple) and len(part.element_spec) > 1 for part in parts):
        raise ValueError("A dataset to zip has targets of its own. Drop them with a map first.")
    if len(lengths := {len(part) for part in parts if part.cardinality() >= 0}) > 1:
        raise ValueError(
            f"Datasets to zip need one length. Received: {sorted(lengths)}. "
            "Take fewer of the longer, or repeat the shorter without end."
        )
    if (joined := _by_row_number(parts)) is None:
        joined = Dataset(_Zipped(tuple(parts)))

    def arrange(*items: Any) -> Any:
        inputs = [item[0] if isinstance(item, tuple) else item for item in items]
        return as_tuples(tf.nest.pack_sequence_as(structure, inputs))

    return joined.map(without_autograph(arrange))


def _by_row_number(parts: Sequence[Dataset]) -> Dataset | None:
    """Rows that can be read in any order stay so, and are then shuffled and split as pairs."""
    found = [it for part in parts if (it := as_mapped_rows(part))]
    if len(found) < len(parts):
        return None
    sources = [source for source, _ in found]
    rows = Indexed(
        sources[0].count,
        lambda at: tuple(source.read(at) for source in sources),
        next((it.classes for it in sources if it.classes is not None), None),
        max((it.overlap for it in sources if it.overlap is not None), default=None),
    )

    def through_maps(*items: Any) -> Any:
        return tuple(function(item) for (_, function), item in zip(found, items, strict=True))

    return Dataset(rows).map(without_autograph(through_maps))


def _require_one_kind(parts: Sequence[Dataset]) -> None:
    if len({part.is_batched for part in parts}) > 1:
        raise ValueError(
            "Some of these datasets are in batches and some are not. Batch afterwards."
        )


def _described(dataset: Dataset) -> Any:
    return tf.nest.map_structure(lambda it: f"{it.dtype.name} {it.shape}", dataset.element_spec)
