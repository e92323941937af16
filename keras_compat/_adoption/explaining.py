"""Tells how a model last ran, and why."""

import keras

from keras_compat._keras import Model
from keras_compat._support import marker, switch
from keras_compat._training import entry_points


def explain(model: Model) -> str:
    """What the latest `fit`, `evaluate` and `predict` chose, and the form that each layer took."""
    if not isinstance(model, keras.Model):
        raise TypeError(f"Expected a Keras model. Received: {model!r}")
    if not marker.is_adopted(model):
        return f"{model.name} is not adopted, so it runs as in stock Keras."
    lines = [] if switch.is_accelerated() else ["Acceleration is off."]
    lines += [f"{name}: {_how(model, name)}" for name in ("fit", "evaluate", "predict")]
    return "\n".join(lines)


def _how(model: Model, method: str) -> str:
    obstacles = marker.adoption_of(model).obstacles
    runner = entry_points.runner_of(model, method)
    if method not in obstacles:
        if not (runner and runner.describe()):
            return "has not run"
        loop = "single batches"
    else:
        loop = f"Keras's loop, since {obstacles[method]}" if obstacles[method] else "our loop"
    steps = runner and not (method == "predict" and obstacles[method]) and runner.describe()
    return f"{loop}; {steps}" if steps else loop
