"""Chooses and orders rows by their numbers, without reading them."""

from functools import partial
from typing import Any, SupportsInt

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

Rows = NDArray[np.int64]

# Rewriting a function is slow, and none of ours branches on a tensor.
without_autograph = tf.autograph.experimental.do_not_convert


def require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"{name} must be 1 or more. Received: {count}")


def require_share(share: float) -> None:
    if not 0 < share < 1:
        raise ValueError(f"The share must be between 0 and 1, such as 0.8. Received: {share}")


def epoch_seeds(seed: int | None) -> tf.data.Dataset:
    """One number, which is another each time that it is read."""
    return tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)


def permutation(count: int, seed: SupportsInt) -> Rows:
    return np.random.default_rng(int(seed) % 2**64).permutation(count)


def row_batches(count: int, batch_size: int, seeds: tf.data.Dataset | None) -> tf.data.Dataset:
    """Batches of row numbers. tf.data's own shuffle would hold a tensor for each row."""
    if seeds is None or not count:
        return tf.data.Dataset.range(count).batch(batch_size)
    starts = tf.data.Dataset.range(0, count, batch_size)

    def epoch(seed: tf.Tensor) -> tf.data.Dataset:
        order = tf.numpy_function(partial(permutation, count), [seed], tf.int64, stateful=False)
        order = tf.ensure_shape(order, [count])
        return starts.map(lambda start: order[start : start + batch_size])

    return with_length(seeds.flat_map(without_autograph(epoch)), len(starts))


def with_length(dataset: tf.data.Dataset, length: int) -> tf.data.Dataset:
    return dataset.apply(tf.data.experimental.assert_cardinality(length))


def divide(
    count: int, share: float, seed: int | None, classes: NDArray[Any] | None = None, gap: int = 0
) -> tuple[Rows, Rows]:
    """Two sorted sets of row numbers: drawn with the seed, or without one the head and the tail.

    A draw takes the same share of each class. `gap` rows between the two belong to neither.
    """
    require_share(share)
    cut = round((count - gap) * share)
    if not 0 < cut < count - gap:
        overlap = f", less the {gap} that would overlap both parts," if gap else ""
        raise ValueError(f"Splitting {count} rows{overlap} at {share} leaves a part empty.")
    if seed is None:
        return np.arange(cut), np.arange(cut + gap, count)
    order = permutation(count, seed)
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
        _, starts, sizes = np.unique(classes[order], return_index=True, return_counts=True)
        places = (np.arange(count) - starts.repeat(sizes) + 0.5) / sizes.repeat(sizes)
        order = order[np.argsort(places, kind="stable")]
    return np.sort(order[:cut]), np.sort(order[cut:])
