"""The cases in tests/dotnet/api, which use the binding as a C# program does."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.bridge_tests import dotnet


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    shared = dotnet.SharedProcess(
        "api", folder, KERAS_HOME=folder / "keras", FIXTURES=dotnet.ROOT / "tests/fixtures"
    )
    yield shared
    shared.close()


@pytest.mark.parametrize("case", dotnet.cases("api", "Case"))
def test_case(process, case):
    process.check(case)


def augmenter():
    boxes = {"bounding_box_format": "xyxy"}
    steps = [
        keras.layers.RandomFlip("horizontal", seed=1, **boxes),
        keras.layers.RandomRotation(0.05, seed=2, **boxes),
        keras.layers.RandomBrightness(0.2, seed=3, **boxes),
        keras.layers.Resizing(8, 12, **boxes),
        keras.layers.MaxNumBoundingBoxes(3, **boxes),
    ]
    return keras.layers.Pipeline(steps)


def test_an_augmentation_pipeline_with_boxes_agrees_with_stock_keras(process):
    random, folder = np.random.default_rng(0), process.options["cwd"]
    given = {
        "images": random.uniform(0, 255, (12, 16, 16, 3)),
        "boxes": np.sort(random.uniform(0, 16, (12, 2, 4))),
        "classes": random.integers(0, 5, (12, 2)),
        "masks": random.integers(0, 3, (12, 16, 16, 1)),
    }
    given = {name: array.astype("float32") for name, array in given.items()}
    np.savez(folder / "boxes.npz", **given)
    process.check("BoxCases.Augment")

    def sample(images, boxes, classes):
        return {"images": images, "bounding_boxes": {"boxes": boxes, "labels": classes}}

    def example(images, boxes):
        changed = augment(sample(images, boxes, tf.zeros_like(boxes[..., 0])))
        first = changed["bounding_boxes"]["boxes"][:, 0]
        target = keras.utils.bounding_boxes.convert_format(first, "xyxy", "rel_xywh", 8, 12)
        return changed["images"] / 255, target

    images, boxes, classes, masks = map(tf.constant, given.values())
    once = augmenter()({**sample(images, boxes, classes), "segmentation_masks": masks})
    augment, head = augmenter(), keras.layers.Dense(4, kernel_initializer="zeros")
    finder = keras.Sequential([keras.Input((8, 12, 3)), keras.layers.Flatten(), head])
    finder.compile(keras.optimizers.SGD(0.002), "mse")
    batches = tf.data.Dataset.from_tensor_slices((images, boxes)).batch(4).map(example)
    history = finder.fit(batches, verbose=0, shuffle=False)
    expected = {
        "images": once["images"],
        "boxes": once["bounding_boxes"]["boxes"],
        "classes": once["bounding_boxes"]["labels"],
        "masks": once["segmentation_masks"],
        "loss": history.history["loss"],
        "kernel": head.kernel,
    }
    with np.load(folder / "augmented.npz") as actual:
        for name, value in expected.items():
            np.testing.assert_allclose(actual[name], np.asarray(value), 1e-5, 1e-7, err_msg=name)
