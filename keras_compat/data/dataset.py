"""A `tf.data.Dataset` that remembers its source, and so can shuffle and split its rows safely."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import tensorflow as tf

from keras_compat.data.batches import Pulled
from keras_compat.data.rows import epoch_seeds, require_positive
from keras_compat.data.sources import Indexed, Source

_BUFFERED_ROWS = 10_000
_BUFFERED_BATCHES = 100
_BATCHING = ("batch", "padded_batch", "bucket_by_sequence_length")


@dataclass(frozen=True)
class _Step:
    method: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)

    def apply(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        return getattr(dataset, self.method)(*self.args, **self.kwargs)


@dataclass(frozen=True, eq=False)
class Joined:
    """The base of the sources that are made of other datasets."""

    parts: tuple["Dataset", ...]

    def shuffled(self, seed: int | None) -> Self | None:
        """Its rows in a new order each epoch, if it has a better way than a buffer."""
        return None


class Dataset(tf.data.Dataset):  # type: ignore[misc]
    """What the readers of `keras_compat.data` return.

    The methods here give another of this class. The rest of tf.data's give a plain dataset.
    """

    def __init__(
        self,
        source: Source,
        class_names: Sequence[str] | None = None,
        steps: tuple[_Step, ...] = (),
        built: tf.data.Dataset | None = None,
    ) -> None:
        if built is None:
            built = source.elements()
            for step in steps:
                built = step.apply(built)
        self._source, self._steps, self._built = source, steps, built
        self.class_names = None if class_names is None else list(class_names)
        super().__init__(tf.data.experimental.to_variant(built))

    @property
    def element_spec(self) -> Any:
        return self._built.element_spec

    @property
    def is_batched(self) -> bool:
        """Whether an element is a batch, as `fit` needs, or one row."""
        if steps := [s.method for s in self._steps if s.method in (*_BATCHING, "unbatch")]:
            return steps[-1] in _BATCHING
        source = self._source
        if isinstance(source, Joined):
            return source.parts[0].is_batched
        return isinstance(source, Pulled) or bool(getattr(source, "batch_size", None))

    @property
    def is_shuffled(self) -> bool:
        return getattr(self._source, "seeds", None) is not None or self._has("shuffle")

    @property
    def is_endless(self) -> bool:
        """tf.data's own count forgets this after a step such as `filter`."""
        is_endless = getattr(self._source, "is_endless", False)
        for step in self._steps:
            if step.method in ("repeat", "take"):
                count = step.args[0] if step.args else step.kwargs.get("count")
                if count is None or count < 0:
                    is_endless |= step.method == "repeat"
                elif step.method == "take" or count == 0:
                    is_endless = False
        return bool(is_endless)

    def split(
        self, share: float, *, seed: int = 0, shuffle: bool = True
    ) -> tuple["Dataset", "Dataset"]:
        """Two datasets with no row in common, the first with this share of the rows.

        The source's rows are divided once, and each part then goes through this dataset's steps.
        They are drawn with the seed, or without `shuffle` are the head and the tail.
        """
        for step in self._steps:
            on_disk = step.method == "cache" and any((*step.args, step.kwargs.get("filename")))
            if on_disk or step.method in ("take", "skip", "repeat"):
                name = "a cache on disk" if on_disk else step.method
                raise ValueError(f"Split the dataset before {name}, not after it.")
        first, second = self._source.split(share, seed if shuffle else None)
        return self._from(first), self._from(second)

    def shuffle(
        self, buffer_size: int | None = None, seed: int | None = None, *args: Any, **kwargs: Any
    ) -> "Dataset":
        """A new order each epoch. With no buffer size, of all rows where that takes no memory."""
        if buffer_size is None:
            if self._is_row_by_row() and not (args or kwargs):
                if isinstance(self._source, Indexed):
                    return self._from(replace(self._source, seeds=epoch_seeds(seed)))
                if isinstance(self._source, Joined) and (mixed := self._source.shuffled(seed)):
                    return self._from(mixed)
            buffer_size = _BUFFERED_BATCHES if self.is_batched else _BUFFERED_ROWS
            if self._has("cache"):
                buffer_size = max(buffer_size, int(self.cardinality()))
        return self._then("shuffle", buffer_size, seed, *args, **kwargs)

    def batch(
        self, batch_size: int, drop_remainder: bool = False, *args: Any, **kwargs: Any
    ) -> "Dataset":
        require_positive(batch_size=batch_size)
        is_plain = not (self._steps or self.is_batched or drop_remainder)
        if isinstance(self._source, Indexed) and is_plain:  # one read for a whole batch
            return self._from(replace(self._source, batch_size=batch_size))
        return self._then("batch", batch_size, drop_remainder, *args, **kwargs)

    def map(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("map", *args, **kwargs)

    def filter(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("filter", *args, **kwargs)

    def cache(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("cache", *args, **kwargs)

    def prefetch(self, buffer_size: int = tf.data.AUTOTUNE, name: str | None = None) -> "Dataset":
        return self._then("prefetch", buffer_size, name)

    def take(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("take", *args, **kwargs)

    def skip(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("skip", *args, **kwargs)

    def unbatch(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("unbatch", *args, **kwargs)

    def padded_batch(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("padded_batch", *args, **kwargs)

    def bucket_by_sequence_length(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("bucket_by_sequence_length", *args, **kwargs)

    def repeat(self, *args: Any, **kwargs: Any) -> "Dataset":
        return self._then("repeat", *args, **kwargs)

    def _inputs(self) -> list[tf.data.Dataset]:
        """An abstract method of tf.data.Dataset."""
        return [self._built]

    def _is_row_by_row(self) -> bool:
        """Whether the source's rows can be put in another order with no other effect."""
        return not self.is_batched and all(step.method in ("map", "filter") for step in self._steps)

    def _has(self, method: str) -> bool:
        return any(step.method == method for step in self._steps)

    def _from(self, source: Source) -> "Dataset":
        return Dataset(source, self.class_names, self._steps)

    def _then(self, method: str, *args: Any, **kwargs: Any) -> "Dataset":
        step = _Step(method, args, kwargs)
        steps = (*self._steps, step)
        return type(self)(self._source, self.class_names, steps, step.apply(self._built))


def as_mapped_rows(dataset: Dataset) -> tuple[Indexed, Callable[[Any], Any]] | None:
    """Its source and what its maps do to a row, if those are all that it is."""
    source = dataset._source
    if not (isinstance(source, Indexed) and dataset._is_row_by_row()):
        return None
    if dataset.is_shuffled or dataset._has("filter"):
        return None

    def through_maps(row: Any) -> Any:
        for step in dataset._steps:
            function = step.args[0] if step.args else step.kwargs["map_func"]
            row = function(*row) if isinstance(row, tuple) else function(row)
        return row

    return source, through_maps


def as_batched_tensors(dataset: tf.data.Dataset) -> Indexed | None:
    """Its source, if it only reads batches of tensors that are in memory."""
    if not isinstance(dataset, Dataset) or any(it.method != "prefetch" for it in dataset._steps):
        return None
    source = dataset._source
    if isinstance(source, Indexed) and source.tensors is not None and source.batch_size:
        return source
    return None
