"""A pretrained text model takes texts, as it is, saved, and inside other models."""

import copy

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.fixtures.pretrained.samples import PAIRS, TEXTS
from tests.pretrained_tests.test_families import FIXTURES


def tiny(name, **options):
    return kc.pretrained.load(FIXTURES / "tiny" / name, **options)


def stored(name):
    with np.load(FIXTURES / "answers" / f"{name}.npz") as answers:
        return dict(answers)


def served(path, **inputs):
    session = onnxruntime.InferenceSession(path)
    feeds = {key: x.astype("int64") if x.dtype == "int32" else x for key, x in inputs.items()}
    return session.run(None, feeds)[0], session.get_modelmeta().custom_metadata_map


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)


@pytest.fixture(scope="module")
def embedder():
    return tiny("bert-embedder")


def test_texts_go_in_as_people_hold_them_and_answers_keep_their_order(embedder):
    expected = stored("tiny/bert-embedder")["outputs"]
    for texts in (TEXTS, tuple(TEXTS), np.array(TEXTS), np.array(TEXTS, object)[:, None]):
        assert_close(embedder.predict(texts, batch_size=4, verbose=0), expected)
    assert_close(embedder(TEXTS), expected)
    assert_close(embedder.predict(PAIRS, verbose=0), embedder(PAIRS))
    assert embedder.predict([], verbose=0).shape == (0, 8)


@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        ("one text", TypeError, "in a list"),
        (np.zeros((2, 3)), TypeError, "array of texts"),
        ([["a", "b", "c"]], ValueError, r"pairs of \(n, 2\)"),
        (["a", None], ValueError, "Row 1 holds None"),
    ],
)
def test_what_is_not_texts_is_refused(embedder, x, error, words):
    with pytest.raises(error, match=words):
        embedder.predict(x, verbose=0)


def test_a_batch_is_padded_to_its_own_longest_text_by_a_stateless_op(embedder):
    assert kc.pretrained.tokenize(embedder, ["", "card"])["attention_mask"].tolist() == [
        [1, 1, 0],
        [1, 1, 1],
    ]
    traced = tf.function(embedder.get_layer("tokenizer")).get_concrete_function(tf.constant([""]))
    assert "PyFuncStateless" in {op.type for op in traced.graph.get_operations()}


@pytest.mark.slow
def test_datasets_and_single_batches_take_texts(embedder):
    expected = stored("tiny/bert-embedder")["outputs"]
    for rows in (tf.data.Dataset.from_tensor_slices(TEXTS), kc.data.from_arrays(np.array(TEXTS))):
        assert_close(embedder.predict(rows.batch(4), verbose=0), expected)
    assert_close(embedder.predict_on_batch(TEXTS), expected)


@pytest.mark.slow
def test_copies_take_texts_and_pairs(embedder, tmp_path):
    embedder.save(tmp_path / "model.h5")
    clone = kc.models.clone_model(embedder)
    clone.set_weights(embedder.get_weights())
    for other in (clone, copy.deepcopy(embedder), kc.load_model(tmp_path / "model.h5")):
        assert_close(other(TEXTS), embedder(TEXTS))
        assert_close(other(PAIRS), embedder(PAIRS))


@pytest.mark.slow
def test_it_composes_into_models_that_save_and_export(embedder, tmp_path):
    assert kc.Sequential([embedder, kc.layers.Dense(2)]).predict(TEXTS, verbose=0).shape == (6, 2)
    query, title = (kc.Input(shape, dtype="string", name=n) for n, shape in (("q", ()), ("t", [1])))
    price = kc.Input((1,), name="price")
    joined = kc.layers.Concatenate()([embedder(query), embedder(title), price])
    model = kc.Model([query, title, price], kc.layers.Dense(2)(kc.layers.Dropout(0.5)(joined)))
    x = [tf.constant(TEXTS), tf.constant(TEXTS[::-1])[:, None], tf.ones((6, 1))]
    assert not np.allclose(model(x, training=True), model(x))  # its own dropout still runs

    model.save(tmp_path / "model.keras")
    assert_close(kc.load_model(tmp_path / "model.keras")(x), model(x))
    model.export(tmp_path / "model.onnx")
    ids = {
        f"{name}_{key}": values
        for name, texts in zip("qt", x, strict=False)
        for key, values in kc.pretrained.tokenize(embedder, texts).items()
    }
    assert_close(served(tmp_path / "model.onnx", price=x[2].numpy(), **ids)[0], model(x))


@pytest.mark.slow
def test_a_text_that_is_changed_before_its_tokenizer_cannot_be_exported(embedder, tmp_path):
    text = kc.Input((1,), dtype="string")
    model = kc.Model(text, embedder(kc.ops.flip(text, axis=1)))
    with pytest.raises(ValueError, match="must reach tokenizer unchanged"):
        model.export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert-entities", "bert-reranker", "xlm-roberta-embedder"])
def test_tokens_pairs_and_prompts_are_answered_as_published_and_exported(name, tmp_path):
    model, answers = tiny(name), stored(f"tiny/{name}")
    texts, expected = PAIRS if name == "bert-reranker" else TEXTS, answers["outputs"]
    if expected.ndim == 3:
        expected = expected * answers["attention_mask"][..., None]
    assert_close(model.predict(texts, batch_size=4, verbose=0), expected)
    model.export(tmp_path / "model.onnx")
    ids = kc.pretrained.tokenize(model, texts)
    assert_close(served(tmp_path / "model.onnx", **ids)[0], expected)
