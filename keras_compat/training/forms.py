"""A step as a TensorFlow graph and as an XLA program, each run once or in a loop over arrays."""

import functools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import tensorflow as tf

from gradients._tf import Tensor
from keras_compat.training import guards
from keras_compat.training.arrays import take_rows

Step = Callable[[Any], Any]


def traced(function: Callable[..., Any], **options: Any) -> Any:
    # TensorFlow counts the traces of all functions that share their code, and warns of many.
    # A partial has no code, so each model's are counted apart.
    return tf.function(functools.partial(function), autograph=False, **options)


class GraphForm:
    """`step` is a concrete function. With `collects`, a loop joins all the steps' results."""

    def __init__(self, step: Any, batch_spec: Any, collects: bool) -> None:
        self.step = self.once = step
        self.collects = collects
        self._batch_spec = batch_spec
        self.can_loop = all(
            isinstance(output, tf.Tensor)
            and output.shape.is_fully_defined()
            and (output.shape.rank > 0 or not collects)
            for output in tf.nest.flatten(step.structured_outputs)
        )

    @cached_property
    def loop(self) -> Any:
        def run(*arguments: Any) -> Any:
            return self.repeat(lambda batch: (self.step(batch), True), *arguments)[0]

        function = traced(run)

        @functools.cache
        def for_any_rows(is_shuffled: bool) -> Any:
            data = tf.nest.map_structure(
                lambda spec: tf.TensorSpec([None, *spec.shape[1:]], spec.dtype), self._batch_spec
            )
            order = tf.TensorSpec([None], tf.int64) if is_shuffled else None
            return function.get_concrete_function(data, order, tf.TensorSpec([2], tf.int32))

        return lambda data, order, span: for_any_rows(order is not None)(data, order, span)

    def repeat(self, step: Step, data: Any, order: Tensor, span: Tensor) -> tuple[Any, Tensor]:
        """`step` gives results like our own step's, and whether its indices were in range."""
        size, first, end = tf.nest.flatten(self._batch_spec)[0].shape[0], span[0], span[1]
        expected = tf.nest.flatten(self.step.structured_outputs)

        def body(index: Tensor, results: list[Any], in_range: Tensor) -> tuple[Any, ...]:
            outputs, fits = step(take_rows(data, order, tf.cast(index, tf.int64) * size, size))
            latest = [
                tf.ensure_shape(tf.convert_to_tensor(output), like.shape)
                for output, like in zip(tf.nest.flatten(outputs), expected, strict=True)
            ]
            if self.collects:
                pairs = zip(results, latest, strict=True)
                latest = [kept.write(index - first, new) for kept, new in pairs]
            return index + 1, latest, in_range & fits

        empty = [
            tf.TensorArray(like.dtype, end - first, element_shape=like.shape)
            if self.collects
            else tf.zeros(like.shape, like.dtype)
            for like in expected
        ]
        _, results, in_range = tf.while_loop(
            lambda index, *_: index < end,
            body,
            (first, empty, tf.constant(True)),
            parallel_iterations=1,
        )
        if self.collects:
            results = [kept.concat() for kept in results]
        return tf.nest.pack_sequence_as(self.step.structured_outputs, results), in_range


class XlaForm:
    """Each way also says whether all indices were in range. If not, it has changed nothing."""

    def __init__(self, step: Step, plain: GraphForm) -> None:
        checked = functools.partial(guards.checking_indices, step)
        has_indices = any(
            op.type in guards.INDEXED_SIZE for op in plain.step.graph.get_operations()
        )
        self._variables = guards.written_variables(plain.step) if has_indices else []
        self.once = self._compiled(checked)
        self.loop = self._compiled(functools.partial(plain.repeat, checked))
        self.can_loop = plain.can_loop and not plain.collects  # XLA fixes the size of a result

    def _compiled(self, run: Callable[..., tuple[Any, Tensor]]) -> Any:
        def all_or_nothing(*arguments: Any) -> tuple[Any, Tensor]:
            before = guards.read(self._variables)
            outputs, in_range = run(*arguments)
            guards.undo_unless(in_range, self._variables, before)
            return outputs, in_range

        return traced(all_or_nothing, jit_compile=True)
