"""Tells how a model last ran, and why."""

import keras

from keras_compat import switch
from keras_compat._keras import Model
from keras_compat.training import methods


def explain(model: Model) -> str:
    """What the latest `fit`, `evaluate` and `predict` chose, and the form that each layer took."""
    if not isinstance(model, keras.Model):
        raise TypeError(f"Expected a Keras model. Received: {model!r}")
    if "make_train_function" not in vars(model):
        return f"{model.name} is not adopted, so it runs as in stock Keras."
    lines = [] if switch.is_accelerated() else ["Acceleration is off."]
    lines += [f"{name}: {_how(model, name)}" for name in ("fit", "evaluate", "predict")]
    return "\n".join(lines)


def _how(model: Model, method: str) -> str:
    obstacles = methods.record_of(model).obstacles
    if method not in obstacles:
        return "has not run"
    loop = f"Keras's loop, since {obstacles[method]}" if obstacles[method] else "our loop"
    runner = methods.runner_of(model, method)
    if runner is None or (method == "predict" and obstacles[method]):
        return loop
    layers = (f"\n  {name}: {form}" for name, form in runner.forms_of_layers().items())
    return f"{loop}; {runner.describe()}{''.join(layers)}"
