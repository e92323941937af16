"""The training step: Keras's, with the gradients taken through the registry."""

import warnings
import weakref
from collections.abc import Hashable
from typing import Any

import keras
import tensorflow as tf

from gradients import GradientTape, registry, tape, traces
from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._lowerings import adam
from keras_compat._support import tracking

# A strategy runs replicas on its own threads, which see neither the caller's overrides nor
# its traces, so both are handed over here.
_callers: "weakref.WeakKeyDictionary[Model, tuple[Hashable, tuple[registry.Scope, ...]]]"
_callers = weakref.WeakKeyDictionary()


def hand_rules_to_replicas(model: Model) -> bool:
    """Returns whether the rules differ from those that the replicas' traces were made with."""
    if not _keras.is_distributed(model):
        return False
    key = registry.rules_key()
    changed = _callers.get(model, (key,))[0] != key
    _callers[model] = (key, registry.current_scopes())
    return changed


@tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
def step_through_registry(model: Model, data: Any) -> Any:
    """Our step, or the model's own if it has one."""
    traces.depend_on_rules()
    with registry.inheriting(_callers.get(model, (None, ()))[1]), adam.fused(model):
        own_step = type(model).train_step
        if own_step is keras.Model.train_step:
            return default_step(model, data)
        with tape.backward_passes() as passes:
            logs = own_step(model, data)
        if not passes and (rules := registry.user_rules()):
            warnings.warn(
                f"The gradient rule for {', '.join(sorted(rules))} cannot apply in "
                f"{own_step.__qualname__}, which does not use gradients.GradientTape. "
                "Use that in place of tf.GradientTape.",
                RuntimeWarning,
                stacklevel=2,
            )
        return logs


def default_step(model: Model, data: Any) -> Any:
    x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    with GradientTape() as recording:
        y_pred = _keras.call_in_training(model, x)
        loss = _keras.training_loss(model, x, y, y_pred, sample_weight)
        objective = loss if model.optimizer is None else model.optimizer.scale_loss(loss)
    tracking.check_step(model, x, recording.watched_variables())
    first_input = next(tensor for tensor in keras.tree.flatten(x) if tensor is not None)
    _keras.loss_tracker(model).update_state(
        _keras.unscale_loss_for_distribution(loss), sample_weight=tf.shape(first_input)[0]
    )
    if weights := model.trainable_weights:
        grads = recording.gradient(objective, weights)
        model.optimizer.apply_gradients(zip(grads, weights, strict=True))
    else:
        warnings.warn(f"{model.name} has no trainable weights to fit.", stacklevel=2)
    return model.compute_metrics(x, y, y_pred, sample_weight=sample_weight)
