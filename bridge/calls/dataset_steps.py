"""The steps of C#'s Dataset that run users' functions, pad, or join datasets."""

import itertools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from bridge.calls import datasets
from bridge.calls.datasets import Plan
from bridge.calls.feeds import Feeds
from bridge.calls.structures import Nest
from gradients._tf import Tensor
from keras_compat.data import Dataset, joining, write_tfrecords
from keras_compat.data.rows import without_autograph

_SEVERAL = "This dataset has several inputs or targets. Give the function TensorGroup parameters"


def map_parts(
    plan: Plan, function: Callable[..., Nest], taken: int, given: int, in_groups: bool
) -> Plan:
    """`function` replaces the first `taken` of x and y by `given` parts."""

    def apply(*parts: Nest) -> Nest:
        if given > taken and len(parts) > taken:
            raise ValueError("This dataset has targets already. Map it with (x, y) => ….")
        results = _called(function, parts, taken, in_groups, "Map")
        results = (results,) if given == 1 else results
        if any(result is None for result in tf.nest.flatten(results)):
            raise ValueError("The function given to Map returned null.")
        if not all(map(tf.nest.flatten, results)):
            raise ValueError("The function given to Map returned no tensors.")
        kept = parts[taken:] if given >= taken else ()  # weights go with the targets
        return (*tf.nest.map_structure(tf.convert_to_tensor, tuple(results)), *kept)

    return plan.then(lambda dataset: datasets.mapped(dataset, apply))


def filter_items(plan: Plan, predicate: Callable[..., Tensor], taken: int, in_groups: bool) -> Plan:
    def keeps(*parts: Nest) -> Tensor:
        if (answer := _called(predicate, parts, taken, in_groups, "Filter")) is None:
            raise ValueError("The function given to Filter returned null.")
        answer = tf.convert_to_tensor(answer)
        if answer.dtype != tf.bool or any(
            n != 1 for n in (answer.shape if answer.shape.rank else ())
        ):
            raise ValueError(
                f"Filter needs one bool for each item. Received: {answer.dtype.name} of shape "
                f"{answer.shape}. Filter before Batch, and reduce with Ops.All or Ops.Any."
            )
        return tf.reshape(answer, ())

    return plan.then(lambda dataset: dataset.filter(without_autograph(keeps)))


def _called(
    function: Callable[..., Nest], parts: tuple[Nest, ...], taken: int, in_groups: bool, step: str
) -> Any:
    if len(parts) < taken:
        raise ValueError(f"This dataset has no targets. {step} it with x => ….")
    if in_groups:
        return function(*map(datasets.with_names, parts[:taken]))
    if not all(map(tf.is_tensor, parts[:taken])):
        raise ValueError(f"{_SEVERAL}: {step}((TensorGroup x) => …).")
    return function(*parts[:taken])


def skip(plan: Plan, count: int) -> Plan:
    """A count under 1 skips nothing, as in LINQ."""
    return plan.then(lambda dataset: dataset.skip(max(count, 0)))


def unbatch(plan: Plan) -> Plan:
    def rows(dataset: Dataset) -> Dataset:
        if any(spec.shape.rank == 0 for spec in tf.nest.flatten(dataset.element_spec)):
            raise ValueError("There is nothing to unbatch: a part of each item has no axes.")
        return dataset.unbatch()

    return plan.then(rows, is_batched=False)


def padded_batch(plan: Plan, batch_size: int, pads: list[float], drop_remainder: bool) -> Plan:
    datasets.require_batchable(plan, batch_size)

    def batches(rows: Dataset) -> Dataset:
        return rows.padded_batch(batch_size, None, _padding(rows, *pads), drop_remainder)

    return plan.then(batches, is_batched=True)


def bucketed(
    plan: Plan, boundaries: list[int], batch_size: int, pads: list[float], drop_remainder: bool
) -> Plan:
    datasets.require_batchable(plan, batch_size)
    if not boundaries or any(a >= b for a, b in itertools.pairwise([0, *boundaries])):
        raise ValueError(f"The boundaries must be rising lengths, from 1. Received: {boundaries}")

    def length(x: Nest, *_: Nest) -> Tensor:
        if not (sequences := [it for it in tf.nest.flatten(x) if it.shape.rank]):
            raise ValueError(
                "The inputs have no axes, and so no length. Map texts to tokens first."
            )
        varying = [it for it in sequences if it.shape[0] is None]
        return tf.reduce_max([tf.shape(it)[0] for it in varying or sequences])

    def batches(rows: Dataset) -> Dataset:
        return rows.bucket_by_sequence_length(
            without_autograph(length),
            boundaries,
            [batch_size] * (len(boundaries) + 1),
            padding_values=_padding(rows, *pads),
            drop_remainder=drop_remainder,
        )

    return plan.then(batches, is_batched=True)


def _padding(rows: Dataset, for_inputs: float, for_targets: float) -> Nest:
    """Weights are padded with 0, so that padding counts for nothing, and text with ""."""

    def filling(value: float, spec: tf.TensorSpec) -> Tensor:
        dtype = spec.dtype
        if dtype == tf.string or spec.shape.is_fully_defined():
            return tf.zeros((), dtype)
        is_held = dtype.is_floating or dtype.is_complex or value in (0, 1)
        if not (
            is_held or (dtype.is_integer and value % 1 == 0 and dtype.min <= value <= dtype.max)
        ):
            raise ValueError(f"{dtype.name} cannot be padded with {value}.")
        return tf.cast(tf.constant(value, tf.float64), dtype)

    element = rows.element_spec
    parts = element if isinstance(element, tuple) else (element,)
    pairs = zip(parts, (for_inputs, for_targets, 0), strict=False)
    flat = [filling(value, spec) for part, value in pairs for spec in tf.nest.flatten(part)]
    return tf.nest.pack_sequence_as(element, flat)


def concat(first: Plan, second: Plan) -> Plan:
    return _joined([first, second], lambda: joining.concatenated(first.dataset(), second.dataset()))


def zip_plans(inputs: Plan | list[Plan] | dict[str, Plan], targets: Plan | None) -> Plan:
    structure = (inputs,) if targets is None else (inputs, targets)
    plans = tf.nest.flatten(structure)
    if not inputs or None in plans:
        raise ValueError("Zip needs a dataset for each input, and at least one.")
    return _joined(plans, lambda: joining.zipped(tf.nest.map_structure(Plan.dataset, structure)))


def _joined(plans: list[Plan], build: Callable[[], Dataset]) -> Plan:
    feeds = [plan.feed for plan in plans if plan.feed]
    return Plan(build, Feeds(feeds) if feeds else None, plans[0].is_batched)


def save_tfrecords(plan: Plan, path: str) -> None:
    with datasets.opened(plan) as dataset:
        write_tfrecords(dataset, path)
