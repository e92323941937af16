"""C#'s Dataset: making one, adding steps, enumerating it and handing it to Keras."""

import contextlib
import functools
import gc
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from bridge.calls import resolve
from bridge.calls.feeds import Feed, Feeds, OpenEnumerator, Watch
from bridge.calls.runtime.errors import StateError
from bridge.calls.runtime.exclusion import exclusive
from bridge.calls.structures import Nest
from gradients._tf import Tensor
from keras_compat import data
from keras_compat._keras import Layer
from keras_compat._support import copying
from keras_compat.data import Dataset
from keras_compat.data.batches import as_tuples
from keras_compat.data.rows import require_positive, require_share, without_autograph
from keras_compat.data.tables.layout import find_name

_DEFAULT_BATCH_SIZE = 32
_PIPELINE_BYTES = 256 << 10
_COLLECT_AFTER_BYTES = 256 << 20

_bytes_since_collection = 0


class Plan:
    """A Dataset. One over a C# enumerable is built on first use, since that pulls a batch."""

    def __init__(
        self,
        build: Callable[[], Dataset],
        feed: Feed | Feeds | None = None,
        is_batched: bool = True,
    ) -> None:
        self._build, self.feed, self._will_be_batched = build, feed, is_batched
        self._built = None if feed else build()
        self._lock = threading.Lock()
        self.held_bytes = _PIPELINE_BYTES

    def dataset(self) -> Dataset:
        if self._built is None:
            built = self._build()  # outside the lock, since it may wait for a batch
            with self._lock:
                self._built = built if self._built is None else self._built
        return self._built

    @property
    def is_batched(self) -> bool:
        return self._will_be_batched if self.feed else self.dataset().is_batched

    def then(self, step: Callable[[Dataset], Dataset], is_batched: bool | None = None) -> "Plan":
        """`is_batched` is for a step that changes it."""
        is_batched = self.is_batched if is_batched is None else is_batched
        return Plan(lambda: step(self.dataset()), self.feed, is_batched)


@contextlib.contextmanager
def opened(value: Any, watch: Watch = lambda: None) -> Iterator[Any]:
    """A plan's dataset, for the length of a call. Anything else is passed through."""
    if not isinstance(value, Plan):
        yield value
        return
    with value.feed.in_use(watch) if value.feed else contextlib.nullcontext():
        yield value.dataset()


def read(reader: str, /, *args: Any, **options: Any) -> Plan:
    return Plan(functools.partial(resolve(reader), *args, **options))


def from_arrays(reader: str, /, *args: Any, **options: Any) -> Plan:
    """The arguments are borrowed, so the plan keeps only copies."""
    global _bytes_since_collection
    if _bytes_since_collection > _COLLECT_AFTER_BYTES:
        _bytes_since_collection = 0
        gc.collect()  # a disposed dataset's graphs refer to themselves, and hold its arrays
    args, options = keras.tree.map_structure(copying.to_tensor, (args, options))
    plan = read(reader, *args, **options)
    held = [value for value in keras.tree.flatten((args, options)) if tf.is_tensor(value)]
    plan.held_bytes += sum(value.shape.num_elements() * value.dtype.size for value in held)
    _bytes_since_collection += plan.held_bytes
    return plan


def from_npy(x: str, y: str | None) -> Plan:
    return Plan(lambda: data.from_arrays(*(data.NpyShards(p) for p in (x, y) if p is not None)))


def from_enumerable(open_enumerator: OpenEnumerator, varying_axes: list[int]) -> Plan:
    feed = Feed(open_enumerator, varying_axes)
    plan = Plan(feed.dataset, feed)  # each plan that is made from it keeps it
    weakref.finalize(plan, feed.release).atexit = False
    return plan


def step(plan: Plan, method: str, **options: Any) -> Plan:
    require_positive(**{name: value for name, value in options.items() if name != "seed"})
    return plan.then(lambda dataset: getattr(dataset, method)(**options))


def batch(plan: Plan, batch_size: int, drop_remainder: bool) -> Plan:
    require_batchable(plan, batch_size)
    return plan.then(lambda dataset: dataset.batch(batch_size, drop_remainder), is_batched=True)


def require_batchable(plan: Plan, batch_size: int) -> None:
    require_positive(batch_size=batch_size)
    if plan.is_batched:
        raise StateError("This dataset is in batches already. Unbatch it first.")


def split(plan: Plan, share: float, **options: Any) -> tuple[Plan, Plan]:
    require_share(share)
    parts = functools.cache(lambda: plan.dataset().split(share, **options))
    return plan.then(lambda _: parts()[0]), plan.then(lambda _: parts()[1])


def column(plan: Plan, name: str) -> Plan:
    def choose(x: dict[str, Tensor], *rest: Nest) -> Nest:
        names = list(x) if isinstance(x, dict) else []
        if len(found := find_name(name, names)) != 1:
            raise ValueError(f"There is no input {name!r}. The named inputs are: {names}.")
        return x[names[found[0]]], *rest

    return plan.then(lambda dataset: mapped(dataset, choose))


def length(plan: Plan) -> int | None:
    count = -1 if plan.feed else int(plan.dataset().cardinality())
    return count if count >= 0 else None


def class_names(plan: Plan) -> list[str]:
    return [] if plan.feed else plan.dataset().class_names or []


class Reading:
    """One `foreach`."""

    def __init__(self, plan: Plan) -> None:
        with contextlib.ExitStack() as stack:
            self._elements = iter(stack.enter_context(opened(plan)))
            self._stack = stack.pop_all()

    def next(self) -> list[list[tuple[str | None, Tensor]]] | None:
        """The arrays of x, y and the weights, with their names if they have any."""
        if (element := next(self._elements, None)) is None:
            return None
        return list(map(with_names, element if isinstance(element, tuple) else (element,)))

    def close(self) -> None:
        self._elements = iter(())
        self._stack.close()


def with_names(part: Nest) -> list[tuple[str | None, Tensor]]:
    if isinstance(part, dict):
        return list(part.items())
    return [(None, tensor) for tensor in tf.nest.flatten(part)]


def adapt(layer: Layer, plan: Plan, batch_size: int | None = None, **options: Any) -> None:
    def inputs(x: Tensor, *_: Nest) -> Tensor:
        if not tf.is_tensor(x):
            raise ValueError("Adapt takes one input, and this dataset has several. Use Column.")
        is_matrix_needed = x.shape.rank == 1 and isinstance(layer, keras.layers.Normalization)
        return x[:, None] if is_matrix_needed and layer.axis else x

    with opened(plan) as dataset, exclusive(layer, "adapted"):
        if batch_size is None and not dataset.is_batched:
            batch_size = 8 * _DEFAULT_BATCH_SIZE
        batches = mapped(batched(dataset, batch_size), inputs)
        require_end(batches, options.get("steps"))
        was_shown = keras.config.is_interactive_logging_enabled()
        keras.config.disable_interactive_logging()  # for this thread: adapt has no `verbose`
        try:
            # Given a dataset of rank 1, Normalization would batch it again.
            layer.adapt(iter(batches), **options)
        finally:
            if was_shown:
                keras.config.enable_interactive_logging()


def shuffled_for_fit(dataset: Dataset, options: dict[str, Any]) -> Dataset:
    """Rows are shuffled, as arrays are. Batches keep their order unless that is asked for."""
    if options.get("validation_split"):
        raise ValueError(
            "validationSplit takes arrays. Split the Dataset, and give validationData."
        )
    wanted, options["shuffle"] = options.get("shuffle", not dataset.is_batched), False
    return dataset.shuffle() if wanted and not dataset.is_shuffled else dataset


def batched(dataset: Dataset, batch_size: int | None) -> Dataset:
    if dataset.cardinality() == 0:
        raise ValueError("There are no examples: the dataset is empty.")
    if not dataset.is_batched:
        return dataset.batch(_DEFAULT_BATCH_SIZE if batch_size is None else batch_size)
    if batch_size is not None:
        raise ValueError("This dataset is in batches already. Leave out the batch size.")
    return dataset


def require_end(dataset: Dataset, steps: int | None) -> None:
    if steps is None and dataset.is_endless:
        raise ValueError("This dataset repeats without end. Give a number of steps, or Take some.")


def mapped(dataset: Dataset, function: Callable[..., Nest]) -> Dataset:
    return dataset.map(without_autograph(lambda *parts: as_tuples(function(*parts))))


def as_lists(part: Nest) -> Nest:
    """C# gives several arrays as a list, which tf.data has made a tuple."""
    return list(part) if isinstance(part, tuple) else part
