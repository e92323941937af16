"""Each op that automatic XLA takes gives TensorFlow's result or error, on edge inputs too.

A compiled step may decline a batch, since the graph then runs it. It may not decline a plain one.
"""

import contextlib
import inspect

import numpy as np
import pytest
import tensorflow as tf
from tensorflow import raw_ops as raw

from gradients import _tf
from keras_compat._training.compiling.admitted import ADMITTED
from keras_compat._training.compiling.executables import Declined, GraphExecutable, XlaExecutable
from keras_compat._training.compiling.traced_step import TracedStep

ROWS, COLUMNS = 3, 19  # a vector's worth and a remainder
FLOATS = [0, -0.0, 1, -1, 0.5, 2.5, -2.5, 300, -300, 1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]
INTEGERS = [0, 1, -1, 2, -7, 99, 2**31 - 1, -(2**31)]
# A letter names an operand's type. A capital is a matrix, and a small letter a value for each row.
EDGES = {
    "F": np.array(FLOATS, "float32"),
    "D": np.array(FLOATS, "float64"),
    "I": np.array(INTEGERS, "int32"),
    "B": np.array([False, True]),
}


def positional(name, **attributes):
    op = getattr(raw, name)
    keys = [key for key in inspect.signature(op).parameters if key not in attributes]
    return lambda *xs: op(**dict(zip(keys, xs, strict=False)), **attributes)


def with_constants(name, *constants, **attributes):
    return lambda *xs: positional(name, **attributes)(*xs, *constants)


def on_variable(use):
    variable = tf.Variable(np.arange(ROWS * COLUMNS, dtype="float32").reshape(ROWS, COLUMNS))

    def run(*xs):
        variable.assign(tf.ones_like(variable))
        return use(variable, *xs), variable.read_value()

    return run


def adam_step():
    state = [tf.Variable(tf.ones((ROWS, COLUMNS))) for _ in range(3)]

    def run(grad):
        for variable in state:
            variable.assign(tf.ones_like(variable))
        settings = (0.9, 0.999, 0.01, 0.9, 0.999, 1e-7)
        positional("ResourceApplyAdam")(*(variable.handle for variable in state), *settings, grad)
        return [variable.read_value() for variable in state]

    return run


def scanned(x):
    rows = tf.TensorArray(x.dtype, ROWS, element_shape=[COLUMNS]).unstack(x)
    sink = tf.TensorArray(x.dtype, ROWS, element_shape=[COLUMNS])
    body = lambda i, sink: (i + 1, sink.write(i, rows.read(i)))  # noqa: E731
    return tf.while_loop(lambda i, _: i < ROWS, body, (0, sink))[1].stack()


def stacked(x):
    empty = raw.EmptyTensorList(element_shape=x.shape, max_num_elements=2, element_dtype=x.dtype)
    one = raw.TensorListPushBack(input_handle=empty, tensor=x)
    shape = raw.TensorListElementShape(input_handle=one, shape_type=tf.int32)
    return raw.TensorListPopBack(input_handle=one, element_shape=shape, element_dtype=x.dtype)[1]


def normalized(x, grad):
    x, grad = (tf.reshape(it, [-1, 1, 1, COLUMNS]) for it in (x, grad))
    scale = tf.linspace(0.5, 2.0, COLUMNS)
    y, mean, variance, *notes = positional("FusedBatchNormV3", epsilon=1.0)(x, scale, scale, [], [])
    grads = positional("FusedBatchNormGradV3", epsilon=1.0)(grad, x, scale, *notes)
    return y, mean, variance, *grads[:3]


def drawn(draw):
    return lambda seed: draw(*raw.StatelessRandomGetKeyCounter(seed=seed[:, :2][0]))


def looped(step):
    return lambda *xs: tf.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, step(x)), (0, xs[-1]))


ELEMENTWISE = {
    "F D": """Identity StopGradient PreventGradient Neg Abs Sign Square Sqrt Rsqrt Reciprocal Exp
        Expm1 Log Log1p Sin Cos Erf Erfc Floor Ceil Round IsFinite IsNan IsInf Relu Relu6 LeakyRelu
        Elu Selu Tanh Sigmoid Softplus Softsign OnesLike ZerosLike""",
    "I": "Neg Abs Sign Square",
    "FF DD": """AddV2 Sub Mul MulNoNan RealDiv DivNoNan FloorDiv FloorMod Pow SquaredDifference
        Xlogy Xdivy Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual""",
    "FF": """SqrtGrad RsqrtGrad ReciprocalGrad ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad
        TanhGrad SoftplusGrad SoftsignGrad""",
    "II": "AddV2 Sub Mul FloorDiv FloorMod Pow Maximum Minimum BitwiseAnd Equal Less",
    "B": "LogicalNot",
    "BB": "LogicalAnd LogicalOr",
    "BFF": "Select SelectV2",
}
CASTS = [("F", t) for t in ("uint8", "int32", "int64", "bool", "float64")]
CASTS += [("D", "float32"), ("D", "int64"), ("I", "uint8"), ("I", "float32"), ("B", "float32")]
PAIRED = [
    *(
        (name, kind, positional(name))
        for kinds, names in ELEMENTWISE.items()
        for kind in kinds.split()
        for name in names.split()
    ),
    # Outside a sigmoid's range the kernel's own vector and scalar paths disagree.
    ("SigmoidGrad", "FF", lambda x, grad: raw.SigmoidGrad(y=tf.clip_by_value(x, 0, 1), dy=grad)),
    *(("Cast", kind, positional("Cast", DstT=tf.as_dtype(to))) for kind, to in CASTS),
]
OTHERS = [
    *((name, "F", positional(name)) for name in ("L2Loss", "Softmax", "LogSoftmax", "BiasAddGrad")),
    *((name, "F", positional(name)) for name in ("Rank", "Shape", "Size")),
    *(
        (name, kind, with_constants(name, axis))
        for name in ("Sum", "Mean", "Prod", "Max", "Min", "ArgMax", "ArgMin", "Cumsum")
        for kind, axis in [("F", 0), ("F", 1), ("I", 1)]
    ),
    *((name, "B", with_constants(name, 0)) for name in ("All", "Any")),
    ("Const NoOp Placeholder", "F", lambda x: (x + 1, tf.no_op())[0]),
    ("PlaceholderWithDefault", "F", positional("PlaceholderWithDefault", shape=None)),
    ("IdentityN", "FI", lambda *xs: tf.identity_n(xs)),
    ("AddN", "FF", lambda *xs: tf.add_n(xs)),
    ("EnsureShape", "F", lambda x: tf.ensure_shape(x, [None, COLUMNS])),
    ("Bitcast", "F", lambda x: tf.bitcast(x, tf.int32)),
    ("ShapeN", "FF", lambda *xs: raw.ShapeN(input=xs)),
    ("Reshape", "F", with_constants("Reshape", [-1])),
    ("ExpandDims Squeeze", "F", lambda x: tf.squeeze(tf.expand_dims(x, 2), [2])),
    (
        "Transpose InvertPermutation",
        "F",
        lambda x: tf.transpose(x, raw.InvertPermutation(x=[1, 0])),
    ),
    ("BroadcastTo", "F", lambda x: tf.broadcast_to(x, [2, *x.shape])),
    ("BroadcastArgs", "F", lambda x: raw.BroadcastArgs(s0=x.shape, s1=[1])),
    ("BroadcastGradientArgs", "F", lambda x: raw.BroadcastGradientArgs(s0=x.shape, s1=[1])),
    ("Range Fill", "F", lambda x: (tf.range(x.shape[0]), tf.fill([2], tf.reduce_sum(x[:1, :1])))),
    ("Tile", "F", with_constants("Tile", [2, 1])),
    ("Pad", "F", with_constants("Pad", [[1, 0], [0, 2]])),
    ("PadV2", "F", with_constants("PadV2", [[1, 0], [0, 2]], 3.0)),
    ("ReverseV2", "F", with_constants("ReverseV2", [1])),
    ("OneHot", "i", lambda i: tf.one_hot(i, 4)),
    ("Pack Unpack", "FF", lambda *xs: tf.unstack(tf.stack(xs))),
    ("ConcatV2 Split", "FF", lambda *xs: tf.split(tf.concat(xs, 1), 2, 1)),
    ("ConcatOffset", "F", lambda x: raw.ConcatOffset(concat_dim=0, shape=[[*x.shape]] * 2)),
    ("SplitV", "F", lambda x: tf.split(x, [4, -1], 1)),
    ("Slice", "F", with_constants("Slice", [0, 1], [2, -1])),
    ("StridedSlice", "F", lambda x: x[1:99, ::-2]),
    ("StridedSliceGrad", "F", lambda x: positional("StridedSliceGrad")([5, 19], [1], [4], [1], x)),
    ("DynamicStitch", "FF", lambda *xs: tf.dynamic_stitch([[0, 2, 4], [1, 3, 4]], xs)),
    ("MatrixBandPart", "F", with_constants("MatrixBandPart", 1, 0)),
    *(
        (name, "FF", positional(name, **attributes))
        for name, attributes in [
            ("MatMul", {"transpose_a": True}),
            ("BatchMatMulV2", {"adj_x": True}),
            ("BatchMatMulV3", {"adj_y": True, "Tout": tf.float32}),
        ]
    ),
    ("Einsum", "FF", lambda *xs: tf.einsum("ab,cb->ac", *xs)),
    ("BiasAdd", "F", with_constants("BiasAdd", np.ones(COLUMNS, "float32"))),
    ("SoftmaxCrossEntropyWithLogits", "FF", positional("SoftmaxCrossEntropyWithLogits")),
    (
        "SparseSoftmaxCrossEntropyWithLogits",
        "Fi",
        positional("SparseSoftmaxCrossEntropyWithLogits"),
    ),
    ("FusedBatchNormV3 FusedBatchNormGradV3", "FF", normalized),
    ("GatherV2", "Fi", lambda x, i: tf.gather(x, i, axis=1)),
    ("GatherV2", "Fi", lambda x, i: tf.gather(x, i, batch_dims=1, axis=1)),
    ("UnsortedSegmentSum", "Fi", with_constants("UnsortedSegmentSum", 3)),
    ("ReadVariableOp AssignVariableOp", "F", on_variable(lambda v, x: x * v[0])),
    ("AssignAddVariableOp", "F", on_variable(lambda v, x: v.assign_add(x) + 0)),
    ("AssignSubVariableOp", "F", on_variable(lambda v, x: v.assign_sub(x) + 0)),
    ("VariableShape", "F", on_variable(lambda v, x: raw.VariableShape(input=v.handle))),
    ("ResourceApplyAdam", "F", adam_step()),
    ("ResourceGather", "i", on_variable(tf.gather)),
    (
        "ResourceScatterAdd",
        "Fi",
        on_variable(lambda v, *s: v.scatter_add(tf.IndexedSlices(*s)) + 0),
    ),
    (
        "ResourceScatterSub",
        "Fi",
        on_variable(lambda v, *s: v.scatter_sub(tf.IndexedSlices(*s)) + 0),
    ),
    ("TensorListFromTensor TensorListReserve TensorListStack StatelessWhile", "F", scanned),
    ("TensorListGetItem TensorListSetItem", "F", scanned),
    ("EmptyTensorList TensorListPushBack TensorListPopBack TensorListElementShape", "F", stacked),
    ("While", "F", on_variable(lambda v, x: looped(lambda x: x + v[0])(x))),
    ("StatelessIf", "Fb", lambda x, b: tf.cond(tf.reduce_any(b), lambda: x, lambda: -x)),
    ("If", "Fb", on_variable(lambda v, x, b: tf.cond(b[0], lambda: v.assign(x) + 0, lambda: x))),
    ("PartitionedCall", "Fi", lambda x, i: tf.function(tf.gather, autograph=False)(x, i)),
    ("StatefulPartitionedCall", "i", on_variable(tf.function(tf.gather, autograph=False))),
    (
        "StatelessRandomGetKeyCounter StatelessRandomUniformV2",
        "I",
        drawn(lambda *key: positional("StatelessRandomUniformV2")([9, 131], *key, 3)),
    ),
    (
        "StatelessRandomUniformFullIntV2",
        "I",
        drawn(
            lambda *key: positional("StatelessRandomUniformFullIntV2", dtype=tf.int32)(
                [77], *key, 1
            )
        ),
    ),
]


def plain(letter, rows, seed):
    shape = (rows, COLUMNS) if letter.isupper() else (rows,)
    values = np.random.default_rng(seed).uniform(1, 2.9, shape)
    return (values > 2 if letter in "bB" else values).astype(EDGES[letter.upper()].dtype)


def edge_batches(kind, in_pairs):
    """Each edge value alone in each operand, and for an elementwise op against every other one."""
    for position, letter in enumerate(kind):
        for number, value in enumerate(EDGES[letter.upper()]):
            for place in (0, 7 * number + 1, -1):
                batch = [plain(each, ROWS, seed) for seed, each in enumerate(kind)]
                batch[position].flat[place % batch[position].size if place > 0 else place] = value
                yield batch
            for other in range(len(EDGES[kind[-1]])) if in_pairs and len(kind) == 2 else ():
                if position == 0:
                    yield [np.full((ROWS, COLUMNS), it) for it in (value, EDGES[kind[1]][other])]


def compiled(function, batch):
    batch = tuple(map(tf.constant, batch))
    traced = tf.function(lambda batch: function(*batch), autograph=False)
    step = TracedStep(traced.get_concrete_function(batch), lambda batch: batch)
    spec = step.spec_like(batch)
    return step, XlaExecutable(step, GraphExecutable(step, spec, False), spec, False)


def differences(step, xla, batch):
    batch = tuple(map(tf.constant, batch))
    actual = xla.once(batch)
    try:
        expected = step(batch)
    except tf.errors.OpError as error:
        return [f"only TensorFlow refuses: {error.message[-80:]}"]
    found = []
    for a, e in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        a, e = a.numpy(), e.numpy()
        assert (a.dtype, a.shape) == (e.dtype, e.shape)
        agree = np.isclose(a, e, 1e-5, 1e-5, equal_nan=True) if a.dtype.kind == "f" else a == e
        if not agree.all():
            found.append(f"{a[~agree][0]} for {e[~agree][0]}")
    return found


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("sample", PAIRED + OTHERS, ids=lambda it: f"{it[0].split()[0]}-{it[1]}")
def test_xla_agrees_with_the_kernel_or_declines(sample):
    names, kind, function = sample
    ordinary = [plain(letter, ROWS, seed) for seed, letter in enumerate(kind)]
    step, xla = compiled(function, ordinary)
    types = {op.type for op in step.graph.get_operations()}
    assert set(names.split()) <= types | {node.op for node in _tf.nested_node_defs(step.graph)}
    assert step.objection is None
    assert differences(step, xla, ordinary) == []

    wrong = []
    for batch in edge_batches(kind, sample in PAIRED):
        with contextlib.suppress(Declined):
            odd = [x[x != usual][:1].tolist() for x, usual in zip(batch, ordinary, strict=True)]
            wrong += [f"{odd}: {it}" for it in differences(step, xla, batch)]
    with contextlib.suppress(Declined, ValueError):  # tracing refuses some, in either form
        empty = [plain(letter, 0, 0) for letter in kind]
        wrong += [f"empty: {it}" for it in differences(*compiled(function, empty), empty)]
    assert not wrong, "; ".join(dict.fromkeys(wrong))


def test_every_admitted_op_has_a_sample():
    assert {name for names, *_ in PAIRED + OTHERS for name in names.split()} == ADMITTED.keys()
