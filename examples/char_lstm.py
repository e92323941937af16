"""A stacked LSTM learns a text character by character, and then writes some of its own."""

import argparse
import csv
import json
import math
import re
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import corpus
import numpy as np
import tensorflow as tf

import keras_compat as kc

BUCKETS = [32, 64, 96, 128]
BATCH_SIZE = 32
UNKNOWN, END = "\ufffd", "\n"  # the dictionary's first two entries; END stands between sentences


def make_dictionary(text: str) -> list[str]:
    """A character that occurs once counts as unknown, so the model learns to expect some."""
    repeated = {character for character, count in Counter(text).items() if count > 1}
    return [UNKNOWN, END, *sorted(repeated - {UNKNOWN})]


def encode(text: str, dictionary: list[str]) -> list[int]:
    numbers = {character: number for number, character in enumerate(dictionary)}
    return [numbers.get(character, 0) for character in text]


def batches(text: str, dictionary: list[str], shuffle: bool) -> Any:
    """Sentences of like length, padded to their bucket. The padding has a weight of 0."""
    sentences = [
        encode(END + piece + END, dictionary)
        for sentence in re.split(r'(?<=[.!?]) |(?<=[.!?]") ', text)
        for piece in textwrap.wrap(sentence, BUCKETS[-1] - 1, break_on_hyphens=False)
    ]
    rows = tf.RaggedTensor.from_row_lengths(np.concatenate(sentences), list(map(len, sentences)))
    data = tf.data.Dataset.range(len(sentences))
    data = (data.shuffle(len(sentences)) if shuffle else data).map(lambda i: rows[i])
    data = data.map(lambda row: (row[:-1], row[1:], tf.ones_like(row[1:], tf.float32)))
    data = data.bucket_by_sequence_length(
        lambda inputs, targets, weights: tf.size(inputs),
        bucket_boundaries=[length + 1 for length in BUCKETS],
        bucket_batch_sizes=[BATCH_SIZE] * (len(BUCKETS) + 1),
        pad_to_bucket_boundary=True,
    )
    return data.apply(tf.data.experimental.assert_cardinality(sum(1 for _ in data))).prefetch(2)


def make_model(characters: int, units: int) -> Any:
    """Its input has no fixed length, so every bucket runs on the same weights."""
    xavier = "glorot_uniform"
    model = kc.Sequential([kc.Input((None,), dtype="int32")])
    model.add(kc.layers.Embedding(characters, 32, embeddings_initializer=xavier))
    for _ in range(2):
        model.add(kc.layers.LSTM(units, return_sequences=True, kernel_initializer=xavier))
        model.add(kc.layers.Dropout(0.1))
    model.add(kc.layers.Dense(characters, kernel_initializer=xavier))
    model.compile(
        kc.optimizers.Adam(global_clipnorm=1.0),
        kc.losses.SparseCategoricalCrossentropy(True, reduction="mean_with_sample_weight"),
        # The loss is a mean of batches. Perplexity needs the mean of characters.
        weighted_metrics=[kc.metrics.SparseCategoricalCrossentropy("entropy", from_logits=True)],
    )
    return model


def sample(model: Any, dictionary: list[str], prompt: str, temperature: float = 0.7) -> str:
    random, text = np.random.default_rng(0), END + prompt
    for _ in range(300):
        context = encode(text[text.rindex(END) :][-BUCKETS[-1] :], dictionary)
        padded = np.pad([context], [(0, 0), (0, BUCKETS[-1] - len(context))])
        logits = model.predict_on_batch(padded)[0, len(context) - 1, 1:]  # never UNKNOWN
        text += dictionary[1 + np.argmax(logits / temperature + random.gumbel(size=len(logits)))]
    return text[1:].replace(END, " ")


def train(
    model: Any, dictionary: list[str], texts: tuple[str, str], epochs: range, folder: Path
) -> None:
    log = folder / "log.csv"
    model.fit(
        batches(texts[0], dictionary, shuffle=True),
        validation_data=batches(texts[1], dictionary, shuffle=False),
        initial_epoch=epochs.start,
        epochs=epochs.stop,
        shuffle=False,
        verbose=1 if sys.stdout.isatty() else 2,
        callbacks=[
            kc.callbacks.LearningRateScheduler(lambda epoch: 0.01 * 0.8**epoch),
            kc.callbacks.CSVLogger(log, append=epochs.start > 0),
            kc.callbacks.ModelCheckpoint(folder / "epoch-{epoch:04d}.keras"),
        ],
    )
    rows = list(csv.DictReader(log.read_text("utf-8").splitlines()))
    curves = {
        name: {int(row["epoch"]) + 1: math.exp(float(row[column])) for row in rows}
        for name, column in [("training", "entropy"), ("test", "val_entropy")]
    }
    corpus.plot_perplexity(folder / "perplexity.png", curves)
    print(f"test perplexity {curves['test'][epochs.stop]:.3f}")


def main(options: argparse.Namespace) -> None:
    folder = options.output / "char_lstm"
    saved_dictionary = folder / "dictionary.json"
    checkpoints = sorted(folder.glob("epoch-[0-9][0-9][0-9][0-9].keras"))
    texts = corpus.load(options.train, options.test, options.encoding)
    if min(map(len, texts)) < BUCKETS[-1]:
        raise ValueError(f"Training and testing each need at least {BUCKETS[-1]} characters.")

    done = int(checkpoints[-1].stem[-4:]) if checkpoints else 0
    kc.utils.set_random_seed(done)
    if options.resume or options.sample is not None:
        if not checkpoints:
            raise ValueError(f"{folder} holds no checkpoint. Train first.")
        dictionary = json.loads(saved_dictionary.read_text("utf-8"))
        if options.sample is None and dictionary != make_dictionary(texts[0]):
            raise ValueError(f"{folder} was trained on another text. Give the same --train.")
        model = kc.load_model(checkpoints[-1])
        print(f"loaded epoch {done}, after {int(model.optimizer.iterations)} steps")
    elif checkpoints:
        raise ValueError(f"{folder} holds checkpoints. Add --resume, or give another --output.")
    else:
        dictionary = make_dictionary(texts[0])
        folder.mkdir(parents=True, exist_ok=True)
        saved_dictionary.write_text(json.dumps(dictionary), "utf-8")
        model = make_model(len(dictionary), options.units)

    if options.sample is None and done < options.epochs:
        train(model, dictionary, texts, range(done, options.epochs), folder)
    print(f"sample: {sample(model, dictionary, corpus.clean(options.sample or ''))}")


if __name__ == "__main__":
    parser = corpus.parser_for(__doc__, epochs=6)
    parser.add_argument("--units", type=corpus.positive, default=128, help="of each LSTM")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    parser.add_argument("--sample", metavar="PROMPT", help="only continue this text")
    try:
        main(parser.parse_args())
    except (OSError, ValueError) as error:
        sys.exit(str(error))
