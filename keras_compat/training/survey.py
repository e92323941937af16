"""Reads a traced step: how much work it is, and what in it speaks against XLA."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from gradients import _tf
from gradients._tf import Op, Tensor
from keras_compat.training import guards

# What XLA computes as TensorFlow's kernels do, and about as fast. Left out on purpose: random
# floats (XLA draws others from the same seed), Assert and Print (it drops them), and ops whose
# shape depends on values.
_SAFE_UNDER_XLA = frozenset(
    """
    Const Placeholder PlaceholderWithDefault NoOp Identity IdentityN StopGradient PreventGradient
    Snapshot EnsureShape Cast Bitcast PartitionedCall StatefulPartitionedCall
    While StatelessWhile If StatelessIf
    ReadVariableOp AssignVariableOp AssignAddVariableOp AssignSubVariableOp VariableShape
    ResourceScatterAdd ResourceScatterSub
    EmptyTensorList TensorListReserve TensorListFromTensor TensorListStack TensorListGetItem
    TensorListSetItem TensorListPushBack TensorListPopBack TensorListLength TensorListElementShape
    Shape ShapeN Size Rank Reshape ExpandDims Squeeze Transpose InvertPermutation BroadcastTo
    BroadcastArgs BroadcastGradientArgs Fill ZerosLike OnesLike Range Tile Pad PadV2 OneHot
    Pack Unpack ConcatV2 ConcatOffset Split SplitV Slice StridedSlice StridedSliceGrad ReverseV2
    DynamicStitch MatrixBandPart
    Add AddV2 AddN Sub Mul MulNoNan RealDiv DivNoNan FloorDiv FloorMod Neg Abs Sign Pow Square
    SquaredDifference Sqrt SqrtGrad Rsqrt RsqrtGrad Reciprocal ReciprocalGrad Exp Expm1 Log Log1p
    Xlogy Xdivy Sin Cos Erf Erfc Floor Ceil Round Maximum Minimum ClipByValue
    Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot IsFinite
    IsNan IsInf Select SelectV2 BitwiseAnd
    Sum Mean Prod Max Min All Any ArgMax ArgMin Cumsum L2Loss
    MatMul BatchMatMulV2 BatchMatMulV3 Einsum BiasAdd BiasAddGrad
    Relu ReluGrad Relu6 Relu6Grad LeakyRelu LeakyReluGrad Elu EluGrad Selu SeluGrad Tanh TanhGrad
    Sigmoid SigmoidGrad Softplus SoftplusGrad Softsign SoftsignGrad Softmax LogSoftmax
    SoftmaxCrossEntropyWithLogits FusedBatchNormV3 FusedBatchNormGradV3
    StatelessRandomGetKeyCounter StatelessRandomUniformFullIntV2
    """.split()  # noqa: SIM905
)
_LARGEST_SCATTERED_VARIABLE = 2**20

# Rough costs on a CPU. They only pick among forms that give the same numbers.
_FLOPS_A_SECOND = 1e11
_ELEMENTS_A_SECOND = 2e9


@dataclass(frozen=True)
class Survey:
    ops: int
    seconds: float
    against_xla: str | None
    is_spatial: bool


def survey(step: Any, batch_size: int) -> Survey:
    """`step` is a concrete function. A dimension that it leaves unknown counts as the batch."""
    top = step.graph.get_operations()
    nested = [
        node
        for function in step.graph.as_graph_def().library.function
        for node in function.node_def
    ]
    work = sum(_seconds(op, batch_size) for op in top)
    against = next(_objections(top, {node.op for node in nested}), None)
    return Survey(len(top) + len(nested), work, against, any(_is_spatial(op.type) for op in top))


def _is_spatial(op_type: str) -> bool:
    return "Conv" in op_type or "Pool" in op_type


def _objections(top: list[Op], nested: set[str]) -> Iterator[str]:
    types = {op.type for op in top} | nested
    if spatial := sorted(name for name in types if _is_spatial(name)):
        yield f"XLA runs {spatial[0]} slowly on a CPU"
    if unknown := sorted(types - _SAFE_UNDER_XLA - guards.INDEXED_SIZE.keys()):
        yield f"XLA may lack {unknown[0]}, or compute it differently"
    if unguarded := sorted(nested & guards.INDEXED_SIZE.keys()):
        yield f"XLA would not notice a bad index of {unguarded[0]} in a nested function"
    for op in top:
        dtypes = {tensor.dtype for tensor in op.outputs}
        if tf.string in dtypes:
            yield "XLA has no strings"
        if not dtypes.isdisjoint({tf.float16, tf.bfloat16}):
            yield "XLA rounds half precision differently"
        if op.type.startswith("ResourceScatter"):
            size = _tf.variable_shape(op.inputs[0]).num_elements()
            if size is None or size > _LARGEST_SCATTERED_VARIABLE:
                yield "XLA would copy a large table to update a few of its rows"


def _seconds(op: Op, batch_size: int) -> float:
    def size(tensor: Tensor) -> int:
        if tensor.shape.rank is None or not tensor.dtype.is_floating:
            return 0
        return math.prod(batch_size if length is None else length for length in tensor.shape)

    if op.type in ("Const", "Identity", "Placeholder", "ReadVariableOp", "Reshape"):
        return 0
    written = sum(map(size, op.outputs))
    flops = 0.0
    if "MatMul" in op.type or op.type == "Einsum":
        # (m×k)(k×n) takes 2mkn, and the three matrices' sizes multiply to (mkn)².
        flops = 2 * math.sqrt(written * math.prod(map(size, op.inputs)))
    elif op.type in ("Conv2D", "Conv3D"):
        # Forward only: a training step's two backward kernels only add to what compiling gains.
        flops = 2 * written * size(op.inputs[1]) / (op.inputs[1].shape[-1] or 1)
    return flops / _FLOPS_A_SECOND + written / _ELEMENTS_A_SECOND
