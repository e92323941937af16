"""Inputs on which to check a file: the caller's sample, or made-up ones that suit the model."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
import onnx
import tensorflow as tf

Batch = list[np.ndarray]  # an array for each input

_BATCH_SIZE = 32
# For free axes, in turn. A model may refuse the short ones, as convolutions do.
_LENGTHS = (7, 12, 4, 32, 48, 96, 128, 224, 256, 299, 512, 1024)
_SIDES = (32, 48, 64, 96, 128, 160, 224, 256, 299)
# Nodes that hand an id on as it is.
_PASSING = {"Cast", "Concat", "Expand", "Flatten", "Gather", "Identity", "Pad", "Reshape", "Slice"}
_PASSING |= {"Split", "Squeeze", "Tile", "Transpose", "Unsqueeze", "Where"}


class _Kind(NamedTuple):
    batch_size: int
    numbers: tuple[int, int]
    has_padding: bool = False
    has_strangers: bool = False  # words that no vocabulary has


_KINDS = (
    _Kind(3, (-2, 2), has_padding=True),
    _Kind(1, (0, 1)),
    _Kind(2, (0, 255), has_strangers=True),
)


def from_sample(sample: Any, specs: list[tf.TensorSpec]) -> Batch:
    """Takes an array for each input: in order, by name, or nested as the model takes them."""
    names = [spec.name for spec in specs]
    if isinstance(sample, Mapping) and set(sample) == set(names):
        given = [sample[name] for name in names]
    elif isinstance(sample, Mapping):
        raise ValueError(f"The sample has {list(sample)}, but the model takes {names}.")
    else:
        given = keras.tree.flatten(sample)
        if len(specs) == 1 and not (len(given) == 1 and hasattr(given[0], "shape")):
            given = [sample]  # a list of rows
    if len(given) != len(specs):
        raise ValueError(f"The sample has {len(given)} arrays, but the model takes {names}.")
    rows = [_as_input(values, spec) for values, spec in zip(given, specs, strict=True)]
    if any(values.size == 0 for values in rows):
        raise ValueError("The sample is empty.")
    return rows


def _as_input(values: Any, spec: tf.TensorSpec) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim + 1 == spec.shape.rank and spec.shape[-1] == 1:
        array = array[..., None]
    is_text = array.dtype.kind in "OSU"
    fits = spec.shape[1:].is_compatible_with(array.shape[1:])
    if is_text != (spec.dtype == tf.string) or not fits:
        raise ValueError(
            f"The sample for {spec.name} must be {spec.dtype.name} of shape {spec.shape}. "
            f"Received: {array.dtype} of shape {array.shape}."
        )
    return as_text(array) if is_text else array.astype(spec.dtype.as_numpy_dtype, copy=False)


def as_text(array: np.ndarray) -> np.ndarray:
    """TensorFlow has bytes where ONNX Runtime has str."""
    return np.asarray(np.frompyfunc(tf.compat.as_text, 1, 1)(array), object)


def is_float(array: np.ndarray) -> bool:
    return bool(tf.as_dtype(array.dtype).is_floating)


def in_batches(rows: Batch, specs: list[tf.TensorSpec]) -> list[Batch]:
    """The whole sample. If the batch size is fixed, as much of it as fills batches."""
    counts = {len(values) if values.ndim else None for values in rows}
    if len(counts) > 1 or None in counts:
        return [rows]
    count, fixed = len(rows[0]), specs[0].shape[0]
    starts = range(0, max(count - (fixed or 1), 0) + 1, fixed or _BATCH_SIZE)
    return [[values[at : at + (fixed or _BATCH_SIZE)] for values in rows] for at in starts]


def variations(rows: Batch, specs: list[tf.TensorSpec]) -> Iterator[Batch]:
    """The sample's first batch, one row of it, and two rows cut shorter."""
    batch = in_batches(rows, specs)[0]
    yield batch
    for size, share in ((1, 1), (2, 0.75)):
        cut = []
        for values, spec in zip(batch, specs, strict=True):
            lengths = [size, *(int(np.ceil(share * length)) for length in values.shape[1:])]
            kept = tuple(slice(length) for length in _shape(spec, lengths))
            cut.append(values[kept] if values.ndim else values)
        yield cut


def made_up(graph: onnx.GraphProto, specs: list[tf.TensorSpec]) -> Iterator[Batch]:
    """Batches that differ in size, in length and in the kind of their values."""
    random = np.random.default_rng(0)
    known = [_known_behind(spec.name, graph) for spec in specs]
    has_pictures = any(list(spec.shape[1:] or []).count(None) > 1 for spec in specs)
    for length, kind in zip(_SIDES if has_pictures else _LENGTHS, itertools.cycle(_KINDS)):
        batch = []
        for spec, (words, id_count) in zip(specs, known, strict=True):
            shape = _shape(spec, itertools.chain([kind.batch_size], itertools.repeat(length)))
            choices = _choices(spec.dtype, words, id_count, kind)
            if choices is None:
                drawn = random.uniform(*kind.numbers, shape)
            else:
                drawn = np.array(random.choice(choices, shape))
            values = drawn.astype(spec.dtype.as_numpy_dtype)
            if kind.has_padding and values.ndim > 1 and shape[1] > 1:
                values[random.random(shape[:2]) < 0.25] = "" if spec.dtype == tf.string else 0
            batch.append(values)
        yield batch


def _shape(spec: tf.TensorSpec, free: Iterable[int]) -> list[int]:
    axes = [None, None] if spec.shape.rank is None else spec.shape
    return [length if axis is None else axis for axis, length in zip(axes, free, strict=False)]


def _choices(dtype: tf.DType, words: list[Any], id_count: int, kind: _Kind) -> np.ndarray | None:
    """None if any number will do."""
    if dtype == tf.string:
        texts = [*words[:2], "-1.5"] if kind.has_strangers else words or ["0", "1", "2.5"]
        return as_text(np.array(texts, object))
    if id_count:
        return np.arange(id_count)
    if words:
        return np.array([*words[:2], min(words) - 1] if kind.has_strangers else words)
    return None if dtype.is_floating else np.arange(256 if dtype == tf.uint8 else 2)


def _known_behind(input_name: str, graph: onnx.GraphProto) -> tuple[list[Any], int]:
    """The words of the lookups that an input reaches, and the rows of the smallest table, or 0."""
    readers = collections.defaultdict(list)
    for node in graph.node:
        for position, name in enumerate(node.input):
            readers[name].append((node, position))
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    words: list[Any] = []
    rows, reached = [], [input_name]
    for name in reached:
        for node, position in readers.pop(name, []):
            options = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            if node.op_type == "LabelEncoder":
                words.extend(options.get("keys_strings") or options.get("keys_int64s") or [])
            elif node.op_type == "Gather" and position == 1:
                shape = shapes.get(node.input[0])
                rows.append(shape[options.get("axis", 0)] if shape else 2)
            elif node.op_type in _PASSING:
                reached.extend(node.output)
    return words, min(rows, default=0)
