"""`ops.grad` on our tape. Keras's own takes TensorFlow's, and so none of our rules."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

import gradients


def grad(f: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Make a function that takes `f`'s arguments and gives the slope of the sum of its result.

    `argnums` holds the positions of the arguments to differentiate by: one for one slope, or
    several for a tuple of them. The slope by an argument that `f` ignores is zero.
    """

    def slopes(*args: Any, **kwargs: Any) -> Any:
        chosen = dict.fromkeys(_positions(argnums, len(args)))
        for position in chosen:
            arrays = keras.tree.map_structure(keras.ops.convert_to_tensor, args[position])
            chosen[position] = keras.tree.map_structure(tf.convert_to_tensor, arrays)
        sources = tuple(chosen.values())
        with gradients.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources)
            result = f(*(chosen.get(i, given) for i, given in enumerate(args)), **kwargs)
        found = tape.gradient(result, sources, unconnected_gradients="zero")
        return found[0] if isinstance(argnums, int) else found

    return slopes


def _positions(argnums: Any, count: int) -> list[int]:
    given = argnums if isinstance(argnums, list | tuple) else [argnums]
    if not all(isinstance(number, int) for number in given):
        raise TypeError(f"argnums takes whole numbers. Received: {argnums!r}")
    positions = [number % count for number in given if -count <= number < count]
    if len(set(positions)) < len(given):
        raise ValueError(
            f"argnums must name distinct ones of the {count} argument(s). Received: {argnums!r}"
        )
    return positions
