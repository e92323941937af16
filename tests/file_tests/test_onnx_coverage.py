"""Every layer class converts or is in the docs' list, and every family of Applications converts."""

import numpy as np
import pytest

import keras_compat as kc
from keras_compat._files.export.errors import NotConvertibleError
from tests.file_tests import onnx_layers
from tests.file_tests.onnx_support import Exported, floats, stirred

# The smallest of each family, and the side of the smallest picture that it takes.
APPLICATIONS = {
    "ConvNeXtTiny": 32,
    "DenseNet121": 32,
    "EfficientNetB0": 32,
    "EfficientNetV2B0": 32,
    "InceptionResNetV2": 75,
    "InceptionV3": 75,
    "MobileNet": 32,
    "MobileNetV2": 32,
    "MobileNetV3Small": 32,
    "NASNetMobile": 32,
    "ResNet50": 32,
    "ResNet50V2": 32,
    "VGG16": 32,
    "Xception": 71,
}


@pytest.mark.slow
def test_every_layer_that_the_docs_do_not_list_converts(tmp_path):
    names = [name for name in onnx_layers.CLASSES if name not in onnx_layers.listed()]
    model = stirred(onnx_layers.model_of(names))
    inputs = []
    for entry in model.inputs:
        x = floats(5, *entry.shape[1:])
        by_dtype = {
            "int32": (x > 0).astype("int32"),
            "string": np.where(x > 0, "red", "cat").astype(object),
        }
        inputs.append(by_dtype.get(entry.dtype, x[::-1] if entry.name == "other" else x))
    Exported(model, tmp_path).assert_agrees(*inputs)


@pytest.mark.parametrize("name", onnx_layers.listed())
def test_a_layer_that_the_docs_list_is_refused_by_name(tmp_path, name):
    with pytest.raises(NotConvertibleError, match=rf"\({name}\) does not convert"):
        onnx_layers.model_of([name]).export(tmp_path / "model.onnx")


def test_no_family_of_applications_is_left_out():
    names = [name for name in dir(kc.applications) if name[0].isupper()]
    families = {getattr(kc.applications, name).__module__ for name in names}
    covered = {getattr(kc.applications, name).__module__ for name in APPLICATIONS}
    assert families - covered == {kc.applications.VGG19.__module__}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "side"), APPLICATIONS.items())
def test_an_application_converts(tmp_path, name, side):
    kc.utils.set_random_seed(0)
    make = getattr(kc.applications, name)
    model = make(include_top=False, weights=None, input_shape=(side, side, 3), pooling="avg")
    x = 255 * np.random.default_rng(0).random((4, side, side, 3), "float32")
    # With their first statistics, most of these shrink every picture to nothing.
    for layer in model.layers:
        if isinstance(layer, kc.layers.BatchNormalization):
            layer.momentum, layer.epsilon = 0.0, 0.1
    model(x, training=True)
    exported = Exported(model, tmp_path, sample=x)
    expected = model(x).numpy()
    assert np.abs(exported.run(x)[0] - expected).max() < 0.01 * expected.std(0).max()
    assert name == "ConvNeXtTiny" or exported.nodes["Transpose"] == 1
