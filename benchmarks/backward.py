"""The time of a forward and backward pass with our rules and tape, over TensorFlow's."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

import gradients

ROUNDS = 21
SECONDS_A_ROUND = 0.1


def transformer_block() -> Any:
    layers = keras.layers
    tokens = keras.Input((64, 128))
    attended = layers.LayerNormalization()(
        tokens + layers.MultiHeadAttention(4, 32)(tokens, tokens)
    )
    fed = layers.Dense(128)(layers.Dense(512, activation="gelu")(attended))
    pooled = layers.GlobalAveragePooling1D()(layers.LayerNormalization()(attended + fed))
    return keras.Model(tokens, layers.Dense(10)(pooled))


def models() -> dict[str, Any]:
    """Stock layers, so that both sides differentiate the same ops."""
    layers = keras.layers
    dense = [layers.Dense(200, activation="relu"), layers.Dense(100, activation="relu")]
    convolutional = [
        layers.Conv2D(16, 3),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.MaxPooling2D(),
        layers.Conv2D(32, 3, activation="tanh"),
        layers.Flatten(),
    ]
    return {
        "MLP": keras.Sequential([keras.Input((784,)), *dense, layers.Dense(10)]),
        "convolutional": keras.Sequential(
            [keras.Input((28, 28, 1)), *convolutional, layers.Dense(10)]
        ),
        "LSTM": keras.Sequential([keras.Input((32, 32)), layers.LSTM(128), layers.Dense(10)]),
        "transformer block": transformer_block(),
    }


def make_step(model: Any, tape_type: Any, traced: bool) -> Callable[[], float]:
    """A step returns the seconds that count: all if traced, and if eager the backward pass's."""
    x, y = tf.random.normal((32, *model.input_shape[1:])), tf.range(32) % 10
    loss_of = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def record(x: Any) -> tuple[Any, Any]:
        with tape_type() as tape:
            loss = loss_of(y, model(x, training=True))
        return tape, loss

    def both_passes(x: Any) -> Any:
        tape, loss = record(x)
        return tape.gradient(loss, model.trainable_weights)

    whole = tf.function(both_passes, [tf.TensorSpec(model.input_shape)], autograph=False)

    def step() -> float:
        tape, loss = (None, None) if traced else record(x)
        start = time.perf_counter()
        if tape is None:
            whole(x)
        else:
            tape.gradient(loss, model.trainable_weights)
        return time.perf_counter() - start

    return step


def whole_of(step: Callable[[], float]) -> Callable[[], float]:
    def timed() -> float:
        start = time.perf_counter()
        step()
        return time.perf_counter() - start

    return timed


def ratio(ours: Callable[[], float], stock: Callable[[], float]) -> str:
    for _ in range(3):
        ours()
        seconds = stock()
    repeats = max(1, round(SECONDS_A_ROUND / seconds / 2))
    ratios = []
    for _ in range(ROUNDS):
        pairs = [(ours(), stock()) for _ in range(repeats)]
        ratios.append(sum(a for a, _ in pairs) / sum(b for _, b in pairs))
    low, median, high = statistics.quantiles(ratios)
    return f"{median:.2f} ({low:.2f}–{high:.2f})"


def run() -> None:
    print("| Model, batch 32 | Traced, both passes | Eager, backward | Eager, both passes |")
    print("|---|---|---|---|")
    for name, model in models().items():
        traced, eager = (
            [make_step(model, tape, mode) for tape in (gradients.GradientTape, tf.GradientTape)]
            for mode in (True, False)
        )
        cells = [ratio(*traced), ratio(*eager), ratio(*map(whole_of, eager))]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
