"""`PythonEscape`: any expression, with C#'s datasets as tf.data's on the way in and out."""

import contextlib
from dataclasses import dataclass
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

import gradients
import keras_compat
from bridge._private import dataset_inputs
from bridge.calls.datasets import Plan, opened
from bridge.calls.feeds import Feeds
from keras_compat.data import Dataset

_NAMES = {"keras": keras_compat, "tf": tf, "np": np, "gradients": gradients}


@dataclass(frozen=True, eq=False)
class _Foreign:
    """The source of a dataset that tf.data made by itself."""

    dataset: tf.data.Dataset
    batch_size: bool  # only whether it has one

    @property
    def is_endless(self) -> bool:
        return bool(self.dataset.cardinality() == tf.data.INFINITE_CARDINALITY)

    def elements(self) -> tf.data.Dataset:
        return self.dataset

    def split(self, share: float, seed: int | None) -> tuple[Self, Self]:
        raise ValueError("The rows of a plain tf.data dataset are unknown. Use Take and Skip.")


def evaluate(expression: str, *arguments: Any) -> tuple[Any]:
    value = eval(expression, dict(_NAMES))
    plans = [it for it in keras.tree.flatten(arguments) if isinstance(it, Plan)]
    with contextlib.ExitStack() as stack:
        if plans:
            arguments = keras.tree.map_structure(
                lambda x: stack.enter_context(opened(x)), arguments
            )
        result = value(*arguments) if arguments else value
    feeds = [plan.feed for plan in plans if plan.feed]

    def for_dotnet(item: Any) -> Any:
        if not isinstance(item, tf.data.Dataset):
            return item
        dataset = item if isinstance(item, Dataset) else _adopted(item)

        def build(_: object = plans) -> Dataset:
            """It holds the plans, since a feed is released with its own."""
            return dataset

        return Plan(build, Feeds(feeds) if feeds else None, dataset.is_batched)

    has_dataset = any(isinstance(it, tf.data.Dataset) for it in keras.tree.flatten([result]))
    return (keras.tree.map_structure(for_dotnet, result) if has_dataset else result,)


def _adopted(dataset: tf.data.Dataset) -> Dataset:
    return Dataset(_Foreign(dataset, _is_batched(dataset)))


def _is_batched(dataset: tf.data.Dataset) -> bool:
    """The last step that says so decides. Without one, batches have a first axis that varies."""
    step = dataset
    while step is not None:
        if isinstance(step, Dataset):
            return step.is_batched
        if "batch" in (name := type(step).__name__.lower()):
            return "unbatch" not in name
        if "window" in name:  # its function may have made batches, as in bucketing
            break
        step = next(iter(dataset_inputs(step)), None)
    return all(
        spec.shape.rank and spec.shape[0] is None for spec in tf.nest.flatten(dataset.element_spec)
    )
