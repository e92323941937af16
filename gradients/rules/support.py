"""What every family of rules shares."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import tensorflow as tf

from gradients import _tf, registry
from gradients._tf import Op as Op
from gradients._tf import Tensor as Tensor
from gradients.registry import AnyRule, Entry, Rule

Grads: TypeAlias = list[Any]
# A list of ints where the shape is known while tracing, else a vector computed at run time.
Shape: TypeAlias = Any
StaticDims: TypeAlias = tuple[int | None, ...] | None


def rule(
    *op_types: str, handles_complex: bool = False, handles_sparse: bool = False
) -> Callable[[AnyRule], AnyRule]:
    """Add a built-in rule.

    Unless it handles complex values, those go to TensorFlow's rule. Unless it handles sparse
    gradients, an IndexedSlices is made dense before the rule sees it.
    """

    def add(function: AnyRule) -> AnyRule:
        entry = Entry(function if handles_sparse else _on_dense(function), "ours", handles_complex)
        for op_type in op_types:
            registry.add_built_in(op_type, entry)
        return function

    return add


def _on_dense(function: Rule) -> Rule:
    @functools.wraps(function)
    def densifying(op: Op, *grads: Any) -> Any:
        return function(op, *map(dense, grads))

    return densifying


def no_gradient(*op_types: str) -> None:
    for op_type in op_types:
        registry.add_built_in(op_type, Entry(registry.not_differentiable, "none"))


def wanted(op: Op, index: int) -> bool:
    """False if nobody will read this input's gradient, as for the data that enters a model."""
    return index not in (getattr(op, "skip_input_indices", None) or ())


def if_wanted(op: Op, *formulas: Callable[[], Any] | None) -> Grads:
    """One result for each input, from its formula. None stands for an input with no gradient."""
    return [f() if f and wanted(op, index) else None for index, f in enumerate(formulas)]


def attributes(op: Op, *names: str) -> dict[str, Any]:
    return {name: op.get_attr(name) for name in names}


def dense(grad: Any) -> Any:
    return tf.convert_to_tensor(grad) if isinstance(grad, tf.IndexedSlices) else grad


def conj(x: Tensor) -> Tensor:
    return tf.raw_ops.Conj(input=x) if x.dtype.is_complex else x


def masked(condition: Tensor, x: Tensor) -> Tensor:
    """`x` where the condition holds, else zero. Unlike a product, it stops NaN and infinity."""
    return tf.raw_ops.SelectV2(condition=condition, t=x, e=tf.constant(0, x.dtype))


def is_unused(grad: Tensor | None) -> bool:
    """True for the zeros that the backward pass fills in for an output that nothing read."""
    if grad is None:
        return True
    if not tf.is_symbolic_tensor(grad):
        # Zeros that an outer tape follows still have a derivative.
        return not _tf.should_record([grad]) and not grad.numpy().any()
    if grad.op.type in ("Const", "Fill"):
        *_, filling = grad.op.inputs or [grad]
        value = tf.get_static_value(filling)
        return value is not None and not value.any()
    return bool(grad.op.type == "ZerosLike")


# Shapes. What is known while tracing, and in eager code that is everything, costs no op.


def static_dims(x: Tensor) -> StaticDims:
    shape = x.shape
    return None if shape.rank is None else tuple(shape.as_list())


def shape_of(x: Tensor, dtype: tf.DType = tf.int32) -> Shape:
    dims = static_dims(x)
    return tf.shape(x, dtype) if dims is None or None in dims else list(dims)


def rank_of(x: Tensor) -> Any:
    rank = x.shape.rank
    return tf.rank(x) if rank is None else rank


def dim_of(x: Tensor, axis: int) -> Any:
    size = None if x.shape.rank is None else x.shape[axis]
    return tf.shape(x)[axis] if size is None else size


def element_count(shape: Shape) -> Any:
    return math.prod(shape) if isinstance(shape, list) else tf.reduce_prod(shape)


def joined(*parts: Shape) -> Shape:
    """Concatenate pieces of shapes."""
    if any(tf.is_tensor(part) for part in parts):
        return tf.concat([tf.convert_to_tensor(part, tf.int32) for part in parts], 0)
    return [size for part in parts for size in part]


def known(x: Tensor) -> Any:
    """A small tensor's value as Python numbers, or None if only the run will tell."""
    value = tf.get_static_value(x)
    return None if value is None else value.tolist()


# Broadcasting


def unbroadcast(grad: Any, x: Tensor, operands: Sequence[Tensor], core_rank: int = 0) -> Any:
    """Sum `grad` over the axes along which `x` was stretched to meet the other operands.

    The last `core_rank` axes, such as the two of a matrix, take no part in broadcasting.
    """
    own = static_dims(x)
    others = tuple(static_dims(other) for other in operands if other is not x)
    axes = stretched_axes(own, others, core_rank)
    if axes == ():
        return grad
    grad = dense(grad)
    if own == ():
        return tf.reduce_sum(grad)
    if own is None or axes is None:
        # In the op's own order, so that both gradients share one computation of the axes.
        pair = operands if len(operands) == 2 else (x, grad)
        side = 0 if pair[0] is x else 1
        shapes, found = _broadcast_at_run_time(pair, core_rank)
        return tf.reshape(tf.raw_ops.Sum(input=grad, axis=found[side]), shapes[side])
    added = max(len(dims or ()) for dims in others) - len(own)
    if len(axes) == added:
        return tf.raw_ops.Sum(input=grad, axis=axes)
    total = tf.raw_ops.Sum(input=grad, axis=axes, keep_dims=True)
    return tf.raw_ops.Squeeze(input=total, axis=axes[:added]) if added > 0 else total


def _broadcast_at_run_time(pair: Sequence[Tensor], core_rank: int) -> Any:
    """Both shapes, and the axes to sum for each. Once: a loop would save every repeat anew."""
    graph = _tf.current_graph()
    known = graph.broadcasts_of_rules = getattr(graph, "broadcasts_of_rules", {})
    key = (core_rank, *(operand.ref() for operand in pair))
    if key not in known:
        shapes = [tf.shape(operand) for operand in pair]
        first, second = (shape[:-core_rank] if core_rank else shape for shape in shapes)
        known[key] = shapes, tf.raw_ops.BroadcastGradientArgs(s0=first, s1=second)
    return known[key]


@functools.lru_cache(maxsize=1024)
def stretched_axes(
    own: StaticDims, others: tuple[StaticDims, ...], core_rank: int = 0
) -> tuple[int, ...] | None:
    """The axes of the result that `own` was broadcast along; None if only the run will tell."""
    ranked = [dims for dims in others if dims is not None]
    if len(ranked) < len(others):
        return None
    rank = max((len(dims) for dims in ranked), default=0)
    if own is None:
        return () if rank <= core_rank else None
    rank = max(rank, len(own))
    axes = list(range(rank - len(own)))
    for axis in range(-len(own), -core_rank):
        if any(dims[axis] != 1 for dims in ranked if len(dims) >= -axis):
            if own[axis] is None:
                return None
            if own[axis] == 1:
                axes.append(rank + axis)
    return tuple(axes)
