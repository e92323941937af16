"""The ops that automatic XLA may take.

tests/keras_tests/test_admitted_ops.py compares each with TensorFlow's kernel on edge inputs, and
fails for an op that it has no sample of. Left out on purpose: Assert and Print, which XLA drops,
most random draws, which it makes otherwise, and ops whose result's shape always depends on values.
"""

# Their results follow from their operands' shapes alone.
READ_SHAPES = frozenset(
    {"OnesLike", "Rank", "Shape", "ShapeN", "Size", "VariableShape", "ZerosLike"}
    | {"TensorListElementShape"}
)
CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})
LOOPS = frozenset({"While", "StatelessWhile"})
BRANCHES = frozenset({"If", "StatelessIf"})

_FOR_ANY_VALUES = """
    Const Placeholder PlaceholderWithDefault NoOp Identity IdentityN StopGradient PreventGradient
    EnsureShape Cast Bitcast
    ReadVariableOp AssignVariableOp AssignAddVariableOp AssignSubVariableOp
    ResourceGather ResourceScatterAdd ResourceScatterSub ResourceApplyAdam
    TensorListStack TensorListPushBack TensorListPopBack
    Squeeze Pack Unpack
    AddV2 AddN Sub Mul MulNoNan RealDiv DivNoNan FloorDiv FloorMod Neg Abs Sign Pow Square
    SquaredDifference Sqrt SqrtGrad Rsqrt RsqrtGrad Reciprocal ReciprocalGrad Exp Expm1 Log Log1p
    Xlogy Xdivy Sin Cos Erf Erfc Floor Ceil Round Maximum Minimum
    Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot IsFinite
    IsNan IsInf Select SelectV2 BitwiseAnd L2Loss
    MatMul BatchMatMulV2 BatchMatMulV3 Einsum BiasAdd BiasAddGrad
    Relu ReluGrad Relu6 Relu6Grad LeakyRelu LeakyReluGrad Elu EluGrad Selu SeluGrad Tanh TanhGrad
    Sigmoid SigmoidGrad Softplus SoftplusGrad Softsign SoftsignGrad Softmax LogSoftmax
    SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits
    FusedBatchNormV3 FusedBatchNormGradV3 StatelessRandomGetKeyCounter
"""
_ALL, _FIRST, _SECOND, _AFTER_FIRST = slice(None), slice(1), slice(1, 2), slice(1, None)

# XLA compiles again for each value of these operands, or clamps them without a word.
_WITH_FIXED_OPERANDS = [
    ("BroadcastArgs BroadcastGradientArgs ConcatOffset InvertPermutation Range", _ALL),
    ("EmptyTensorList TensorListReserve", _ALL),
    ("Fill Split", _FIRST),
    ("StatelessRandomUniformV2 StatelessRandomUniformFullIntV2", slice(None, None, 3)),
    ("Reshape ExpandDims Transpose BroadcastTo Tile Pad PadV2 ReverseV2 OneHot", _SECOND),
    ("Sum Mean Prod Max Min All Any ArgMax ArgMin Cumsum TensorListFromTensor", _SECOND),
    ("Slice StridedSlice SplitV MatrixBandPart", _AFTER_FIRST),
    ("TensorListGetItem TensorListSetItem", _SECOND),
    ("ConcatV2 GatherV2 UnsortedSegmentSum", slice(-1, None)),
    ("StridedSliceGrad", slice(4)),
    ("DynamicStitch", slice(0)),
]
# A loop's own counter may stand for the fixed operand of these.
TAKE_A_COUNTER = frozenset({"TensorListGetItem", "TensorListSetItem"})

# For each op, the operands that must not depend on data or weights.
ADMITTED: dict[str, slice] = {
    **dict.fromkeys([*_FOR_ANY_VALUES.split(), *READ_SHAPES, *CALLS, *LOOPS, *BRANCHES], slice(0)),
    **{name: fixed for names, fixed in _WITH_FIXED_OPERANDS for name in names.split()},
}
