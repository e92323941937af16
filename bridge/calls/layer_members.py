"""What the typed layers of C# ask for: weights and inner layers by name, boxes, quantization."""

import keras
from keras import quantizers

from bridge.calls import models
from bridge.calls.runtime import weight_access
from bridge.calls.runtime.errors import StateError
from bridge.calls.structures import Nest
from keras_compat._keras import Layer


def label(layer: Layer) -> str:
    return f"{layer.name} ({type(layer).__name__})"


def optional_weight(layer: Layer, name: str) -> keras.Variable | None:
    """Not the attribute of that name: under LoRA or quantization, that is a computed tensor."""
    _require_built(layer, name)
    return next((it for it in layer.weights if it.name == name), None)


def weight(layer: Layer, name: str) -> keras.Variable:
    if (found := optional_weight(layer, name)) is None:
        names = [it.name for it in layer.weights]
        raise StateError(f"{layer.name} has no weight named {name}. It has: {names}.")
    return found


def inner_layer(layer: Layer, name: str) -> Layer:
    if not hasattr(layer, name):
        _require_built(layer, name)
    return getattr(layer, name)


def apply_to_images(layer: Layer, data: dict[str, Nest], training: bool | None) -> tuple[Nest, ...]:
    if layer.input_spec is not None:  # no image layer has one
        raise ValueError(f"{label(layer)} takes tensors, not images with their labels.")
    try:
        result = models.apply(layer, data, **({} if training is None else {"training": training}))
    except NotImplementedError as error:  # Keras gives no reason
        raise ValueError(f"{label(layer)} cannot transform all of {list(data)}. {error}") from error
    if not isinstance(result, dict) or "images" not in result:
        raise ValueError(f"{label(layer)} does not give images with their labels.")
    return tuple(map(result.get, ("images", "bounding_boxes", "labels", "segmentation_masks")))


def quantize(
    layer: Layer, mode: str, filters: list[str] | None, block_size: int | None, weights_only: bool
) -> list[str]:
    """The names of the layers that it changed."""
    config = _quantization(mode, block_size, weights_only)
    with weight_access.replacing(layer):
        if isinstance(layer, keras.Model):
            report = layer.quantize(mode, config, filters, verbose=False)
            return [path.rpartition("/")[2] for path, *_ in report.quantized]
        if filters is not None:
            raise ValueError(f"filters choose among a model's layers, and {layer.name} is a layer.")
        try:
            layer.quantize(mode, config=config)
        except NotImplementedError as error:
            raise StateError(f"{label(layer)} cannot be quantized to {mode}.") from error
        return [layer.name]


def _quantization(
    mode: str, block_size: int | None, weights_only: bool
) -> quantizers.QuantizationConfig | None:
    if block_size is not None:
        if mode != "int4":
            raise ValueError(f'blockSize is for the mode "int4". Received: {mode!r}')
        return quantizers.Int4QuantizationConfig(block_size=block_size)
    if weights_only and mode == "float8":
        raise ValueError(
            'The mode "float8" always quantizes the inputs too. Leave out weightsOnly.'
        )
    if weights_only and mode == "int8":
        return quantizers.Int8QuantizationConfig(activation_quantizer=None)
    return None


def _require_built(layer: Layer, name: str) -> None:
    if not layer.built:
        raise StateError(
            f"{layer.name} has no {name} until it is built. Apply it, or call EnsureBuilt."
        )
