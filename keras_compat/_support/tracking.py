"""Finds weights that a model computes with but does not own, and so would not train or save."""

import contextlib
import weakref
from collections.abc import Iterable
from typing import Any

import keras
import tensorflow as tf

from keras_compat import _keras
from keras_compat._keras import Model

_checked: "weakref.WeakSet[Model]" = weakref.WeakSet()


class _Reads(keras.StatelessScope):  # type: ignore[misc]
    """Keras asks this scope for the value of each variable that is read."""

    def __init__(self) -> None:
        super().__init__()
        self.variables: dict[int, Any] = {}

    def get_current_value(self, variable: Any) -> Any:
        self.variables[id(variable)] = variable
        return super().get_current_value(variable)


def check_step(model: Model, x: Any, watched: Iterable[Any]) -> None:
    """`watched` are the variables that a tape saw in the model's call on `x`."""
    if model in _checked:
        return
    own = {id(_keras.tensorflow_variable(variable)) for variable in model.variables}
    if any(id(variable) not in own for variable in watched):
        _check(model, keras.tree.map_structure(_spec, x))
    _checked.add(model)


def check_before_saving(model: Model) -> None:
    if not isinstance(model, keras.Model) or not model.built or model in _checked:
        return
    if any(map(_runs_users_code, _keras.all_layers(model))):
        _check(model, None)
    _checked.add(model)


def _runs_users_code(layer: _keras.Layer) -> bool:
    return isinstance(layer, keras.layers.Lambda) or not type(layer).__module__.startswith("keras.")


def _spec(tensor: Any) -> Any:
    return None if tensor is None else tf.type_spec_from_value(tensor)


def _input_specs(model: Model) -> Any:
    ends = _keras.symbolic_ends(model)
    given = ends[0] if ends else _keras.get_input_signature(model)[0]
    return keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype), given)


def _check(model: Model, specs: Any) -> None:
    reads = _Reads()

    def call(x: Any) -> None:
        with reads:
            _keras.call_in_training(model, x)

    # A call that cannot be traced is no reason to lose the weights: what it read so far counts.
    with contextlib.suppress(Exception):
        tf.function(call).get_concrete_function(_input_specs(model) if specs is None else specs)
    own = set(map(id, model.variables))
    for key, variable in reads.variables.items():
        if variable.trainable and key not in own:
            raise ValueError(
                f"{model.name} calls {variable.path.rpartition('/')[0] or variable.path}, which "
                "none of its layers holds, so its weights would be neither trained nor saved. Keep "
                "it in an attribute or field of the layer that calls it, or in a list there. If it "
                "is no part of the model, set its trainable to False."
            )
