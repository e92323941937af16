"""Layers and functions that a Keras 2 model can hold and Keras 3 has no equal of."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from gradients import _tf
from keras_compat import _keras
from keras_compat._files.errors import Refusal, unsafe
from keras_compat._files.unsafe_ops import UNSAFE_OPS

# A file may name only functions that compute. A sampler can read a vocabulary file.
_PURE = re.compile(
    r"""(compat\.v1\.)?(?!.*sampler)(
        (math|nn|linalg|image|signal|strings|bitwise|dtypes|__operators__)\.[a-z]\w*
        | random\.(stateless_)?(normal|uniform|truncated_normal|categorical|gamma|shuffle)
        | argmax|argmin|argsort|batch_to_space(_nd)?|bitcast|boolean_mask|broadcast_to|cast
        | clip_by_(norm|value)|concat|convert_to_tensor|cumsum|depth_to_space|div|einsum
        | ensure_shape|expand_dims|eye|fill|gather(_nd)?|identity|linspace|meshgrid|norm
        | one_hot|ones(_like)?|pad|range|rank|realdiv|reduce_[a-z]+|repeat|reshape
        | reverse(_sequence)?|roll|scatter_nd|searchsorted|sequence_mask|shape|size|slice|sort
        | space_to_(batch(_nd)?|depth)|split|squeeze|stack|stop_gradient|strided_slice
        | tensor_scatter_nd_[a-z]+|tensordot|tile|transpose|unstack|where(_v2)?|zeros(_like)?
    )""",
    re.VERBOSE,
)
_LONGEST_SHAPE = 16
TENSOR = "__input__"


@keras.saving.register_keras_serializable("keras_compat")  # type: ignore[untyped-decorator]
def keras2_hard_sigmoid(x: Any) -> Any:
    """Its slope is 1/5. Keras 3 kept the name and changed the slope to 1/6."""
    return keras.ops.clip(0.2 * x + 0.5, 0.0, 1.0)


@keras.saving.register_keras_serializable("keras_compat")
class CornerUpSampling2D(keras.layers.UpSampling2D):  # type: ignore[misc]
    """Bilinear as in TensorFlow 1, which placed a pixel at its corner and not at its center."""

    def call(self, inputs: Any) -> Any:
        is_last = self.data_format == "channels_last"
        images = inputs if is_last else tf.transpose(inputs, [0, 2, 3, 1])
        size = tf.shape(images)[1:3] * self.size
        resized = tf.cast(tf.raw_ops.ResizeBilinear(images=images, size=size), inputs.dtype)
        outputs = resized if is_last else tf.transpose(resized, [0, 3, 1, 2])
        return tf.ensure_shape(outputs, self.compute_output_shape(inputs.shape))


@keras.saving.register_keras_serializable("keras_compat")
class TensorFlowOperator(keras.Layer):  # type: ignore[misc]
    """One call of a TensorFlow function, such as `x * 2` or `tf.concat`, between layers.

    In `first` and `keywords`, `{TENSOR: i}` stands for the layer's i-th input.
    """

    def __init__(self, function: str, first: Any, keywords: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        resolved = _resolve(function)
        # In closures, since Keras would wrap the lists and dicts of an attribute to track them.
        self._apply: Callable[[Any], Any]
        self._arguments: Callable[[], dict[str, Any]]
        positional = [] if first is None else [first]
        self._apply = lambda inputs: resolved(*_fill(positional, inputs), **_fill(keywords, inputs))
        self._arguments = lambda: {"function": function, "first": first, "keywords": keywords}
        self.built = True

    def call(self, inputs: list[Any]) -> Any:
        return self._apply(inputs)

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """A mask ends here, as in Keras 2."""

    def compute_output_spec(self, inputs: list[Any]) -> Any:
        with tf.Graph().as_default():
            outputs = self._apply([_placeholder(tensor) for tensor in inputs])
            return keras.tree.map_structure(_symbolic, outputs)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._arguments()}


def _resolve(name: str) -> Callable[..., Any]:
    if not _only_computes(name) and _keras.in_safe_mode() is not False:
        raise unsafe(f"A layer calls tf.{name}, which is not known to only compute")
    found = tf
    for part in name.split("."):
        found = getattr(found, part, None)
    if not inspect.isroutine(found):
        raise Refusal(f"A layer calls tf.{name}, which this TensorFlow does not have")
    return found


def _only_computes(name: str) -> bool:
    module, _, op_name = name.partition(".")
    if module != "raw_ops":
        return bool(_PURE.fullmatch(name))
    op = _tf.op_definition(op_name)
    if op is None or op.is_stateful or not op.output_arg or UNSAFE_OPS.fullmatch(op_name):
        return False
    return all(operand.type != tf.string.as_datatype_enum for operand in op.input_arg)  # no path


def _fill(template: Any, inputs: list[Any]) -> Any:
    if isinstance(template, list | tuple):
        return [_fill(item, inputs) for item in template]
    if not isinstance(template, dict):
        return template
    if TENSOR in template:
        return inputs[template[TENSOR]]
    if template.get("class_name") == "__ellipsis__":
        return ...
    filled = {key: _fill(item, inputs) for key, item in template.items()}
    if set(filled) == {"start", "stop", "step"}:
        return slice(filled["start"], filled["stop"], filled["step"])
    return filled


# In `tf.reshape(x, [-1, tf.shape(x)[1]])` the size passes from layer to layer as a tensor. Its
# known elements travel with it, since the next Dense cannot be built on an unknown width.


def _symbolic(tensor: Any) -> Any:
    if tensor.shape.rank is None:
        raise Refusal(f"The rank of the result of {tensor.op.type} is not known")
    symbolic = keras.KerasTensor(tuple(tensor.shape), tensor.dtype.name)
    length = tensor.shape.num_elements()
    if tensor.dtype == tf.int32 and tensor.shape.rank <= 1 and 0 < (length or 0) <= _LONGEST_SHAPE:
        try:
            sizes = tf.fill(tensor if tensor.shape.rank else [tensor], 0).shape
        except ValueError:  # a negative element: these are not sizes
            return symbolic
        symbolic.known_elements = None if sizes.rank is None else list(sizes)
    return symbolic


def _placeholder(symbolic: Any) -> Any:
    known = getattr(symbolic, "known_elements", None)
    if not known:
        return tf.raw_ops.Placeholder(dtype=tf.as_dtype(symbolic.dtype), shape=symbolic.shape)
    # Shape inference sees through a Shape op, and not through a stack of partly known numbers.
    sizes = tf.shape(tf.raw_ops.Placeholder(dtype=tf.bool, shape=known))
    return sizes if symbolic.shape else sizes[0]
