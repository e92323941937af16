"""A new head on a frozen body; unfreezing it; LoRA; and what saving and exporting keep."""

import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.fixtures.pretrained import samples
from tests.fixtures.pretrained.samples import TEXTS
from tests.pretrained_tests.test_text_models import assert_close, served, tiny

NAMES, LABELS = ["card", "voyage à Zürich", 'say "no"'], np.array([0, 2, 1, 1, 2, 0])
IN_STOCK_KERAS = """
import sys, keras, numpy as np
np.save("logits.npy", keras.saving.load_model("ids.keras")(dict(np.load("ids.npz"))))
assert "keras_compat" not in sys.modules
"""


def changed_by_fitting(model, x=TEXTS):
    """The path of each weight that two epochs change."""
    before = model.get_weights()
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(x, LABELS, epochs=2, verbose=0)
    pairs = zip(model.weights, before, strict=True)
    return {weight.path for weight, old in pairs if not np.array_equal(weight.numpy(), old)}


def test_only_the_head_learns_and_a_saved_model_goes_on_from_there(tmp_path):
    model = tiny("distilbert-classifier", class_names=iter(NAMES))
    assert changed_by_fitting(model) == {"logits/kernel", "logits/bias"}
    np.testing.assert_array_equal(model(TEXTS, training=True), model(TEXTS))

    model.save(tmp_path / "model.keras")
    loaded = kc.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(TEXTS), model(TEXTS))
    assert (loaded.class_names, int(loaded.optimizer.iterations)) == (NAMES, 2)
    assert len(loaded.trainable_weights) == 2
    loaded.trainable = True
    assert loaded.non_trainable_weights == []


@pytest.mark.parametrize("name", ["mpnet-embedder", "bert-entities"])
def test_skipping_the_padding_changes_no_result_or_gradient(name):
    model = tiny(name)

    def results():
        with tf.GradientTape() as tape:
            y = model(TEXTS, training=True)
            loss = tf.reduce_sum(tf.sin(y))
        return [y, *map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))]

    traced = tf.function(results, autograph=False).get_concrete_function()
    assert "GatherNd" in {op.type for op in traced.graph.get_operations()}
    expected = results()  # eager calls keep Keras's form
    largest = max(np.abs(e).max() for e in expected)
    for a, e in zip(traced(), expected, strict=True):
        np.testing.assert_allclose(a, e, 0, 1e-5 * largest)


@pytest.mark.parametrize(
    ("names", "words"), [(["one"], "two class names"), ("ab", "each class"), ([1, 2, 1], "2 times")]
)
def test_class_names_that_make_no_head_are_refused(names, words):
    with pytest.raises((ValueError, TypeError), match=words):
        tiny("bert-embedder", class_names=names)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert-embedder", "timm-resnet"])
def test_unfreezing_trains_all_but_batch_normalization_once_compiled_again(name, tmp_path):
    model = tiny(name, class_names=NAMES)
    is_text = name.startswith("bert")
    x = TEXTS if is_text else np.stack([samples.image(50, 44) // n for n in range(1, 7)])
    assert len(changed_by_fitting(model, x)) == 2
    kc.pretrained.unfreeze(model)
    with pytest.raises(ValueError, match="compile"):
        model.fit(x, LABELS)
    changed = changed_by_fitting(model, x)
    assert {w.path for w in model.weights if w.name in ("kernel", "embeddings")} <= changed
    assert not [path for path in changed if "moving" in path]

    model.export(tmp_path / "model.onnx")
    inputs = kc.pretrained.tokenize(model, x) if is_text else {"images": x.astype("float32")}
    logits, metadata = served(tmp_path / "model.onnx", **inputs)
    assert_close(logits, model(x))
    assert (json.loads(metadata["class_names"]), metadata["class_activation"]) == (NAMES, "softmax")


@pytest.mark.slow
def test_lora_trains_its_own_weights_resumes_and_opens_merged_in_stock_keras(tmp_path):
    model = tiny("bert-embedder", class_names=NAMES)
    with pytest.raises(ValueError, match="1 or more"):
        kc.pretrained.unfreeze(model, lora_rank=0)
    kc.pretrained.unfreeze(model, lora_rank=2)
    for rank in (2, None):
        with pytest.raises(ValueError, match="already"):
            kc.pretrained.unfreeze(model, lora_rank=rank)
    changed = changed_by_fitting(model)
    factors = {weight.path for weight in model.weights if weight.name == "lora_kernel_b"}
    assert len(factors) == 12
    assert factors <= changed
    assert all("lora" in path or path.startswith("logits/") for path in changed)

    model.save(tmp_path / "model.keras")
    loaded = kc.load_model(tmp_path / "model.keras")
    for each in (model, loaded):
        each.fit(TEXTS, LABELS, epochs=3, shuffle=False, verbose=0)
    assert_close(loaded(TEXTS), model(TEXTS))

    ids = kc.pretrained.tokenize(model, TEXTS)
    model.export(tmp_path / "model.onnx")
    assert_close(served(tmp_path / "model.onnx", **ids)[0], model(TEXTS))
    kc.pretrained.id_model(model).save(tmp_path / "ids.keras")
    np.savez(tmp_path / "ids.npz", **ids)
    subprocess.run([sys.executable, "-c", IN_STOCK_KERAS], cwd=tmp_path, check=True, timeout=200)
    assert_close(np.load(tmp_path / "logits.npy"), model(TEXTS))
