"""Every token keeps its id: in our files, in stock Keras, and from files that Keras wrote."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.file_tests.random_models import AWKWARD, NOT_UTF8

READABLE = [token for token in AWKWARD if not token.endswith("\0")]


def model_of(layer, tokens=None):
    if tokens is not None:
        layer.adapt(tf.constant(tokens))
    return kc.Sequential([kc.Input((1,), dtype="string"), layer])


def answers(model, tokens):
    return np.asarray(model(tf.constant([[token] for token in [*tokens, "unknown"]]))).tolist()


def text_layer(**options):
    return kc.layers.TextVectorization(standardize=None, split=None, **options)


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: model_of(kc.layers.StringLookup(output_mode="one_hot"), READABLE),
        lambda: model_of(kc.layers.StringLookup(vocabulary=tf.constant(["[UNK]", *READABLE]))),
        lambda: model_of(text_layer(), READABLE),
        lambda: model_of(text_layer(output_mode="tf_idf"), READABLE + READABLE[:3]),
        lambda: model_of(
            text_layer(output_mode="tf_idf", max_tokens=9, pad_to_max_tokens=True), ["0", "None"]
        ),
    ],
)
def test_stock_keras_reads_the_same_ids(tmp_path, name, make):
    (model := make()).save(tmp_path / name)
    for load in (keras.saving.load_model, kc.load_model):
        assert answers(load(tmp_path / name), READABLE) == answers(model, READABLE)


def test_a_token_that_stock_keras_cannot_read_is_named_and_moves_no_other(tmp_path):
    tokens = [*(token.encode() for token in AWKWARD), *NOT_UTF8]
    model = model_of(kc.layers.StringLookup(), tokens)
    with pytest.warns(UserWarning, match="stock Keras will take it for an unknown one"):
        model.save(path := tmp_path / "model.keras")
    assert answers(keras.saving.load_model(path), READABLE) == answers(model, READABLE)
    loaded = kc.load_model(path)
    assert answers(loaded, tokens) == answers(model, tokens)
    loaded.layers[0].adapt(["again"])
    assert answers(loaded, ["again"]) == [[1], [0]]


def test_a_layer_that_is_not_adapted_yet_can_be_after_loading(tmp_path):
    model_of(text_layer()).save(path := tmp_path / "model.keras")
    (loaded := kc.load_model(path)).layers[0].adapt(["a"])
    assert answers(loaded, ["a"]) == [[2], [1]]


def test_an_inverted_lookup_keeps_its_tokens(tmp_path):
    layer = kc.layers.StringLookup(invert=True)
    layer.adapt(tf.constant(READABLE))
    model = kc.Sequential([kc.Input((), dtype="int64"), layer])
    model.save(path := tmp_path / "model.keras")
    ids = np.arange(len(READABLE) + 1)
    assert kc.load_model(path)(ids).numpy().tolist() == model(ids).numpy().tolist()


@pytest.mark.parametrize(
    ("make", "tokens"),
    [
        (kc.layers.StringLookup, ["", "a", "cr\r", "a\x85b", "a\u2028b", "\x1c", "end "]),
        (lambda: kc.layers.StringLookup(output_mode="one_hot"), ["", "b", "b"]),
        (kc.layers.StringLookup, list("one\ncharacter each")),
        (text_layer, ["a line feed", "\n", "alone"]),
    ],
)
def test_a_vocabulary_in_lines_of_text_is_recovered(tmp_path, make, tokens):
    model = model_of(make(), tokens)
    keras.saving.save_model(model, path := tmp_path / "model.keras")
    assert answers(kc.load_model(path), tokens) == answers(model, tokens)


@pytest.mark.parametrize("tokens", [["two\nlines", "other"], ["nul\0", "nul"]])
def test_lines_that_do_not_tell_the_tokens_apart_are_refused(tmp_path, tokens):
    model = model_of(kc.layers.StringLookup(name="words"), tokens)
    keras.saving.save_model(model, path := tmp_path / "model.keras")
    with pytest.raises(ValueError, match=r"vocabulary of words .* do not tell its tokens apart"):
        kc.load_model(path)


def test_weights_bring_their_vocabulary_unless_the_layer_was_given_one(tmp_path):
    tokens, path = ["a", "b", "b"], tmp_path / "model.weights.h5"
    (model := model_of(kc.layers.StringLookup(), tokens)).save_weights(path)
    traced = model_of(kc.layers.StringLookup(), ["c"])
    assert traced.predict(tf.constant([["b"]]), verbose=0) == 0
    traced.load_weights(path)
    assert traced.predict(tf.constant([["b"]]), verbose=0) == 1
    fresh = model_of(kc.layers.StringLookup())
    fresh.load_weights(path)
    assert answers(fresh, tokens) == answers(model, tokens)
    given = model_of(kc.layers.StringLookup(vocabulary=["a", "b"]))
    with pytest.warns(UserWarning, match="keeps its vocabulary"):
        given.load_weights(path)
    assert answers(given, ["a"]) == [[1], [0]]
