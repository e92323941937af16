"""Lets a frozen body learn."""

import keras

from keras_compat import _keras
from keras_compat._keras import Model
from keras_compat._training.obstacles import is_count

_TAKING_LORA = (keras.layers.Dense, keras.layers.EinsumDense, keras.layers.Conv2D)


def unfreeze(model: Model, lora_rank: int | None = None) -> None:
    """Make the body trainable. Compile the model again afterwards, with a small learning rate.

    Batch normalization stays frozen, since small batches would spoil its statistics.

    Args:
        model: A model from `load`, or one that holds it.
        lora_rank: Leaves the body's weights frozen, and trains a change of this rank to each
            kernel. The body is the models nested in `model`, or with none, all of it.
    """
    if lora_rank is not None and not is_count(lora_rank):
        raise ValueError(f"lora_rank must be a whole number, 1 or more. Received: {lora_rank!r}")
    bodies = [it for it in model.layers if isinstance(it, keras.Model) and it.weights] or [model]
    layers = dict.fromkeys(layer for body in bodies for layer in _keras.all_layers(body))
    if any(getattr(layer, "lora_enabled", False) for layer in layers):
        raise ValueError(f"{model.name} has LoRA already, so its body's own weights stay frozen.")
    # TensorFlow skips an assignment that changes nothing, so one would not reach a frozen part.
    for layer in _keras.all_layers(model):
        layer.trainable = True
    for layer in layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False
        elif lora_rank:
            for weight in _keras.own_weights(layer):
                weight.trainable = False
            if isinstance(layer, _TAKING_LORA):
                layer.enable_lora(int(lora_rank))
    # Its optimizer knows only the old weights, and its learning rate would ruin the body.
    model.compiled = False
    model.train_function = model.test_function = model.predict_function = None
