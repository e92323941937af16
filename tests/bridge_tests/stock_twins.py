"""The programs of tests/dotnet/api/Twins.cs and two of the examples, in Keras alone."""

import keras
import tensorflow as tf
from keras import layers, ops, random

from keras_compat.data.digits import load_digits


class MinimalGru(keras.Layer):
    def __init__(self, units):
        super().__init__()
        self.state_size, self.output_size = [units, 1], units + 1
        self.gate = layers.Dense(units, "sigmoid")

    def build(self, shape):
        units = self.state_size[0]
        self.kernel = self.add_weight(shape=(shape[-1], units))
        self.gate.build((None, shape[-1] + units))

    def call(self, x, states):
        opened = self.gate(ops.concatenate([x, states[0]], -1))
        new = [opened * ops.tanh(x @ self.kernel) + (1 - opened) * states[0], states[1] + 0.1]
        return ops.concatenate(new, -1), new


class Lion(keras.Optimizer):
    def build(self, variables):
        super().build(variables)
        self.momenta = list(map(self.add_variable_from_reference, variables))
        self.shapes = [tuple(variable.shape) for variable in variables]

    def update_step(self, gradient, variable, rate):
        momentum = self.momenta[self.shapes.index(tuple(variable.shape))]  # all differ here
        shrinking = ops.sqrt(ops.cast(self.iterations, "float32") + 1)
        self.assign_sub(variable, rate * ops.tanh(momentum + gradient) / shrinking)
        self.assign(momentum, 0.8 * momentum + 0.2 * gradient)


class Warmup(keras.optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return 0.1 * ops.minimum((ops.cast(step, "float32") + 1) / 4, 1)


class PenalizedGan(keras.Model):
    def __init__(self):
        super().__init__()
        # Unrolled, since TensorFlow cannot differentiate the gradient of its loop.
        recurrent = layers.LSTM(3, unroll=True)
        self.critic = keras.Sequential([keras.Input((3, 2)), recurrent, layers.Dense(1)])
        self.maker = keras.Sequential([keras.Input((2,)), layers.Dense(6), layers.Reshape((3, 2))])
        self.for_critic = keras.optimizers.SGD(0.05, momentum=0.5)
        self.for_maker = keras.optimizers.SGD(0.1)
        self.seeds = random.SeedGenerator(3)

    def train_step(self, real):
        noise = random.normal((4, 2), seed=self.seeds)
        share = random.uniform((4, 1, 1), seed=self.seeds)
        fake = self.maker(noise)
        between = share * real + (1 - share) * fake
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                inner.watch(between)
                scores = self.critic(between)
            norms = ops.sqrt(ops.sum(inner.gradient(scores, between) ** 2, axis=(1, 2)))
            penalty = ops.mean((norms - 1) ** 2)
            loss = ops.mean(self.critic(fake) - self.critic(real)) + 10 * penalty
        descend(self.for_critic, outer, loss, self.critic)
        with tf.GradientTape() as tape:
            fooling = -ops.mean(self.critic(self.maker(noise)))
        descend(self.for_maker, tape, fooling, self.maker)
        return {"fooling": fooling, "penalty": penalty}


class PositionalEmbedding(keras.Layer):
    def __init__(self):
        super().__init__()
        self.meanings, self.places = layers.Embedding(10, 16), layers.Embedding(8, 16)

    def compute_mask(self, tokens, mask=None):
        return ops.not_equal(tokens, 0)

    def call(self, tokens):
        return self.meanings(tokens) + self.places(ops.arange(ops.shape(tokens)[1]))


class Block(keras.Layer):
    def __init__(self):
        super().__init__()
        self.attention = layers.MultiHeadAttention(2, 8)
        self.wide, self.narrow = layers.Dense(32, "gelu"), layers.Dense(16)
        self.first, self.second = layers.LayerNormalization(), layers.LayerNormalization()
        self.supports_masking = True

    def call(self, x):
        x = self.first(x + self.attention(x, x))
        return self.second(x + self.narrow(self.wide(x)))


class Vae(keras.Model):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = (
            keras.Sequential([keras.Input((given,)), layers.Dense(64, "tanh"), layers.Dense(made)])
            for given, made in [(64, 8), (4, 64)]
        )
        self.seeds = random.SeedGenerator(1)

    def call(self, images):
        mean, log_variance = ops.split(self.encoder(images), 2, axis=1)
        drawn = mean + ops.exp(log_variance / 2) * random.normal(ops.shape(mean), seed=self.seeds)
        misfit = ops.binary_crossentropy(images, self.decoder(drawn), from_logits=True)
        from_prior = (mean**2 + ops.exp(log_variance) - log_variance - 1) / 2
        self.add_loss(ops.mean(ops.sum(misfit, axis=1) + ops.sum(from_prior, axis=1)))
        return mean


def descend(optimizer, tape, loss, model):
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)


def numbers(model, x, y=None):
    curves = model.fit(x, y, batch_size=4, epochs=3, shuffle=False, verbose=0).history
    return [*(curves[name] for name in sorted(curves)), *model.get_weights()]


def cell():
    stack = [layers.Embedding(5, 3, mask_zero=True), layers.RNN(MinimalGru(2))]
    model = keras.Sequential([keras.Input((None,), dtype="int32"), *stack])
    model.compile(keras.optimizers.SGD(0.5), "mse")
    return numbers(model, random.randint((8, 4), 0, 5, seed=1), random.normal((8, 3), seed=2))


def optimizer():
    def quantile(y, guess):
        return ops.mean(ops.maximum(0.9 * (y - guess), 0.1 * (guess - y)), axis=-1)

    model = keras.Sequential([keras.Input((4,)), layers.Dense(3, "tanh"), layers.Dense(2)])
    model.compile(Lion(Warmup(), clipnorm=0.2), quantile)
    return numbers(model, random.normal((8, 4), seed=1), random.normal((8, 2), seed=2))


def wgan():
    model = PenalizedGan()
    model.compile()
    return numbers(model, random.normal((8, 3, 2), seed=1))


def last_validation_loss(model, *data, **options):
    history = model.fit(*data, validation_split=0.2, shuffle=False, verbose=0, **options)
    return history.history["val_loss"][-1]


def transformer():
    lengths, tokens = (
        random.randint((640, 1), 2, 9, seed=1),
        random.randint((640, 8), 1, 10, seed=2),
    )
    x = ops.where(ops.arange(8) < lengths, tokens, 0).numpy()
    stack = [PositionalEmbedding(), Block(), layers.GlobalAveragePooling1D(), layers.Dense(2)]
    model = keras.Sequential([keras.Input((None,), dtype="int32"), *stack])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(3e-3), loss)
    return last_validation_loss(model, x, (x[:, 0] > x[:, 1]).astype("int32"), epochs=8)


def vae():
    model = Vae()
    model.compile(keras.optimizers.Adam(3e-3))
    x = load_digits()[0][0].reshape(-1, 64).astype("float32") / 255
    return last_validation_loss(model, x, batch_size=64, epochs=20)
