"""Writes models with the real Keras 2: `python keras2_writer.py FOLDER [NAME...]`.

Run it through `keras2_files.write_keras2_files`. Keras 2 never shares a process with the product.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

RANDOM = np.random.default_rng(0)
WORDS = ["red", "fish", "blue"]
MODELS = {}


def model(build):
    MODELS[build.__name__] = build
    return build


@model
def dense():
    return keras.Sequential(
        [
            layers.Dense(5, "relu", input_shape=(4,), kernel_regularizer="l2"),
            layers.Dropout(0.0),
            layers.LayerNormalization(),
            layers.Dense(3, "softmax", kernel_constraint="max_norm"),
        ]
    )


@model
def deferred():
    """No input shape, so it is built by its first call."""
    built = keras.Sequential([layers.Dense(3, "hard_sigmoid"), layers.Dense(2, "swish")])
    built.build((None, 4))
    return built


@model
def convolutional():
    return keras.Sequential(
        [
            keras.Input((8, 8, 2)),
            layers.Rescaling(0.5, 0.1),
            layers.RandomFlip(),
            layers.RandomRotation(0.1),
            layers.Conv2D(4, 3, padding="same", name="stem/conv"),
            layers.BatchNormalization(),
            layers.LeakyReLU(0.1),
            layers.DepthwiseConv2D(3, padding="same"),
            layers.SeparableConv2D(3, 2),
            layers.PReLU(shared_axes=[1, 2]),
            layers.Conv2DTranspose(2, 2),
            layers.SpatialDropout2D(0.1),
            layers.ReLU(6.0),
            layers.ThresholdedReLU(0.01),
            layers.ZeroPadding2D(((0, 1), (1, 0))),
            layers.MaxPooling2D(),
            layers.LayerNormalization(axis=[1, 2]),
            layers.Flatten(),
            layers.Dense(2),
        ]
    )


@model
def lstm():
    inputs = keras.Input((5, 3))
    sequence, *state = layers.LSTM(4, return_sequences=True, return_state=True)(inputs)
    return keras.Model(inputs, layers.LSTM(4)(sequence, initial_state=state))


@model
def gru():
    return keras.Sequential(
        [
            layers.GRU(4, return_sequences=True, input_shape=(5, 3)),
            layers.GRU(
                3, return_sequences=True, reset_after=False, recurrent_activation="hard_sigmoid"
            ),
            layers.TimeDistributed(keras.Sequential([layers.Dense(2), layers.Dense(3)])),
            layers.RNN([layers.SimpleRNNCell(3), layers.SimpleRNNCell(2)]),
        ]
    )


@model
def bidirectional():
    return keras.Sequential(
        [layers.Bidirectional(layers.LSTM(3), input_shape=(5, 3)), layers.Dense(2)]
    )


@model
def embedding():
    inputs = keras.Input((6,), dtype="int32")
    vectors = layers.Embedding(4, 3, mask_zero=True, input_length=6)(inputs)
    return keras.Model(inputs, layers.GlobalAveragePooling1D()(vectors))


@model
def masked():
    """Each output goes through a layer whose treatment of masks changed in Keras 3."""
    inputs = keras.Input((6,), dtype="int32")
    x, unmasked = layers.Embedding(4, 3, mask_zero=True)(inputs), layers.Embedding(4, 3)(inputs)
    pool = layers.GlobalAveragePooling1D()
    read = layers.Bidirectional(layers.GRU(2, return_sequences=True))(x)
    outputs = [
        layers.MultiHeadAttention(1, 2)(x, x),
        layers.MultiHeadAttention(2, 2, dropout=0.1)(x, x),
        layers.Multiply()([x, unmasked]),
        layers.Attention()([x, x]),
        layers.LSTM(2, return_sequences=True)(x),
        layers.GRU(2)(layers.SimpleRNN(2, return_sequences=True)(x)),
        pool(layers.Add()([x, unmasked])),
        pool(layers.Concatenate()([unmasked, x])),
        pool(x * 2),
        pool(read),
        pool(layers.TimeDistributed(keras.Sequential([layers.Dense(2)]))(x)),
        pool(keras.Sequential([layers.Dense(2)])(x)),
    ]
    return keras.Model(inputs, outputs)


@model
def attention():
    inputs = keras.Input((5, 4))
    keys = layers.Dense(4)(inputs)
    x = layers.MultiHeadAttention(2, 3)(inputs, keys, use_causal_mask=True)
    x = layers.LayerNormalization()(layers.Add()([x, inputs]))
    x = layers.MultiHeadAttention(1, 2)(query=x, value=keys, key=inputs)
    x = layers.Attention(use_scale=True)([x, keys])
    return keras.Model(inputs, layers.AdditiveAttention()([x, keys]))


@model
def nested():
    inner_input = keras.Input((4,))
    frozen = layers.Dense(4, trainable=False)(inner_input)
    inner = keras.Model(inner_input, layers.Dense(4)(layers.BatchNormalization()(frozen)))
    stack = keras.Sequential([layers.Dense(4, "tanh", input_shape=(4,)), layers.Dense(4)])
    late = keras.Sequential([layers.BatchNormalization(), layers.Dense(4)])
    late.trainable = False
    inputs = keras.Input((4,))
    return keras.Model(inputs, stack(late(inner(stack(inner(inputs)), training=False))))


@model
def shared():
    inputs = keras.Input((4,))
    twice = layers.Dense(4, "tanh")
    inner = keras.Sequential([keras.Input((4,)), twice, layers.Dense(4)])
    return keras.Model(inputs, twice(layers.Dense(4)(inner(twice(inputs)))))


@model
def multi_input():
    left, right = keras.Input((2,), name="left"), keras.Input((3,), name="right")
    joined = layers.Concatenate()([layers.Dense(2)(left), right])
    return keras.Model({"left": left, "right": right}, layers.Dense(1)(joined))


@model
def multi_output():
    inputs = keras.Input((4,))
    heads = [layers.Dense(1, name="price")(inputs), layers.Dense(3, name="kind")(inputs)]
    return keras.Model(inputs, heads)


@model
def operators():
    inputs = keras.Input((4, 6))
    x = layers.Dense(6)(inputs / 2.0 - 1)
    x = 1 - x * np.arange(6, dtype="float32") / 6 + tf.nn.relu(-x) ** 2
    x = tf.concat([x[:, 1:, ::2], tf.abs(x[:, :-1, 3:])], axis=-1)
    first, second = tf.split(x, 2, axis=2)
    x = tf.where(first > 0, first @ tf.transpose(second, [0, 2, 1]), tf.constant(0.5))
    x = tf.reshape(x, [-1, tf.shape(x)[1] * tf.shape(x)[2]])[:, tf.newaxis]
    x = tf.cast(tf.cast(x, tf.float64), tf.float32)
    return keras.Model(inputs, layers.Dense(2)(tf.reduce_mean(x, axis=1)))


@model
def ellipsis():
    inputs = keras.Input((2, 3))
    return keras.Model(inputs, inputs[..., 1:])


@model
def text():
    inputs = keras.Input((1,), dtype="string")
    vectorize = layers.TextVectorization(output_sequence_length=3)
    vectorize.adapt(WORDS)
    lookup = layers.StringLookup(vocabulary=WORDS, output_mode="one_hot")
    vectors = layers.Flatten()(layers.Embedding(5, 2)(vectorize(inputs)))
    normalize = layers.Normalization()
    normalize.adapt(RANDOM.normal(size=(9, 6)))
    return keras.Model(inputs, layers.Concatenate()([normalize(vectors), lookup(inputs)]))


class Shift(layers.Layer):
    def __init__(self, factor, **kwargs):
        super().__init__(**kwargs)
        self.factor = factor

    def build(self, input_shape):
        self.offset = self.add_weight("offset", input_shape[-1:])
        self.projection = layers.Dense(input_shape[-1])

    def call(self, x):
        return self.projection(x) * self.factor + self.offset

    def get_config(self):
        return {**super().get_config(), "factor": self.factor}


def halve(x):
    return x / 2


def worst_error(y_true, y_pred):
    return tf.reduce_max(tf.abs(y_true - y_pred), axis=-1)


@model
def custom():
    built = keras.Sequential([layers.Dense(3, halve, input_shape=(4,)), Shift(2.0)])
    built.compile("sgd", worst_error)
    return built


@model
def with_lambda():
    return keras.Sequential([keras.Input((4,)), layers.Lambda(lambda x: tf.square(x) + 1)])


def sample(spec):
    shape = (7, *spec.shape[1:])
    if spec.dtype == tf.string:
        return RANDOM.choice([*WORDS, "red cat"], shape)
    if spec.dtype.is_integer:
        return RANDOM.integers(0, 4, shape, dtype="int32")
    return RANDOM.normal(size=shape).astype("float32")


# These are trained for a step before they are saved, and for one more afterwards.
OPTIMIZERS = {
    "dense": lambda: keras.optimizers.Adam(
        keras.optimizers.schedules.ExponentialDecay(0.05, 2, 0.5)
    ),
    "multi_output": lambda: keras.optimizers.legacy.Adam(0.05),
    "nested": lambda: keras.optimizers.RMSprop(0.01, momentum=0.5),
}


def write(name, folder):
    built = MODELS[name]()
    for weight in built.weights:
        if isinstance(weight, tf.Variable) and weight.dtype.is_floating:
            low = 0.5 if "variance" in weight.name else -0.7
            weight.assign(RANDOM.uniform(low, low + 1.4, weight.shape))
    for layer in built.layers:
        if isinstance(layer, layers.Normalization):
            layer.finalize_state()  # it computes with a copy of its weights
    arrays = {f"x{index}": sample(spec) for index, spec in enumerate(built.inputs)}
    x = tf.nest.pack_sequence_as(built.input, [tf.constant(a) for a in arrays.values()])
    targets = tf.nest.map_structure(tf.ones_like, built(x))

    def record(prefix):
        outputs = tf.nest.flatten(built(x, training=False))
        arrays.update({f"{prefix}{index}": y.numpy() for index, y in enumerate(outputs)})

    if name in OPTIMIZERS:
        metrics = ["mae", keras.metrics.RootMeanSquaredError()]
        built.compile(OPTIMIZERS[name](), "mse", metrics=metrics, run_eagerly=True)
        built.train_on_batch(x, targets)
    record("y")
    # Keras 2 itself fails to write these two.
    if name != "ellipsis":
        built.save(folder / f"{name}.keras")
    if name != "text":
        built.save(folder / f"{name}.h5")
    if name in ("dense", "nested", "operators"):
        (folder / f"{name}.json").write_text(built.to_json())
        built.save_weights(folder / f"{name}_weights.h5")
        built.save_weights(str(folder / f"{name}.weights.h5"))
    if name in ("dense", "multi_output"):
        built.save(folder / f"{name}_savedmodel")
    if name in OPTIMIZERS:
        built.train_on_batch(x, targets)
        record("trained")
    np.savez(folder / f"{name}.npz", **arrays)


if __name__ == "__main__":
    for chosen in sys.argv[2:] or MODELS:
        keras.utils.set_random_seed(0)
        write(chosen, Path(sys.argv[1]))
