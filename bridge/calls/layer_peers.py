"""The Python side of layers and recurrent cells that are C# subclasses."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from bridge.calls import held, masks, strays
from bridge.calls.entries import Config, Peer, Shape, entries_of, finder, returned, track
from bridge.calls.structures import Nest, unwrapped
from gradients._tf import Tensor
from keras_compat import _keras
from keras_compat._keras import Layer


class _WrongShapeError(ValueError):
    """A stated shape is not the one that the call gives."""


class LayerPeer(Peer):
    def __call__(self, *args: Any, **kwargs: Any) -> Nest:
        outputs = super().__call__(*args, **kwargs)  # type: ignore[misc]
        if any(map(keras.backend.is_keras_tensor, keras.tree.flatten(outputs))):
            masks.show_symbolically(outputs, vars(self).pop("_output_masks", []))
        return outputs

    def build(self, input_shape: Any) -> None:
        track(self, self._entries["build"](_flat_shapes(input_shape)))
        held.gather(self, finder(self))

    def call(self, inputs: Nest, training: bool | None = False, mask: Nest = None) -> Nest:
        inputs = masks.attached(inputs, mask)
        dtypes = [keras.backend.standardize_dtype(x.dtype) for x in keras.tree.flatten(inputs)]
        mask_ranks = masks.ranks(inputs)  # now, since attention takes the masks off its inputs
        vars(self).update(_input_dtypes=dtypes, _input_masks=mask_ranks)
        with masks.noting() as given:
            outputs = self.run(inputs, training)
        if len(names := vars(self).get("output_names") or outputs) != len(outputs):
            raise ValueError(f"{type(self).__name__} gives {len(outputs)} outputs for {names}.")
        if "output_shapes" in self._entries:
            outputs = self._as_stated(inputs, outputs)
        if "compute_mask" in self._entries:  # Keras would prefer a mask that is there already
            outputs = [tf.identity(x) for x in outputs]
        elif not any(mask_ranks):
            masks.warn_if_lost(self, given, outputs)
        vars(self)["_output_masks"] = masks.ranks(outputs)
        return unwrapped(outputs)

    def run(self, inputs: Nest, training: bool | None) -> list[Tensor]:
        with strays.noting(self, "training" if training else "inference"):
            outputs = returned(self._entries["call"]((inputs, bool(training))), self, "CallAll")
        return [returned(x, self, "Call") for x in outputs]

    def compute_output_spec(self: Any, inputs: Nest, *args: Any, **kwargs: Any) -> Nest:
        """Even with a stated shape, a trace tells the dtypes and builds the inner layers."""
        try:
            return keras.Operation.compute_output_spec(self, inputs, *args, **kwargs)
        except Exception as error:
            if "output_shapes" not in self._entries or isinstance(error, _WrongShapeError):
                raise
        # The call may need values. If it is at fault, its first real run says so.
        return unwrapped([keras.KerasTensor(s, self.compute_dtype) for s in self._stated(inputs)])

    def compute_output_shape(self: Any, input_shape: Any) -> Any:
        if not self.built:
            self.build(input_shape)
        return keras.tree.map_structure(lambda x: x.shape, self.trace(input_shape, {}))

    def get_build_config(self) -> Any:
        config = super().get_build_config()  # type: ignore[misc]
        seen = {key: vars(self).get(f"_{key}") for key in ("input_dtypes", "input_masks")}
        return config and config | seen

    def build_from_config(self, config: Config) -> None:
        if config:
            # A model keeps what it is given here, and exports read it as shapes.
            super().build_from_config({"input_shape": config["input_shape"]})  # type: ignore[misc]
            self.build_parts(config["input_shape"], config)

    def build_parts(self, input_shape: Any, seen: Config) -> None:
        """Inner layers make their weights when first called, so call them on placeholders."""
        if not all(layer.built for layer in _keras.all_layers(self)):
            self.trace(input_shape, seen)

    def trace(self: Any, input_shape: Any, seen: Config) -> Nest:
        """`seen` may hold the dtypes of earlier inputs, and the ranks of their masks."""
        dtypes = iter(seen.get("input_dtypes") or [])
        inputs = keras.tree.map_shape_structure(
            lambda shape: keras.KerasTensor(shape, next(dtypes, self.input_dtype)), input_shape
        )
        pairs = zip(keras.tree.flatten(inputs), seen.get("input_masks") or [], strict=False)
        mask = [keras.KerasTensor(x.shape[:rank], "bool") if rank else None for x, rank in pairs]
        return self.compute_output_spec(inputs, mask=mask)

    def _stated(self, inputs: Nest) -> list[Shape]:
        shapes = self._entries["output_shapes"](
            [tuple(x.shape) for x in keras.tree.flatten(inputs)]
        )
        return [returned(shape, self, "ComputeOutputShape") for shape in shapes]

    def _as_stated(self, inputs: Nest, outputs: list[Tensor]) -> list[Tensor]:
        shapes = self._stated(inputs)
        if len(shapes) != len(outputs) or not all(map(_fits, outputs, shapes)):
            raise _WrongShapeError(
                f"{type(self).__name__} states the output shape {unwrapped(shapes)}, but its call "
                f"gives {unwrapped([x.shape for x in outputs])}."
            )
        shaped = [tf.identity(x) for x in outputs]
        for x, shape, mask in zip(shaped, shapes, masks.of(outputs), strict=True):
            x.set_shape(shape)
            _keras.set_keras_mask(x, mask)
        return shaped


class CellPeer(LayerPeer):
    output_size: int

    def __init__(self, state_sizes: list[int], **settings: Any) -> None:
        super().__init__(**settings)
        self.state_size = unwrapped(state_sizes)

    def __call__(self, inputs: Nest, states: Nest = None, **kwargs: Any) -> Nest:
        if states is None:  # from C#, where the states follow the input in one list
            inputs, *states = keras.tree.flatten(inputs)
        if len(keras.tree.flatten(states)) != (count := len(keras.tree.flatten(self.state_size))):
            raise ValueError(f"{type(self).__name__} takes an input and then {count} state(s).")
        return super().__call__(inputs, states, **kwargs)

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        # Now, since RNN asks for the output's size, and variables cannot be made in its loop.
        self.output_size = keras.tree.flatten(self.trace(input_shape, {}))[0].shape[-1]

    def call(  # type: ignore[override]
        self, inputs: Tensor, states: Nest, training: bool | None = False
    ) -> tuple[Tensor, list[Tensor]]:
        states = keras.tree.flatten(states)
        output, *new = self.run([inputs, *states], training)
        if len(new) != len(states) or not all(map(_fits, new, [x.shape for x in states])):
            raise ValueError(
                f"{type(self).__name__}.Step must return states of the shapes that it receives, "
                f"{[x.shape for x in states]}. It returned {[x.shape for x in new]}."
            )
        return output, new

    def trace(self: Any, input_shape: Any, seen: Config) -> Nest:
        shapes = [input_shape, *((input_shape[0], n) for n in keras.tree.flatten(self.state_size))]
        inputs, *states = [keras.KerasTensor(shape, self.compute_dtype) for shape in shapes]
        return self.compute_output_spec(inputs, states)


def use_own_masks(layer: Layer) -> None:
    def compute_mask(inputs: Nest, mask: Nest = None) -> list[Tensor | None]:
        given = keras.tree.flatten(inputs), masks.for_each(inputs, mask)
        made = returned(entries_of(layer)["compute_mask"](given), layer, "ComputeMaskAll")
        return [it if it is None or it.dtype == "bool" else keras.ops.cast(it, bool) for it in made]

    vars(layer)["compute_mask"] = compute_mask
    layer.supports_masking = True


def base_mask(layer: Layer, inputs: Tensor, mask: Tensor | None) -> Tensor | None:
    if not layer.supports_masking:
        return None
    return keras.tree.flatten(type(layer).compute_mask(layer, inputs, mask))[0]


def base_shapes(layer: Layer, shape: Shape) -> list[Shape]:
    if "output_shapes" in entries_of(layer):  # the trace would ask the override again
        raise ValueError(f"{type(layer).__name__} states its shapes, so its base cannot.")
    return _flat_shapes(layer.compute_output_shape(shape))


def gather_if_unbuilt(layer: Layer) -> None:
    """A model with a step of its own may never be called, and so never be built."""
    is_unbuilt = not layer.built or "has_only_steps" in entries_of(layer)
    if is_unbuilt and isinstance(layer, LayerPeer):
        held.gather(layer, finder(layer))


def _flat_shapes(nest: Any) -> list[Shape]:
    shapes: list[Shape] = []
    keras.tree.map_shape_structure(shapes.append, nest)
    return shapes


def _fits(x: Tensor, shape: Sequence[int | None]) -> bool:
    return bool(tf.TensorShape(x.shape).is_compatible_with(shape))
