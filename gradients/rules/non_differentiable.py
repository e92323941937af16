"""The ops that pass no gradient back. `gradients.register` may give any of them a rule."""

from gradients.rules.support import no_gradient

no_gradient(
    "StopGradient",
    # Steps: flat wherever they have a slope.
    *("Round", "Rint", "Floor", "Ceil", "FloorDiv", "TruncateDiv"),
    # They read a tensor's shape, not its values.
    *("Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "VariableShape"),
    *("TensorListLength", "TensorListElementShape"),
    *("BroadcastArgs", "BroadcastGradientArgs", "ConcatOffset", "InvertPermutation"),
    # Their results are truth values or positions.
    *("Equal", "NotEqual", "ApproximateEqual", "Less", "LessEqual", "Greater", "GreaterEqual"),
    *("IsFinite", "IsInf", "IsNan", "LogicalAnd", "LogicalOr", "LogicalNot", "All", "Any"),
    *("ArgMax", "ArgMin", "Where", "InTopKV2", "LowerBound", "UpperBound", "Bucketize"),
    # A search, and a draw of whole numbers.
    *("CTCBeamSearchDecoder", "StatelessRandomBinomial"),
    # Sources, whose arguments TensorFlow also treats as constants.
    *("Const", "Range", "OneHot", "RandomUniform", "RandomStandardNormal", "TruncatedNormal"),
    *("StatelessRandomUniformV2", "StatelessRandomNormalV2", "StatelessTruncatedNormalV2"),
)
