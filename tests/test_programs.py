"""The complete programs in examples/, each at a small size."""

import codecs
import importlib
import json
import math
import random
import re
import runpy
import sys

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import gradients
import keras_compat as kc
from tests.bridge_tests import dotnet

EXAMPLES = dotnet.ROOT / "examples"
BOOK = """The Project Gutenberg eBook of A Tale

*** START OF {0} PROJECT GUTENBERG EBOOK A
TALE ***

\u201cIt\u2019s late,\u201d said
    Zoe\u0308.

{1}
*** END OF {0} PROJECT GUTENBERG EBOOK A TALE ***
The licence.
"""


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


@pytest.fixture
def python(example, monkeypatch, capsys, tmp_path):
    """Runs a script in this process, which saves importing TensorFlow again."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def csharp(folder, name, *arguments):
    return dotnet.run([*dotnet.command_for(EXAMPLES / name), *arguments], folder)


def figures(label, output):
    return [float(number) for number in re.findall(rf"{label} (\d+\.\d+)", output)]


def is_plot(path):
    with Image.open(path) as image:
        return image.format == "PNG" and np.asarray(image).std() > 0


@pytest.mark.slow
def test_the_hand_written_loop_learns_the_digits(tmp_path):
    result = csharp(tmp_path, "mlp_loop.cs", "--steps", "300", "--device", "cpu")
    assert result.returncode == 0, result.stderr
    assert re.findall(r"step (\d+): loss .* steps a second", result.stdout) == ["100", "200", "300"]
    assert figures("step 300: test accuracy", result.stdout)[0] > 0.95
    assert is_plot(tmp_path / "output/mlp_loop.png")


@pytest.mark.slow
def test_lenet_learns_the_digits_through_the_executor(tmp_path):
    result = csharp(tmp_path, "lenet_executor.cs", "--fold", "3")
    assert result.returncode == 0, result.stderr
    rates = figures("learning rate", result.stdout)
    assert len(rates) == 4
    assert np.all(np.diff(rates) < 0)
    assert figures("validation accuracy", result.stdout)[-1] > 0.93
    assert figures("test accuracy", result.stdout)[0] > 0.93
    assert is_plot(tmp_path / "output/lenet_executor.png")


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("mlp_loop.cs", "--steps", "many"),
        ("mlp_loop.cs", "--step", "100"),
        ("lenet_executor.cs", "--fold", "10"),
    ],
)
@pytest.mark.slow
def test_a_bad_option_is_named(tmp_path, name, option, value):
    result = csharp(tmp_path, name, option, value)
    assert result.returncode == 2
    assert option in result.stderr


@pytest.mark.slow
def test_the_character_lstm_learns_resumes_and_writes(python, tmp_path):
    choose = random.Random(0).choice
    nouns, verbs = ["cat", "dog", "hen"], ["sees", "likes"]
    sentences = [f"A {choose(nouns)} {choose(verbs)} a {choose(nouns)}." for _ in range(1000)]
    (tmp_path / "train.txt").write_text(" ".join(sentences[:960]), "utf-8")
    (tmp_path / "test.txt").write_text(" ".join([*sentences[960:], "A h\u00e9n."]), "utf-8")
    texts = ["--train", "train.txt", "--test", "test.txt"]
    folder = tmp_path / "output/char_lstm"

    with pytest.raises(SystemExit, match="holds no checkpoint"):
        python("char_lstm.py", *texts, "--resume")
    first = python("char_lstm.py", *texts, "--units", "48", "--epochs", "2")
    saved = {path: path.read_bytes() for path in folder.glob("*.keras")}
    with pytest.raises(SystemExit, match="Add --resume"):
        python("char_lstm.py", *texts)
    with pytest.raises(SystemExit, match="trained on another text"):
        python("char_lstm.py", "--resume")
    second = python("char_lstm.py", *texts, "--epochs", "4", "--resume")

    assert "loaded epoch 2, after 60 steps" in second
    assert re.findall(r"Epoch (\d)/", second) == ["3", "4"]
    assert len(saved) == 2
    assert all(path.read_bytes() == content for path, content in saved.items())
    before, after = figures("test perplexity", first + second)
    assert after < min(before, 1.5)
    assert is_plot(folder / "perplexity.png")

    # The figure is of every character once, the unseen one too, and of no padding.
    model = kc.load_model(folder / "epoch-0004.keras")
    assert int(model.optimizer.iterations) == 120
    dictionary = json.loads((folder / "dictionary.json").read_text("utf-8"))
    assert "\u00e9" not in dictionary
    lines = [f"\n{sentence}\n" for sentence in [*sentences[960:], "A h\ufffdn."]]
    rows = np.array([[dictionary.index(c) for c in line.ljust(33)] for line in lines])
    logs = tf.nn.log_softmax(model.predict_on_batch(rows[:, :-1])).numpy()
    each = [logs[i, t, rows[i, t + 1]] for i, s in enumerate(lines) for t in range(len(s) - 1)]
    assert after == pytest.approx(math.exp(-np.mean(each)), abs=1e-3)

    written = python("char_lstm.py", "--sample", "A h").split("sample: ")[1]
    assert written.startswith("A hen ")
    words = written.split()
    assert np.mean([word.strip(".") in {"A", "a", *nouns, *verbs} for word in words]) > 0.9


def test_buckets_hold_each_character_once(example):
    char_lstm = example("char_lstm")
    text = example("corpus").load(None, None)[1][:6000].strip() + " " + "x" * 300
    dictionary = [char_lstm.UNKNOWN, char_lstm.END, *sorted(set(text))]
    widths, targets = set(), []
    for inputs, batch, weights in char_lstm.batches(text, dictionary, True).as_numpy_iterator():
        widths.add(inputs.shape[1])
        assert np.all(weights.sum(axis=1) > inputs.shape[1] - 32)
        assert np.all((inputs[:, 1:] == batch[:, :-1]) | (weights[:, 1:] == 0))
        targets += [dictionary[number] for number in batch[weights == 1]]
    assert widths == set(char_lstm.BUCKETS)
    assert sorted("".join("".join(targets).split())) == sorted(text.replace(" ", ""))


@pytest.mark.slow
def test_the_word_rnn_beats_a_unigram_model_and_reports_both_feeds(python, tmp_path):
    output = python("word_rnn.py", "--epochs", "3")
    assert figures("ratio", output)[0] < 0.8
    assert re.findall(r"^(\w+): [1-9]\d* words a second", output, re.M) == ["direct", "pipeline"]
    assert is_plot(tmp_path / "output/word_rnn.png")


def test_the_word_rnn_has_sparse_gradients_from_our_rules_and_a_true_softmax(example):
    word_rnn = example("word_rnn")
    model, state = word_rnn.WordModel(5000), tf.zeros((2, word_rnn.UNITS))
    words = tf.constant([[1, 2, 3], [4, 5, 6]], tf.int64)
    outputs = model(words, state)
    tables = [model.embedding.embeddings, model.rows, model.biases]

    with gradients.GradientTape() as tape:
        loss = model.contrastive_loss(model(words, state), words + 1)
    grads = tape.gradient(loss, tables)
    assert all(isinstance(grad, tf.IndexedSlices) for grad in grads)
    assert [len(grad.indices) for grad in grads] == [6, 6 + 64, 6 + 64]
    steps = gradients.explain(
        lambda state: model.contrastive_loss(model(words, state), words), state
    )
    assert {step.source for step in steps} == {"ours"}

    logits = outputs @ tf.transpose(model.rows) + model.biases
    expected = kc.losses.SparseCategoricalCrossentropy(from_logits=True)(words, logits)
    assert float(model.softmax_loss(outputs, words)) == pytest.approx(float(expected), rel=1e-5)


@pytest.mark.parametrize(
    "text",
    [BOOK.format("THE", ""), BOOK.format("THIS", "End of Project Gutenberg\u2019s A Tale")],
    ids=["new", "old"],
)
def test_a_book_loses_its_header_footer_and_curly_quotes(example, tmp_path, text):
    (tmp_path / "book").write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert example("corpus").read(tmp_path / "book") == '"It\'s late," said Zo\u00eb.'


@pytest.mark.parametrize("name", ["char_lstm.py", "word_rnn.py"])
@pytest.mark.parametrize(
    ("content", "message"),
    [(b" \n", "book holds no text"), (b"\x89PNG\0", "book, line 1"), (b"Too short.", "each need")],
    ids=["empty", "binary", "short"],
)
@pytest.mark.slow
def test_an_unusable_text_is_refused(python, tmp_path, name, content, message):
    (tmp_path / "book").write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        python(name, "--train", "book")
    assert not (tmp_path / "output").exists()
