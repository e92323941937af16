"""Each family answers as its publisher's library does. See tests/fixtures/pretrained/write.py."""

import collections
import re
import sys
from pathlib import Path

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import keras_compat as kc
from keras_compat._pretrained import processors
from keras_compat._pretrained.opening import open_pretrained
from keras_compat._pretrained.settings import Settings
from tests.bridge_tests import dotnet
from tests.fixtures.pretrained import samples

FIXTURES = Path(__file__).parents[1] / "fixtures" / "pretrained"
MOODS = ("sad", "calm", "glad")
TINY = {
    "bert-embedder": ("embedding", None),
    "bert-entities": ("token classification", ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")),
    "bert-masked": ("embedding", None),
    "bert-reranker": ("reranking", None),
    "dinov2-classifier": ("classification", MOODS),
    "dinov2-features": ("embedding", None),
    "distilbert-classifier": ("classification", MOODS),
    "mpnet-embedder": ("embedding", None),
    "resnet-classifier": ("classification", MOODS),
    "roberta-classifier": ("classification", MOODS),
    "timm-resnet": ("classification", MOODS),
    "timm-resnext": ("classification", MOODS),
    "vit-classifier": ("classification", MOODS),
    "xlm-roberta-embedder": ("embedding", None),
}
REAL = {
    "sentence-transformers/all-MiniLM-L6-v2": None,
    "sentence-transformers/all-mpnet-base-v2": None,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": None,
    "cross-encoder/ms-marco-MiniLM-L6-v2": None,
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": "POSITIVE",
    "dslim/bert-base-NER": "B-MISC",
    "FacebookAI/xlm-roberta-base": None,
    "timm/resnet18.a1_in1k": "goldfish, Carassius auratus",
    "microsoft/resnet-50": "goldfish, Carassius auratus",
    "google/vit-base-patch16-224": "goldfish, Carassius auratus",
    "facebook/dinov2-small": None,
}


def cases(model, name):
    """Each input of `model`, and the stored answer to it."""
    with np.load(FIXTURES / "answers" / f"{name}.npz") as stored:
        if isinstance(model.input, dict):
            zeros = np.zeros_like(stored["input_ids"])  # for a tokenizer that gives no types
            return [({key: stored.get(key, zeros) for key in model.input}, stored["outputs"])]
        images = [samples.image(*size)[None].astype("float32") for size in samples.IMAGE_SIZES]
        return list(zip(images, stored["outputs"][:, None], strict=True))


def assert_agrees(answer, its_cases, tolerance=1e-4):
    for inputs, expected in its_cases:
        np.testing.assert_allclose(answer(inputs), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", TINY)
def test_a_tiny_model_agrees(name):
    published = open_pretrained(FIXTURES / "tiny" / name)
    assert (published.task, published.class_names) == TINY[name]
    assert_agrees(published.model, cases(published.model, f"tiny/{name}"))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "second_class"), REAL.items())
def test_a_real_model_agrees(name, second_class):
    published = open_pretrained(name)
    assert (published.class_names and published.class_names[1]) == second_class
    tolerance = 1e-4 if published.task == "embedding" else 1e-3
    assert_agrees(published.model, cases(published.model, name), tolerance)


@pytest.mark.parametrize(
    "name", ["mpnet-embedder", pytest.param("dinov2-features", marks=pytest.mark.slow)]
)
def test_a_model_opens_in_stock_keras_and_exports_with_fused_nodes(name, tmp_path):
    model = kc.adopt(open_pretrained(FIXTURES / "tiny" / name).model)
    its_cases = cases(model, f"tiny/{name}")
    model.save(tmp_path / "m.keras")
    assert "keras_compat" not in model.to_json()
    assert_agrees(keras.saving.load_model(tmp_path / "m.keras"), its_cases)

    model.export(tmp_path / "m.onnx")
    nodes = collections.Counter(node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node)
    assert (nodes["Attention"], nodes["LayerNormalization"], nodes["Gelu"]) == (2, 5, 2)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert_agrees(
        lambda x: session.run(None, x if isinstance(x, dict) else {"images": x})[0], its_cases
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mpnet-embedder", "dinov2-classifier"])
def test_every_weight_of_a_body_learns(name):
    body = kc.adopt(open_pretrained(FIXTURES / "tiny" / name, as_features=True).model)
    inputs, _ = cases(body, f"tiny/{name}")[0]
    targets = np.ones(body(inputs).shape)
    # Softmax ignores what is added to every key.
    weights = [w for w in body.trainable_weights if not w.path.endswith(("key/bias", "_k/bias"))]
    before = [weight.numpy() for weight in weights]
    body.compile(keras.optimizers.Adam(1e-3), "mse")
    losses = body.fit(inputs, targets, epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert [w.path for w, old in zip(weights, before, strict=True) if np.all(w == old)] == []


@pytest.mark.slow
def test_the_example_tunes_a_resnet_on_a_folder_and_serves_it(tmp_path):
    """This one is narrow enough to meet oneDNN's fault in a strided kernel's gradient."""
    for index in range(60):
        name, keeps = [("red", [1, 0, 0]), ("cyan", [0, 1, 1])][index % 2]
        (tmp_path / "pictures" / name).mkdir(parents=True, exist_ok=True)
        pixels = samples.image(20 + index, 50) * np.uint8(keeps)
        Image.fromarray(pixels).save(tmp_path / "pictures" / name / f"{index}.png")
    example, model = dotnet.ROOT / "examples/fine_tune_images.cs", FIXTURES / "tiny/timm-resnet"
    result = dotnet.run(
        [sys.executable, "-m", "bridge", "run", example, "pictures", model], tmp_path
    )
    assert result.returncode == 0, result.stderr
    losses = [float(loss) for loss in re.findall(r"loss: (\S+)", result.stdout)]
    assert losses[6] < losses[4] < losses[0]
    assert re.search(r"the export says (red|cyan)$", result.stdout, re.M)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_timm_resizes_to_the_byte_as_pillow_does(interpolation):
    settings = {"input_size": [3, 21, 21], "crop_pct": 0.875, "interpolation": interpolation}
    prepare = processors.of_timm(Settings(settings | {"mean": 0, "std": 1 / 255}, "a test"))
    resample = Image.Resampling[interpolation.upper()]
    for height, width in [(1, 1), (24, 24), *np.random.default_rng(0).integers(2, 90, (6, 2))]:
        pixels = samples.image(height, width)
        size = [24 * side // min(height, width) for side in (width, height)]
        left, top = (round((side - 21) / 2) for side in size)
        resized = np.asarray(Image.fromarray(pixels).resize(size, resample))
        expected = resized[top : top + 21, left : left + 21]
        np.testing.assert_array_equal(prepare(pixels[None])[0], expected)
