"""Seeded random models of the kinds that saving has lost something of, with data for each."""

import dataclasses
import random

import keras
import numpy as np
import tensorflow as tf

import keras_compat as kc
from keras_compat import layers

ROWS = 4
AWKWARD = [
    *("", " ", "end ", "two\nlines", "\n", "cr\r", "\r\n", "a\x85b", "a\u2028b", "\x1c", "\x0b"),
    *("nul\0", "\0", "a\0b", "nul", "[UNK] ", "\ufeffbom", "Jürgen", "😀", '"\\', "None", "0"),
]
NOT_UTF8 = [b"\xff", b"\x89PNG\r\n", b"caf\xe9", b"\xed\xa0\x80"]
NAMES = ["plain", "two words", "Jürgen 😀", "a.b", "[1]", "{x}", "100%", "it's", "-", "vars", "a:b"]


@dataclasses.dataclass
class Case:
    model: keras.Model
    x: dict
    y: np.ndarray


@keras.saving.register_keras_serializable("tests")
class Block(keras.layers.Layer):
    """Holds layers in a list and a dict, and a random stream of its own."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.stack = [layers.Dense(4, "tanh"), {"last": layers.Dense(4)}]
        self.generator = keras.random.SeedGenerator(3)

    def build(self, shape):
        self.stack[0].build(shape)
        self.stack[1]["last"].build(shape)

    def call(self, x, training=False):
        x = self.stack[0](x)
        x = keras.random.dropout(x, 0.3, seed=self.generator) if training else x
        return self.stack[1]["last"](x)


def random_case(seed, salt=0):
    """The seed picks the architecture and the data. The salt changes all that is learned."""
    keras.utils.set_random_seed(seed * 2 + salt)
    keras.config.set_dtype_policy(random.Random(seed).choice(4 * ["float32"] + _MIXED))
    try:
        return _Maker(seed, salt).case()
    finally:
        keras.config.set_dtype_policy("float32")


_MIXED = ["mixed_float16", "mixed_bfloat16"]


class _Maker:
    def __init__(self, seed, salt):
        self.random, self.numbers = random.Random(f"model {seed}"), np.random.default_rng(seed)
        self.salt, self.count = salt, 0
        self.inputs, self.x, self.shared = {}, {}, []

    def case(self):
        kinds = [self.strings, self.strings, self.text, self.integers, self.floats, self.sequence]
        branches = [self.random.choice(kinds)() for _ in range(2)]
        x = layers.Dense(4, name=self.name())(layers.Concatenate(name=self.name())(branches))
        for _ in range(self.random.randint(1, 3)):
            x = self.middle()(x)
        model = kc.Model(self.inputs, layers.Dense(2, name=self.name())(x), name=self.name())
        self.tune(model)
        model.compile(self.optimizer(), "mse", metrics=["mae"])
        return Case(model, self.x, self.numbers.normal(size=(ROWS, 2)).astype("float32"))

    def name(self):
        self.count += 1
        return f"{self.random.choice(NAMES)}{self.count}"

    def input(self, values):
        key, values = f"input_{len(self.x)}", tf.constant(values)
        self.x[key] = values
        self.inputs[key] = kc.Input(batch_shape=values.shape, dtype=values.dtype.name, name=key)
        return self.inputs[key]

    def tokens(self, with_bytes):
        planes = [(0, 0xD7FF), (0xE000, 0x10FFFF)]
        words = [chr(self.random.randint(*self.random.choice(planes))) for _ in range(3)]
        words += self.random.sample(AWKWARD, self.random.randint(0, 4))
        encoded = [word.encode() for word in words]
        return list(dict.fromkeys(encoded + self.random.sample(NOT_UTF8, with_bytes)))

    def filled(self, kind, tokens, **options):
        """A lookup layer that got the tokens in one of the ways that there are."""
        way = self.random.choice(["adapted", "adapted", "given", "set"])
        mode = options["output_mode"]
        if mode not in ("int", "one_hot") and self.random.random() < 0.3:
            options.update(max_tokens=12, pad_to_max_tokens=True)
        idf = {"idf_weights": self.numbers.random(len(tokens))} if mode == "tf_idf" else {}
        given = {"vocabulary": np.array(tokens, object), **idf}
        if isinstance(tokens[0], int):
            given["vocabulary"] = np.array(tokens)
        if way == "given":
            return kind(name=self.name(), **given, **options)
        layer = kind(name=self.name(), **options)
        if way == "set":
            layer.set_vocabulary(**{**given, "vocabulary": np.roll(given["vocabulary"], self.salt)})
        else:
            layer.adapt(tf.constant(tokens + 3 * tokens[self.salt : self.salt + 1]))
        return layer

    def looked_up(self, layer, tokens, unknown, mode):
        rows = np.resize(np.array([*tokens, unknown], object), (ROWS, 3)).tolist()
        found = layer(self.input(tf.constant(rows, "string" if unknown == b"?" else "int64")))
        if mode == "int":
            found = layers.Embedding(12, 2, name=self.name())(found)
        return layers.Flatten(name=self.name())(found)

    def mode(self):
        return self.random.choice(["int", "int", "multi_hot", "count", "tf_idf", "one_hot"])

    def strings(self):
        tokens, mode = self.tokens(self.random.choice([0, 0, 1])), self.mode()
        options = {"num_oov_indices": self.random.choice([1, 1, 2]), "output_mode": mode}
        if self.random.random() < 0.3:
            options["mask_token"] = "[MASK]"
        layer = self.filled(layers.StringLookup, tokens, **options)
        return self.looked_up(layer, tokens, b"?", mode)

    def integers(self):
        tokens, mode = [0, -7, 2**62, self.random.randint(1, 2**40)], self.mode()
        layer = self.filled(layers.IntegerLookup, tokens, output_mode=mode)
        return self.looked_up(layer, tokens, 5, mode)

    def text(self):
        tokens = [token for token in self.tokens(self.random.choice([0, 0, 1])) if token]
        mode = self.random.choice(["int", "multi_hot", "tf_idf"])
        options = {"standardize": None, "split": None, "output_mode": mode}
        if mode == "int":
            options["output_sequence_length"] = 3
        layer = self.filled(layers.TextVectorization, tokens, **options)
        return self.looked_up(layer, tokens, b"?", mode)

    def floats(self):
        values = self.numbers.normal(size=(ROWS, 3)).astype("float32")
        if self.random.random() < 0.5:
            layer = layers.Normalization(name=self.name())
        else:
            layer = layers.Discretization(
                num_bins=4, output_mode="count", dtype="float32", name=self.name()
            )
        layer.adapt(values + self.salt)
        return layer(self.input(values))

    def sequence(self):
        x = self.input(self.numbers.normal(size=(ROWS, 3, 2)).astype("float32"))
        x = layers.Conv1D(2, 2, name=self.name())(x)
        kind = self.random.choice([layers.LSTM, layers.GRU, layers.SimpleRNN])
        stateful, rate = self.random.random() < 0.5, self.random.choice([0, 0.3])
        return kind(2, stateful=stateful, dropout=rate, unroll=True, name=self.name())(x)

    def middle(self, may_nest=True):
        kind = self.random.choice(["dense", "shared", "random", "norm", "block", "nested"])
        if kind == "shared" and self.shared:
            return self.random.choice(self.shared)
        if kind == "random":
            noises = [layers.Dropout, layers.GaussianNoise, layers.AlphaDropout]
            return self.random.choice(noises)(0.3, name=self.name())
        if kind == "norm":
            return layers.BatchNormalization(name=self.name())
        if kind == "block":
            return Block(name=self.name())
        if kind == "nested" and may_nest:
            first, second = self.middle(may_nest=False), self.middle(may_nest=False)
            start = kc.Input((4,), name=self.name())
            if first is second or self.random.random() < 0.5:
                return kc.Model(start, second(first(start)), name=self.name())
            return kc.Sequential([start, first, second], name=self.name())
        self.shared.append(layers.Dense(4, "tanh", name=self.name()))
        return self.shared[-1]

    def tune(self, model):
        for layer in model.layers[:-1]:
            chance = self.random.random()
            if chance < 0.25 and hasattr(layer, "enable_lora"):
                layer.enable_lora(2, lora_alpha=3)
            elif chance > 0.85:
                layer.trainable = False
            elif chance > 0.75 and layer.weights:
                layer.weights[0].trainable = False

    def optimizer(self):
        rate = self.random.choice([0.05, kc.optimizers.schedules.CosineDecay(0.05, 10)])
        return self.random.choice(
            [
                lambda: kc.optimizers.Adam(rate),
                lambda: kc.optimizers.SGD(rate, momentum=0.9),
                lambda: kc.optimizers.RMSprop(rate, centered=True, clipnorm=1.0),
                lambda: kc.optimizers.AdamW(rate, use_ema=True),
                lambda: kc.optimizers.Nadam(rate, gradient_accumulation_steps=3),
                lambda: kc.optimizers.Adafactor(rate),
            ]
        )()
