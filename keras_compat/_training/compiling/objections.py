"""What in a traced step speaks against compiling it whole."""

from collections.abc import Sequence
from enum import IntEnum

import tensorflow as tf

from gradients import _tf
from gradients._tf import Graph, Op, Tensor
from keras_compat._lowerings.normalization import is_kept
from keras_compat._training.compiling import admitted, guards
from keras_compat._training.compiling.rewrites import FOR_XLA

_LARGEST_SCATTERED_VARIABLE = 2**20
_COMPARED_DTYPES = {tf.float32, tf.float64, tf.bool, tf.resource, tf.variant}


class _Origin(IntEnum):
    """What a tensor's value depends on, once the shape of the batch is known."""

    FIXED = 0
    COUNTER = 1
    DATA = 2


class _Objection(Exception):
    pass


def against_whole_xla(graph: Graph) -> str | None:
    if slow := sorted(op.type for op in graph.get_operations() if _is_spatial(op)):
        return f"XLA runs {slow[0]} slowly on a CPU"
    try:
        _follow(graph, [_Origin.DATA] * len(graph.inputs), is_inlined=True)
    except _Objection as objection:
        return str(objection)
    return None


def has_spatial_ops(graph: Graph) -> bool:
    return any(map(_is_spatial, graph.get_operations()))


def _is_spatial(op: Op) -> bool:
    return "Conv" in op.type or "Pool" in op.type


def _follow(graph: Graph, given: Sequence[_Origin], is_inlined: bool) -> list[_Origin]:
    """The origins of a graph's outputs. Guards and rewrites reach only a graph that is inlined."""
    origins = {x.name: origin for x, origin in zip(graph.inputs, given, strict=True)}
    for op in _tf.in_running_order(graph):
        if op.type == "Placeholder":
            continue
        operands = [origins[x.name] for x in op.inputs]
        _check_kind(op)
        _check_operands(op, operands, is_inlined)
        results = _results(op, operands, is_inlined)
        origins.update((y.name, origin) for y, origin in zip(op.outputs, results, strict=True))
    return [origins[y.name] for y in graph.outputs]


def _results(op: Op, operands: list[_Origin], is_inlined: bool) -> list[_Origin]:
    if op.type in admitted.CALLS:
        return _follow(_tf.copy_of_callee(op), operands, is_inlined)
    if op.type in admitted.BRANCHES:
        branches = [_follow(graph, operands[1:], False) for graph in _tf.branch_graphs(op)]
        return [max(operands[0], *origins) for origins in zip(*branches, strict=True)]
    if op.type in admitted.LOOPS:
        return _after_loop(op, operands)
    origin = _Origin.FIXED if op.type in admitted.READ_SHAPES else max([_Origin.FIXED, *operands])
    return [origin] * len(op.outputs)


def _after_loop(op: Op, origins: list[_Origin]) -> list[_Origin]:
    condition, body = _tf.loop_graphs(op)
    varies = [
        _behind_identities(y) is not x for x, y in zip(body.inputs, body.outputs, strict=True)
    ]
    while True:
        rounds = max(_Origin.COUNTER, *_follow(condition, origins, False))
        after = [
            max(old, new, rounds) if changes else old
            for old, new, changes in zip(
                origins, _follow(body, origins, False), varies, strict=True
            )
        ]
        if after == origins:
            return after
        origins = after


def _behind_identities(tensor: Tensor) -> Tensor:
    return _behind_identities(tensor.op.inputs[0]) if tensor.op.type == "Identity" else tensor


def _check_kind(op: Op) -> None:
    if op.type not in admitted.ADMITTED:
        raise _Objection(f"XLA may lack {op.type}, or compute it differently")
    if is_kept(op):
        raise _Objection(f"XLA would remove {op.type}, which has a user's rule or fused=True")
    for tensor in op.outputs:
        if not tensor.dtype.is_integer and tensor.dtype not in _COMPARED_DTYPES:
            raise _Objection(f"XLA lacks {tensor.dtype.name}, or rounds it differently")
    if op.type == "ReadVariableOp" and not op.outputs[0].shape.is_fully_defined():
        raise _Objection("a variable may change its shape")
    if op.type.startswith("ResourceScatter"):
        size = _tf.variable_shape(op.inputs[0]).num_elements()
        is_rewritten = any(it.type == "ResourceApplyAdam" for it in op.inputs[0].consumers())
        if size is None or (size > _LARGEST_SCATTERED_VARIABLE and not is_rewritten):
            raise _Objection("XLA would copy a large table to update a few of its rows")


def _check_operands(op: Op, operands: list[_Origin], is_inlined: bool) -> None:
    allowed = _Origin.COUNTER if op.type in admitted.TAKE_A_COUNTER else _Origin.FIXED
    fixed = operands[admitted.ADMITTED[op.type]]
    if op.type == "DynamicStitch":
        fixed = operands[: len(operands) // 2]
    if any(origin > allowed for origin in fixed):
        raise _Objection(f"a shape or a position in {op.type} depends on values")
    needs_rewriting = op.type in FOR_XLA and op.outputs[0].dtype.is_floating
    if needs_rewriting and not (is_inlined and FOR_XLA[op.type].applies(op)):
        raise _Objection(f"XLA would compute this {op.type} differently")
    guard = guards.guard_of(op)
    if guard and not is_inlined and operands[guard.position] is _Origin.DATA:
        raise _Objection(f"XLA would not notice a bad operand of {op.type} in a loop or a branch")
