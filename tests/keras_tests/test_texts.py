"""Texts go in as lists and arrays, and give what a string tensor gives in stock Keras."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.keras_tests.comparing import assert_same_training, how

TEXTS, LABELS = ["a", "é", "", "b c", "a"], np.array([0, 1, 1, 0, 0])
PAIRS = list(zip(TEXTS, TEXTS[::-1], strict=True))


def over_texts(k, *shapes):
    keras.utils.set_random_seed(0)
    inputs = [k.Input(shape, dtype="string") for shape in shapes]
    vectors = [k.layers.Embedding(7, 2)(k.layers.Hashing(7)(x)) for x in inputs]
    joined = k.layers.Flatten()(k.ops.concatenate(vectors, -1))
    model = k.Model(inputs if len(inputs) > 1 else inputs[0], k.layers.Dense(1)(joined))
    model.compile("sgd", "mse")
    return model


@pytest.mark.parametrize(
    ("shapes", "kinds"),
    [
        ([()], [TEXTS, np.array(TEXTS), np.array(TEXTS, object), pd.Series(TEXTS)]),
        ([(2,)], [PAIRS, np.array(PAIRS), pd.DataFrame(PAIRS)]),
        ([(), ()], [[TEXTS, TEXTS[::-1]]]),
    ],
)
def test_each_kind_of_collection_trains_and_predicts_as_a_tensor_does(shapes, kinds):
    tensors = [*map(tf.constant, kinds[0])] if len(shapes) > 1 else tf.constant(kinds[0])
    stock = over_texts(keras, *shapes)
    stock.fit(tensors, LABELS, validation_data=(tensors, LABELS), verbose=0)
    for x in kinds:
        ours = over_texts(kc, *shapes)
        ours.fit(x, LABELS, validation_data=(x, LABELS), verbose=0)
        assert_same_training(ours, stock)
        expected = stock.predict(tensors, verbose=0)
        np.testing.assert_allclose(ours.predict(x, verbose=0), expected, atol=1e-6)
        assert "our loop" in how(ours)


@pytest.mark.parametrize("x", [["a", None], pd.Series(["a", None]), [("a", "b"), ("c",)]])
def test_a_row_that_is_no_text_is_named(x):
    with pytest.raises(ValueError, match=r"Row [01] holds .* where a text is expected"):
        over_texts(kc, ()).predict(x)
