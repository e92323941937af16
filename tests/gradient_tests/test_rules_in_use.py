"""The built-in rules together: what they cover, on whole models, and cases beyond the table."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import gradients
from gradients.rules.support import stretched_axes
from tests.gradient_tests.samples.harness import without_tensorflows_rules

TENSORFLOW_NET_OPS = """
    Abs Acos Add AddN AddV2 Asin Atan AvgPool BatchMatMul BiasAdd BroadcastTo Cast ConcatV2 Conv2D
    Conv2DBackpropInput Cos Cosh Cumsum DepthwiseConv2dNative DivNoNan Einsum Exp ExpandDims
    FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 GatherNd GatherV2 Identity LeakyRelu Lgamma
    Log Log1p MatMul Max MaxPool Maximum Mean Min Minimum Mul Neg Pack Pad Pow ReadVariableOp
    RealDiv Relu Reshape ResizeNearestNeighbor ReverseV2 Rsqrt Select Sigmoid Sign Sin Sinh Slice
    Softmax SoftmaxCrossEntropyWithLogits Softplus SparseSoftmaxCrossEntropyWithLogits Split Sqrt
    Square SquaredDifference Squeeze StridedSlice StridedSliceGrad Sub Sum Tanh Tile Transpose
    Unpack
"""


def normal(*shape, seed=0):
    return tf.constant(np.random.default_rng(seed).normal(size=shape), tf.float32)


def gradient(tape_type, f, *inputs):
    with tape_type() as tape:
        tape.watch(inputs)
        y = f(*inputs)
    return tape.gradient(y, inputs)


def assert_all_close(grads, expected):
    for grad, wanted in zip(grads, expected, strict=True):
        np.testing.assert_allclose(*map(tf.convert_to_tensor, (grad, wanted)), rtol=1e-4, atol=1e-5)


def test_coverage():
    assert len(gradients.registered_ops()) >= 200
    assert set(TENSORFLOW_NET_OPS.split()) <= gradients.registered_ops()


@pytest.mark.parametrize("f", [tf.round, tf.floor, tf.math.ceil, tf.stop_gradient])
def test_ops_without_a_gradient_pass_none_back(f):
    assert gradient(gradients.GradientTape, f, normal(3)) == (None,)
    assert not {step.op for step in gradients.explain(f, normal(3))} & gradients.registered_ops()


def image_model():
    stack = [
        keras.Input((8, 8, 1)),
        layers.ZeroPadding2D(),
        layers.Conv2D(4, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.MaxPooling2D(),
        layers.SeparableConv2D(4, 2, padding="same", activation="gelu"),
        layers.LayerNormalization(),
        layers.AveragePooling2D(2),
        layers.UpSampling2D(),
        layers.Conv2DTranspose(2, 2),
        layers.Flatten(),
        layers.Dropout(0.25),
        layers.Dense(3),
    ]
    return keras.Sequential(stack), normal(4, 8, 8, 1)


def text_model():
    tokens = keras.Input((5,), dtype="int32")
    x = layers.Embedding(7, 4, mask_zero=True)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 2)(x, x, use_causal_mask=True))
    x = layers.GRU(3, return_sequences=True)(layers.Dense(4)(x))
    x = layers.Bidirectional(layers.LSTM(3))(x)
    data = np.random.default_rng(0).integers(1, 7, (4, 5), np.int32)
    data[0, 3:] = 0
    return keras.Model(tokens, layers.Dense(3)(x)), tf.constant(data)


def usual_losses(logits):
    labels = tf.range(tf.shape(logits)[0]) % 3
    one_hot, losses = tf.one_hot(labels, 3), keras.losses
    return (
        losses.SparseCategoricalCrossentropy(from_logits=True)(labels, logits)
        + losses.CategoricalCrossentropy(from_logits=True)(one_hot, logits)
        + losses.CategoricalCrossentropy()(one_hot, tf.nn.softmax(logits) * 1)
        + losses.BinaryCrossentropy(from_logits=True)(one_hot, logits)
        + losses.MeanSquaredError()(one_hot, logits)
        + losses.MeanAbsoluteError()(one_hot, logits)
        + losses.Huber()(one_hot, logits)
    )


@pytest.mark.parametrize("jit_compile", [False, True], ids=["graph", "xla"])
@pytest.mark.parametrize("make", [image_model, text_model])
def test_a_model_needs_no_rule_of_tensorflows(make, jit_compile):
    keras.utils.set_random_seed(0)
    model, x = make()

    def weight_gradients(tape_type, batch):
        with tape_type() as tape:
            loss = usual_losses(model(batch))
        return tape.gradient(loss, model.trainable_variables)

    if not jit_compile:
        steps = gradients.explain(lambda batch: usual_losses(model(batch, training=True)), x)
        assert not {step.op for step in steps if step.source == "tensorflow"}
    traced = tf.function(
        lambda batch: weight_gradients(gradients.GradientTape, batch),
        input_signature=[tf.TensorSpec([None, *x.shape[1:]], x.dtype)],
        jit_compile=jit_compile,
    )
    with without_tensorflows_rules():
        grads = traced(x)
    assert_all_close(grads, weight_gradients(tf.GradientTape, x))


def test_a_gradient_penalty_trains():
    keras.utils.set_random_seed(0)
    critic = keras.Sequential(
        [
            keras.Input((6, 6, 1)),
            layers.Conv2D(4, 3),
            layers.LeakyReLU(),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.LayerNormalization(),
            layers.Dense(8, activation="tanh"),
            layers.Dense(1, use_bias=False),
        ]
    )
    images, optimizer = normal(16, 6, 6, 1), keras.optimizers.Adam(0.01)

    def penalty_and_gradients(tape_type):
        with tape_type() as tape:
            (slope,) = gradient(tape_type, critic, images)
            norms = tf.sqrt(tf.reduce_sum(tf.square(slope), [1, 2, 3]))
            penalty = tf.reduce_mean(tf.square(norms - 1))
        return penalty, tape.gradient(penalty, critic.trainable_variables)

    @tf.function
    def step():
        penalty, grads = penalty_and_gradients(gradients.GradientTape)
        optimizer.apply(grads, critic.trainable_variables)
        return penalty, grads

    _, expected = penalty_and_gradients(tf.GradientTape)
    with without_tensorflows_rules():
        first, grads = step()
        penalties = [step()[0] for _ in range(80)]
    assert_all_close(grads, expected)
    assert penalties[-1] < first / 20


def test_second_derivative_through_a_loop():
    def curvature(tape_type, x):
        def total(x):
            return tf.scan(lambda state, row: tf.sin(state) * row, x, tf.ones_like(x[0]))

        return gradient(tape_type, lambda x: gradient(tape_type, total, x)[0] ** 2, x)

    with without_tensorflows_rules():
        grads = tf.function(lambda x: curvature(gradients.GradientTape, x))(normal(4, 2))
    assert_all_close(grads, curvature(tf.GradientTape, normal(4, 2)))


def test_sparse_gradients_add_up_over_a_loop():
    table = tf.Variable(normal(5, 2))

    def by_table(tape_type, ids):
        with tape_type() as tape:
            total = tf.zeros([2])
            for step in tf.range(tf.shape(ids)[0]):
                total = tf.sin(total) + tf.reduce_sum(tf.gather(table, ids[step]), [0, 1])
        return tape.gradient(total, table)

    ids = tf.constant([[[0, 3]], [[3, 4]], [[1, 1]]])
    with without_tensorflows_rules():
        grad = tf.function(by_table)(gradients.GradientTape, ids)
    assert_all_close([grad], [by_table(tf.GradientTape, ids)])


def test_channels_first_convolution_and_pooling():
    """Without oneDNN, the CPU has these only under XLA."""

    def network(x, kernel, layout):
        x = tf.nn.conv2d(x, kernel, 1, "SAME", layout, dilations=(2, 1))
        x = tf.nn.depthwise_conv2d(x, kernel, [1] * 4, "SAME", layout)
        x = tf.nn.max_pool2d(x, 2, 1, "SAME", layout)
        return tf.sin(tf.nn.avg_pool2d(x, 2, 2, "VALID", layout))

    def channels_first(x, kernel):
        return network(tf.transpose(x, [0, 3, 1, 2]), kernel, "NCHW")

    inputs = normal(2, 4, 6, 2), normal(2, 2, 2, 2, seed=1)
    compiled = tf.function(gradient, jit_compile=True)
    with without_tensorflows_rules():
        grads = compiled(gradients.GradientTape, channels_first, *inputs)
    assert_all_close(grads, compiled(tf.GradientTape, lambda *a: network(*a, "NHWC"), *inputs))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("shape", [(1, 10, 10, 8), (2, 7, 8), (1, 4, 5, 6, 8)])
def test_a_strided_kernel_of_one_pixel(shape, padding):
    """On the first shape, oneDNN's kernel for the filter's gradient ends the process."""
    rank = len(shape) - 2
    inputs = normal(*shape), normal(*[1] * rank, 8, 16, seed=1)

    def product(x, kernel):
        return tf.sin(x[:, *[slice(None, None, 2)] * rank] @ tf.reshape(kernel, [8, 16]))

    def convolution(x, kernel):
        return tf.sin(tf.nn.convolution(x, kernel, 2, padding))

    grads = gradient(gradients.GradientTape, convolution, *inputs)
    for grad, expected in zip(grads, gradient(tf.GradientTape, product, *inputs), strict=True):
        np.testing.assert_allclose(grad, expected, rtol=1e-4, atol=1e-4)


def test_mean_of_more_halves_than_a_half_can_count():
    def scaled_mean(x):
        return 1024 * tf.reduce_mean(x)

    (grad,) = gradient(gradients.GradientTape, scaled_mean, tf.ones(2**17, tf.float16))
    np.testing.assert_array_equal(grad, 2.0**-7)


def test_a_seed_of_zeros_still_has_a_derivative():
    """Differentiating a backward pass by its seed gives a forward derivative, at any seed."""
    x, seed, none = normal(2, 2, 1, 3), tf.zeros(3), tf.zeros(0)
    with gradients.GradientTape() as outer:
        outer.watch(seed)
        with gradients.GradientTape() as inner:
            inner.watch(x)
            mean = tf.raw_ops.FusedBatchNormV3(
                x=x, scale=tf.ones(3), offset=tf.zeros(3), mean=none, variance=none
            ).batch_mean
        dx = inner.gradient(mean, x, seed)
    np.testing.assert_allclose(outer.gradient(dx, seed), 1, rtol=1e-6)


@pytest.mark.parametrize(
    ("own", "other", "axes"),
    [
        ((None, 8), (8,), ()),
        ((8,), (None, 8), (0,)),
        ((None, 8), (), ()),
        (None, (), ()),
        ((None, 5, 8), (1, 5, 1), ()),
        ((1, 5, 1), (None, 5, 8), (0, 2)),
        ((None, 8), (None, 8), None),
        ((None,), (3,), None),
        ((8,), None, None),
    ],
)
def test_static_shapes_settle_broadcasting_where_they_can(own, other, axes):
    assert stretched_axes(own, (other,)) == axes


def test_a_dense_layer_with_any_batch_size_computes_no_shapes_and_no_unread_gradient():
    kernel, bias = tf.Variable(normal(3, 2)), tf.Variable(normal(2))

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def backward(x):
        with gradients.GradientTape() as tape:
            y = tf.nn.relu(2 * (x @ kernel) + bias)
        return tape.gradient(y, [kernel, bias], y)

    types = [op.type for op in backward.get_concrete_function().graph.get_operations()]
    assert not {"Shape", "BroadcastGradientArgs", "Reshape"} & set(types)
    assert types.count("MatMul") == 2
