"""A tanh RNN learns to predict words by noise-contrastive estimation, with sparse updates."""

import argparse
import math
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

import corpus
import numpy as np
import tensorflow as tf

import gradients
import keras_compat as kc

MAX_VOCABULARY, UNITS, STEPS, BATCH_SIZE, NEGATIVES = 50_000, 200, 20, 20, 64
UNKNOWN = "<unknown>"


def encode(train: str, test: str) -> tuple[Any, Any]:
    """Words and punctuation as numbers. The sampler expects the commonest to come first."""
    train_words, test_words = (re.findall(r"\w+|\S", text.lower()) for text in (train, test))
    # A word that occurs once counts as unknown, so both models learn to expect new words.
    counts = Counter(train_words)
    kept = {word: count for word, count in counts.most_common(MAX_VOCABULARY - 1) if count > 1}
    kept[UNKNOWN] = len(train_words) - sum(kept.values())
    numbers = {word: number for number, (word, _) in enumerate(Counter(kept).most_common())}
    if len(numbers) < NEGATIVES or min(len(train_words), len(test_words)) <= BATCH_SIZE * STEPS:
        raise ValueError(
            f"Training and testing each need over {BATCH_SIZE * STEPS} words, and training "
            f"{NEGATIVES} different ones that recur. They have {len(train_words)}, "
            f"{len(test_words)} and {len(numbers)}."
        )
    print(f"{len(train_words)} words to train on, and a vocabulary of {len(numbers)}")
    return (
        np.array([numbers.get(word, numbers[UNKNOWN]) for word in train_words]),
        np.array([numbers.get(word, numbers[UNKNOWN]) for word in test_words]),
    )


def batches(words: Any) -> tuple[Any, Any]:
    """Inputs and targets as (batches, BATCH_SIZE, STEPS). A row goes on in the next batch."""
    usable = (len(words) - 1) // (BATCH_SIZE * STEPS) * BATCH_SIZE * STEPS
    pair = np.stack([words[:usable], words[1 : usable + 1]])
    inputs, targets = pair.reshape(2, BATCH_SIZE, -1, STEPS).swapaxes(1, 2)
    return inputs, targets


class WordModel(kc.Model):  # type: ignore[misc]
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = kc.layers.Embedding(vocabulary, UNITS)
        self.rnn = kc.layers.SimpleRNN(
            UNITS, "tanh", recurrent_initializer="zeros", return_sequences=True, unroll=True
        )
        # A row for each word. The biases begin with probabilities that add up to about 1.
        self.rows = self.add_weight(shape=(vocabulary, UNITS), initializer="random_uniform")
        uniform = kc.initializers.Constant(-math.log(vocabulary))
        self.biases = self.add_weight(shape=(vocabulary,), initializer=uniform)

    def call(self, words: Any, state: Any) -> Any:
        return self.rnn(self.embedding(words), initial_state=state)

    def contrastive_loss(self, outputs: Any, targets: Any) -> Any:
        """It reads only the rows of the targets and the negatives, so its gradient is sparse."""
        labels, flat = tf.reshape(targets, (-1, 1)), tf.reshape(outputs, (-1, UNITS))
        rows, biases = self.rows.value, self.biases.value
        return tf.reduce_mean(
            tf.nn.nce_loss(rows, biases, labels, flat, NEGATIVES, self.vocabulary)
        )

    def softmax_loss(self, outputs: Any, targets: Any) -> Any:
        logits = tf.matmul(outputs, self.rows, transpose_b=True) + self.biases
        chosen = tf.gather(logits, targets, batch_dims=2)
        return tf.reduce_mean(tf.reduce_logsumexp(logits, axis=-1) - chosen)


def mean_loss(step: Any, feed: Iterable[tuple[Any, Any]]) -> float:
    """Runs a step on each batch. The state passes on to the next, but its gradient stops."""
    state, losses = tf.zeros((BATCH_SIZE, UNITS)), []
    for inputs, targets in feed:
        loss, state = step(inputs, targets, state)
        losses.append(loss)
    return float(np.mean(losses))


def main(options: argparse.Namespace) -> None:
    train_words, test_words = encode(*corpus.load(options.train, options.test, options.encoding))
    options.output.mkdir(parents=True, exist_ok=True)
    train, test = batches(train_words), batches(test_words)
    counts = np.bincount(train_words, minlength=test_words.max() + 1).clip(min=1)
    unigram = math.exp(-np.log(counts / counts.sum())[test[1]].mean())

    kc.utils.set_random_seed(0)
    model = WordModel(len(counts))
    model(train[0][0], tf.zeros((BATCH_SIZE, UNITS)))
    # Without momentum, SGD touches only the rows that a sparse gradient names.
    rate = kc.optimizers.schedules.CosineDecay(1.0, options.epochs * len(train[0]))
    optimizer = kc.optimizers.SGD(rate, clipnorm=1.0)

    def train_step(inputs: Any, targets: Any, state: Any) -> tuple[Any, Any]:
        with gradients.GradientTape() as tape:
            outputs = model(inputs, state)
            loss = model.contrastive_loss(outputs, targets)
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss, outputs[:, -1]

    def test_step(inputs: Any, targets: Any, state: Any) -> tuple[Any, Any]:
        outputs = model(inputs, state)
        return model.softmax_loss(outputs, targets), outputs[:, -1]

    # Traced now, so that no epoch's speed includes the tracing.
    words, state = tf.TensorSpec((BATCH_SIZE, STEPS), tf.int64), tf.TensorSpec((BATCH_SIZE, UNITS))
    optimizer.build(model.trainable_weights)
    learn = tf.function(train_step).get_concrete_function(words, words, state)
    score = tf.function(test_step).get_concrete_function(words, words, state)
    feeds = {
        "direct": list(zip(*train, strict=True)),
        "pipeline": tf.data.Dataset.from_tensor_slices(train).prefetch(tf.data.AUTOTUNE),
    }

    speeds: dict[str, list[float]] = {name: [] for name in options.feed}
    perplexity = {}
    for epoch in range(1, options.epochs + 1):
        feed, start = options.feed[(epoch - 1) % len(options.feed)], time.perf_counter()
        loss = mean_loss(learn, feeds[feed])
        speeds[feed].append(train[0].size / (time.perf_counter() - start))
        perplexity[epoch] = math.exp(mean_loss(score, zip(*test, strict=True)))
        print(
            f"epoch {epoch}, {feed}: loss {loss:.3f}, test perplexity {perplexity[epoch]:.1f}",
            flush=True,
        )

    curves = {"RNN": perplexity, "unigram": dict.fromkeys(perplexity, unigram)}
    corpus.plot_perplexity(options.output / "word_rnn.png", curves)
    for feed, values in speeds.items():
        if values:
            print(f"{feed}: {np.median(values):.0f} words a second")
    final = perplexity[options.epochs]
    print(f"test perplexity {final:.1f}, unigram {unigram:.1f}, ratio {final / unigram:.3f}")


if __name__ == "__main__":
    parser = corpus.parser_for(__doc__, epochs=6)
    both = ["direct", "pipeline"]
    parser.add_argument("--feed", nargs="+", choices=both, default=both, help="used in turn")
    try:
        main(parser.parse_args())
    except (OSError, ValueError) as error:
        sys.exit(str(error))
