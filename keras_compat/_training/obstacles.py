"""Why Keras's own loop must run a call, if it must."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._support import switch
from keras_compat._support.marker import adoption_of
from keras_compat._training.feeding import arrays
from keras_compat._training.step_function import StepFunction

STEP_COUNTS = ("steps", "steps_per_epoch", "validation_steps")
_PHASES = {"fit": "train", "evaluate": "test", "predict": "predict"}


def to_loop(method: str, model: Model, arguments: dict[str, Any]) -> str | None:
    return in_model(model) or _in_method(method, model) or _in_arguments(method, model, arguments)


def in_model(model: Model) -> str | None:
    if not switch.is_accelerated():
        return "acceleration is off"
    if model.run_eagerly or tf.config.functions_run_eagerly():
        return "the model runs eagerly"
    if tf.distribute.has_strategy() and not _keras.is_distributed(model):
        return "it runs in the scope of a strategy that the model was not made under"
    return None


def is_count(value: Any) -> bool:
    return isinstance(value, int | np.integer) and bool(value > 0)


def _in_method(method: str, model: Model) -> str | None:
    if method != "predict" and not model.compiled:
        return "the model is not compiled"
    if _keras.is_distributed(model):
        return "the model is distributed" if method == "predict" else None
    if method == "predict" and model.steps_per_execution != 1:
        return "the model has its own steps_per_execution"
    maker, name = f"make_{_PHASES[method]}_function", f"{_PHASES[method]}_function"
    function = getattr(model, name)
    kind = tf.types.experimental.PolymorphicFunction if method == "predict" else StepFunction
    # After the switch has moved, the function is still Keras's, but is about to be made again.
    is_replaced = adoption_of(model).is_accelerated and not isinstance(function, kind | None)
    if (
        is_replaced
        or _keras.overrides(model, maker)
        or maker in adoption_of(model).left_to_the_user
    ):
        return f"the model has its own {name}"
    return None


def _in_arguments(method: str, model: Model, arguments: dict[str, Any]) -> str | None:
    takes_streams = method != "predict" and model.steps_per_execution == 1

    def is_ours(x: Any = None, *others: Any) -> bool:
        if isinstance(x, tf.data.Dataset):
            return takes_streams and all(other is None for other in others)
        return x is not None and arrays.are_dense(x, *others)

    held_out = arguments.get("validation_data")
    if not is_ours(*(arguments.get(name) for name in ("x", "y", "sample_weight"))):
        return "ours does not take this kind of data"
    if held_out is not None and not is_ours(
        *(held_out if isinstance(held_out, tuple | list) else [held_out])
    ):
        return "ours does not take this kind of validation data"
    if counts := [name for name in STEP_COUNTS if arguments.get(name) is not None]:
        return f"{counts[0]} is given"
    sizes = [arguments.get(name) for name in ("batch_size", "validation_batch_size")]
    if (
        arguments.get("kwargs")
        or arguments.get("shuffle") == "batch"
        or not all(size is None or is_count(size) for size in sizes)
        or keras.config.max_epochs()
        or keras.config.max_steps_per_epoch()
    ):
        return "an argument or setting is one that only Keras's loop takes"
    return None
