"""Exporting a SavedModel, and loading one for inference."""

import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.file_tests.keras2_files import recorded
from tests.file_tests.support import X, assert_close, assert_refused, is_adopted, small_model


@pytest.fixture(scope="module")
def two_heads(tmp_path_factory):
    """Its inputs are not in alphabetical order, and swapping them changes the result."""
    right, left = kc.Input((4,), name="Right"), kc.Input((4,), batch_size=2, name="Left-1")
    x = kc.layers.Dropout(0.5)(right - 2 * left)
    heads = [kc.layers.Dense(1, name="price")(x), kc.layers.Dense(3, name="kind")(x)]
    model, folder = kc.Model([right, left], heads), tmp_path_factory.mktemp("export") / "a" / "b"
    model.export(folder)
    return model, kc.load_model(folder)


def test_the_signature_has_the_models_names_and_any_batch_size(two_heads):
    signature = two_heads[1].signatures["serving_default"]
    assert list(signature.inputs) == ["Right", "Left_1"]
    assert signature.inputs["Left_1"].shape == [None, 4]
    assert signature.outputs == {
        "price": tf.TensorSpec([None, 1], name="price"),
        "kind": tf.TensorSpec([None, 3], name="kind"),
    }


def test_inputs_go_by_name_or_in_the_models_order(two_heads):
    model, served = two_heads
    right, left = X[:2], X[2:4]
    expected = dict(zip(["price", "kind"], model([right, left]), strict=True))
    by_name = {"Right": right.astype("float64"), "Left_1": left}
    assert_close(served.call_signature("serving_default", by_name), expected)
    assert_close(served([right, left]), expected)
    assert_close(served.predict_on_batch(by_name), expected)
    assert_close(served.predict([right, left], verbose=0), expected)


def test_a_wrong_call_says_what_is_expected(two_heads):
    served = two_heads[1]
    with pytest.raises(ValueError, match=r"no signature 'score'.*serving_default"):
        served.call_signature("score", {})
    with pytest.raises(ValueError, match="'Left_1' is missing"):
        served({"Right": X})
    with pytest.raises(ValueError, match=r"'Right' must be float32 of shape \(None, 4\)"):
        served([X[:, :3], X])
    with pytest.raises(ValueError, match="received 1"):
        served(X)
    for refused in [served.fit, served.save, served.save_weights]:
        with pytest.raises(ValueError, match="can only predict"):
            refused("model.keras")


def test_text_and_lookup_tables_survive_two_exports(tmp_path, capsys):
    vectorize = kc.layers.TextVectorization(vocabulary=["red", "fish"], output_sequence_length=4)
    kc.Sequential([kc.Input((1,), dtype="string"), vectorize]).export(tmp_path / "first")
    assert capsys.readouterr().out == ""
    kc.load_model(tmp_path / "first").export(tmp_path / "second")
    served, words = kc.load_model(tmp_path / "second"), np.array([["Red cat fish"]])
    for result in [served(words), served.predict(words, verbose=0), served.predict_on_batch(words)]:
        np.testing.assert_array_equal(result, [[2, 1, 3, 0]])


def test_stock_keras_reads_an_export(tmp_path):
    model = small_model()
    model.export(tmp_path)
    assert_close(keras.layers.TFSMLayer(str(tmp_path))(X), model(X))


def test_augmentation_is_off_in_an_export(tmp_path):
    kc.Sequential([kc.Input((2, 2, 1)), kc.layers.RandomFlip()]).export(tmp_path)
    images = X.reshape(-1, 2, 2, 1)
    assert_close(kc.load_model(tmp_path)(images), images)


def test_a_subclass_with_dicts(tmp_path):
    class Gap(kc.Model):
        def call(self, pair):
            return {"gap": pair["high"] - pair["low"]}

    model, pair = Gap(), {"low": X, "high": 3 * X}
    with pytest.raises(ValueError, match="not built"):
        model.export(tmp_path)
    model(pair)
    model.export(tmp_path)
    assert_close(kc.load_model(tmp_path).call_signature("serving_default", pair)["gap"], 2 * X)


def test_a_signature_of_any_name_and_unordered_inputs(tmp_path):
    module = tf.Module()
    specs = [tf.TensorSpec([None, 4], name=name) for name in "ba"]
    module.gap = tf.function(lambda b, a: {"gap": b - a}, input_signature=specs)
    tf.saved_model.save(module, str(tmp_path), signatures={"gap": module.gap})
    served = kc.load_model(tmp_path)
    assert_close(served({"a": X, "b": 3 * X}), 2 * X)
    with pytest.raises(ValueError, match="by name"):
        served([X, X])


def test_keras2_folders(keras2_files):
    dense = kc.load_model(keras2_files / "dense_savedmodel")
    assert is_adopted(dense)
    (x,) = recorded(keras2_files, "dense", "x")
    assert_close(dense.predict(x, verbose=0), recorded(keras2_files, "dense", "y"))
    outputs = kc.load_model(keras2_files / "multi_output_savedmodel")(
        recorded(keras2_files, "multi_output", "x")
    )
    assert_close([outputs["price"], outputs["kind"]], recorded(keras2_files, "multi_output", "y"))


def test_a_stateful_model_is_exported_with_its_batch_size_and_carries_its_state(tmp_path):
    model = kc.Sequential(
        [kc.Input(batch_shape=(1, None, 2)), kc.layers.SimpleRNN(3, stateful=True)]
    )
    model.export(tmp_path / "served")
    served = kc.load_model(tmp_path / "served")
    x = np.ones((1, 2, 2), "float32")
    answers = [served.predict_on_batch(x) for _ in range(2)]
    assert not np.allclose(*answers)
    np.testing.assert_allclose(answers, [model.predict_on_batch(x) for _ in range(2)], atol=1e-6)


def test_the_recorded_order_comes_before_any_guess(tmp_path):
    module, specs = tf.Module(), [tf.TensorSpec([None, 4], name=name) for name in "ba"]
    module.gap = tf.function(lambda b, a: {"gap": b - a, "sum": b + a}, input_signature=specs)
    tf.saved_model.save(module, str(tmp_path), signatures=module.gap)
    record = tmp_path / "assets.extra" / "keras_compat.json"
    record.parent.mkdir()
    order = {"inputs": ["b", "a"], "outputs": ["sum", "gap"], "class_names": ["no", "yes"]}
    record.write_text(json.dumps({**order, "class_activation": "sigmoid"}))
    served = kc.load_model(tmp_path)
    assert list(served([3 * X, X])) == ["sum", "gap"]
    assert_close(served([3 * X, X])["gap"], 2 * X)
    assert (served.class_names, served.class_activation) == (["no", "yes"], "sigmoid")
    with pytest.raises(ValueError, match="holds an export"):
        small_model().save(tmp_path, zipped=False)

    record.write_text(json.dumps({**order, "inputs": ["b", "c"]}))
    assert_refused(tmp_path, "names other inputs or outputs")
    record.write_text("{")
    assert_refused(tmp_path, "keras_compat.json is truncated")


def test_a_path_that_looks_like_a_pattern(tmp_path):
    (tmp_path / "words").write_text("red\nfish")
    lookup = kc.layers.StringLookup(vocabulary=str(tmp_path / "words"))
    model = kc.Sequential([kc.Input((1,), dtype="string"), lookup, kc.layers.Embedding(3, 2)])
    model.export(tmp_path / "first")
    moved = shutil.move(tmp_path / "first", tmp_path / "run [1]")
    kc.load_model(moved).export(tmp_path / "second")
    words = tf.constant([["fish"], ["cat"]])
    for path in (moved, tmp_path / "second"):
        assert_close(kc.load_model(path)(words), model(words))


def saved_function(folder, function, *specs):
    module = tf.Module()
    module.function = tf.function(function, input_signature=specs)
    tf.saved_model.save(module, str(folder), signatures=module.function)
    return kc.load_model(folder)


def test_strings_and_bytes_in_any_container(tmp_path):
    served = saved_function(tmp_path, lambda text: text + b"!", tf.TensorSpec([None], tf.string))
    given, expected = [b"\x89P\0", "é", b""], [b"\x89P\0!", "é!".encode(), b"!"]
    for x in (given, np.array(given, object), {"text": given}):
        assert list(served.predict(x, batch_size=2, verbose=0)) == expected
        assert list(served.predict_on_batch(x)) == expected
    with pytest.raises(ValueError, match="'text' must hold numbers or strings"):
        served.predict(np.array(["text", None]))


def test_inputs_of_uneven_length(two_heads):
    with pytest.raises(ValueError, match=r"as many rows.*'Right': 12, 'Left_1': 5"):
        two_heads[1].predict([X, X[:5]])
    with pytest.raises(ValueError, match=r"'Right' must hold.*rows of one length"):
        two_heads[1].predict({"Right": [[1.0], [1.0, 2.0]], "Left_1": X[:2]})


def test_predict_with_a_scalar_input_or_a_fixed_batch_size(tmp_path):
    specs = tf.TensorSpec([None, 4]), tf.TensorSpec([])
    scaled = saved_function(tmp_path / "scalar", lambda x, factor: x * factor, *specs)
    assert_close(scaled.predict({"x": X, "factor": 2}), 2 * X)
    single = saved_function(tmp_path / "single", lambda x: -x, tf.TensorSpec([1, 4]))
    assert_close(single.predict(X, verbose=0), -X)
