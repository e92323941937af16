"""Rows as `tf.train.Example` records, whose features are flat lists of three kinds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

# In the first record of a file of ours, this feature holds what flat lists cannot.
LAYOUT = "keras_compat/layout"

_DTYPES = {"bytes_list": tf.string, "float_list": tf.float32, "int64_list": tf.int64}


@dataclass(frozen=True)
class Layout:
    """`parts` is x, y and the weights: each a feature's name, or a list or dict of them."""

    parts: list[Any]
    specs: dict[str, tf.TensorSpec]
    class_names: list[str] | None = None

    @classmethod
    def of(cls, element: Any, class_names: list[str] | None) -> Self:
        given = element if isinstance(element, tuple) else (element,)
        specs = tf.nest.flatten(given)
        if len(given) > 3 or not all(isinstance(spec, tf.TensorSpec) for spec in specs):
            raise ValueError(f"A row must be x, (x, y) or (x, y, weights), all dense: {element}")
        parts = [
            _named(part, role)
            for part, role in zip(given, ("x", "y", "sample_weight"), strict=False)
        ]
        names = tf.nest.flatten(parts)
        if len(set(names)) < len(names):
            raise ValueError(f"Two features would have the same name: {names}. Rename an input.")
        return cls(parts, dict(zip(names, specs, strict=True)), class_names)

    def encode(self) -> bytes:
        specs = {
            name: [spec.dtype.name, None if spec.shape.rank is None else spec.shape.as_list()]
            for name, spec in self.specs.items()
        }
        return json.dumps(
            {"parts": self.parts, "specs": specs, "classes": self.class_names}
        ).encode()

    @classmethod
    def decode(cls, text: bytes) -> Self:
        note = json.loads(text)
        specs = {
            name: tf.TensorSpec(shape, dtype) for name, (dtype, shape) in note["specs"].items()
        }
        return cls(note["parts"], specs, note["classes"])

    def example(self, row: Any) -> tf.train.Example:
        example = tf.train.Example()
        features = example.features.feature
        for name, value in zip(tf.nest.flatten(self.parts), tf.nest.flatten(row), strict=True):
            spec = self.specs[name]
            array = np.asarray(value, spec.dtype.as_numpy_dtype)
            if _needs_bytes(spec.dtype):
                features[name].bytes_list.value.append(array.tobytes())
            else:
                kind = _kind(spec.dtype)
                flat = array.astype(_DTYPES[kind].as_numpy_dtype).ravel().tolist()
                getattr(features[name], kind).value.extend(flat)
            if _needs_shape(spec):
                features[f"{name}/shape"].int64_list.value.extend(array.shape)
        return example

    def parse(self, record: tf.Tensor) -> dict[str, tf.Tensor]:
        specs = {name: self.specs[name] for name in tf.nest.flatten(self.parts)}
        stored = {name: _DTYPES[_kind(spec.dtype)] for name, spec in specs.items()}
        stored |= {f"{name}/shape": tf.int64 for name, spec in specs.items() if _needs_shape(spec)}
        lists = tf.io.parse_single_example(
            record, {name: tf.io.VarLenFeature(dtype) for name, dtype in stored.items()}
        )

        def restored(name: str, spec: tf.TensorSpec) -> tf.Tensor:
            flat = lists[name].values
            flat = tf.io.decode_raw(flat[0], spec.dtype) if _needs_bytes(spec.dtype) else flat
            shape = (
                lists[f"{name}/shape"].values
                if _needs_shape(spec)
                else [-1 if n is None else n for n in spec.shape]
            )
            return tf.ensure_shape(tf.reshape(tf.cast(flat, spec.dtype), shape), spec.shape)

        return {name: restored(name, spec) for name, spec in specs.items()}

    def arranged(self, values: dict[str, tf.Tensor]) -> Any:
        return _filled(self.parts, values)

    def require_one_string(self, name: str) -> None:
        spec = self.specs[name] if name in tf.nest.flatten(self.parts) else None
        if spec is None or spec.dtype != tf.string or spec.shape.num_elements() != 1:
            raise ValueError(
                f"{name!r} must be a feature in use, with one string of bytes in each record."
            )


class Survey:
    """What the records hold, to tell a layout from."""

    def __init__(self) -> None:
        self.count = 0
        self._kinds: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}
        self._records_with: dict[str, int] = {}
        self._sequences: set[str] = set()
        self._own: Layout | None = None

    def add(self, record: bytes, where: str) -> None:
        try:
            # An Example is a SequenceExample that has only its context.
            example = tf.train.SequenceExample.FromString(record)
        except DecodeError:
            raise ValueError(f"{where} is not a tf.train.Example.") from None
        self.count += 1
        self._sequences.update(example.feature_lists.feature_list)
        for name, feature in example.context.feature.items():
            if name == LAYOUT:
                self._note_layout(feature.bytes_list.value, where)
            elif kind := feature.WhichOneof("kind"):
                if (earlier := self._kinds.setdefault(name, kind)) != kind:
                    raise ValueError(
                        f"{where} has {name!r} as a {kind}, and earlier ones as a {earlier}."
                    )
                self._lengths.setdefault(name, set()).add(len(getattr(feature, kind).value))
                self._records_with[name] = self._records_with.get(name, 0) + 1

    def layout(self, label: str | None, features: Sequence[str] | None) -> Layout:
        if self._sequences and features is None:
            raise ValueError(
                f"The records are SequenceExamples, whose lists {sorted(self._sequences)} are not "
                "read. Name the other features to read those alone."
            )
        own = self._own
        if own and any(self._records_with.get(name) != self.count for name in own.specs):
            raise ValueError(f"Some records lack one of the features {list(own.specs)}.")
        if own and label is None and features is None:
            return own
        specs = own.specs if own else {name: self._spec(name) for name in sorted(self._kinds)}
        inputs = [name for name in specs if name != label] if features is None else list(features)
        targets = [] if label is None else [label]
        if unknown := [name for name in inputs + targets if name not in specs]:
            raise ValueError(
                f"There is no feature {unknown[0]!r}. The records have: {list(specs)}."
            )
        if not inputs:
            raise ValueError("The records have no features to take as inputs.")
        x = inputs[0] if len(inputs) == 1 else {name: name for name in inputs}
        keeps_classes = own and own.parts[1:2] == targets
        return Layout([x, *targets], specs, own.class_names if own and keeps_classes else None)

    def _spec(self, name: str) -> tf.TensorSpec:
        lengths = self._lengths[name] | ({0} if self._records_with[name] < self.count else set())
        shape = [None] if len(lengths) > 1 else [n for n in lengths if n != 1]
        return tf.TensorSpec(shape, _DTYPES[self._kinds[name]])

    def _note_layout(self, texts: Sequence[bytes], where: str) -> None:
        try:
            layout = Layout.decode(texts[0])
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ValueError(f"{where} has a damaged feature {LAYOUT}.") from None
        if self._own not in (None, layout):
            raise ValueError(f"{where} has other parts, shapes or classes than the earlier ones.")
        self._own = layout


def _named(part: Any, name: str) -> Any:
    """An input by name keeps its name, as other readers expect."""
    if isinstance(part, dict):
        return {
            key: _named(it, key if name == "x" else f"{name}/{key}") for key, it in part.items()
        }
    return (
        [_named(it, f"{name}/{n}") for n, it in enumerate(part)]
        if isinstance(part, tuple)
        else name
    )


def _filled(names: Any, values: dict[str, tf.Tensor]) -> Any:
    if isinstance(names, dict):
        return {key: _filled(it, values) for key, it in names.items()}
    return values[names] if isinstance(names, str) else tuple(_filled(it, values) for it in names)


def _needs_bytes(dtype: tf.DType) -> bool:
    """A float_list would round these."""
    return bool(dtype.is_complex or dtype == tf.float64)


def _needs_shape(spec: tf.TensorSpec) -> bool:
    return spec.shape.rank is None or (spec.shape.rank > 1 and not spec.shape.is_fully_defined())


def _kind(dtype: tf.DType) -> str:
    if dtype == tf.string or _needs_bytes(dtype):
        return "bytes_list"
    return "float_list" if dtype.is_floating else "int64_list"
