"""`import keras_compat as keras` passes for Keras."""

import copy
import importlib
import pickle
import subprocess
import sys

import keras
import numpy as np
import pytest

import keras_compat as kc
from keras_compat.layers import Dense, LayerNormalization

X = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")


def is_adopted(model):
    return "train_step" in vars(model) and "call" in vars(model.layers[-1])


def functional():
    inputs = kc.Input((4,))
    return kc.Model(inputs, LayerNormalization()(Dense(3)(inputs)))


def test_what_we_do_not_change_is_keras_own_object():
    assert kc.layers.Dense is keras.layers.Dense
    assert kc.optimizers is keras.optimizers
    assert kc.ops.matmul is keras.ops.matmul
    assert kc.__version__ == keras.__version__
    for name in ["optimizers.schedules", "ops.image", "datasets.mnist", "utils"]:
        assert importlib.import_module(f"keras_compat.{name}") is sys.modules[f"keras.{name}"]
    with pytest.raises(AttributeError, match="nothing"):
        _ = kc.nothing


def test_instances_pass_for_keras_classes_in_both_directions():
    model = functional()
    assert type(model.layers[-1]) is keras.layers.LayerNormalization
    assert isinstance(model, keras.Model)
    assert isinstance(keras.Sequential(), kc.Model)
    assert isinstance(keras.layers.LayerNormalization(), LayerNormalization)
    assert issubclass(kc.Sequential, kc.Model)
    assert not isinstance(model, kc.Sequential)


@pytest.mark.parametrize(
    "duplicate",
    [
        kc.models.clone_model,
        copy.deepcopy,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: kc.Model.from_config(model.get_config()),
        lambda model: kc.models.model_from_json(model.to_json()),
    ],
)
def test_a_duplicate_is_adopted(duplicate):
    assert is_adopted(duplicate(functional()))


def test_stock_models_are_left_alone():
    functional()
    assert not is_adopted(keras.Sequential([keras.layers.LayerNormalization()]))


def test_a_layer_added_later_is_lowered():
    model = kc.Sequential([kc.Input((4,))])
    model.add(keras.layers.LayerNormalization())
    model.predict(X, verbose=0)
    assert is_adopted(model)


def test_a_subclass_with_its_own_call_keeps_it():
    class Doubled(LayerNormalization):
        def call(self, inputs):
            return 2 * super().call(inputs)

    np.testing.assert_allclose(Doubled()(X), 2 * LayerNormalization()(X), atol=1e-5)


def test_a_registered_subclass_trains_saves_and_loads(tmp_path):
    @kc.saving.register_keras_serializable("tests")
    class Net(kc.Model):
        def __init__(self, units, **kwargs):
            super().__init__(**kwargs)
            self.dense, self.norm = Dense(units), keras.layers.LayerNormalization()

        def call(self, x):
            return self.norm(self.dense(x))

        def get_config(self):
            return {"units": self.dense.units}

    model = Net(4)
    model.compile("adam", "mse")
    model.fit(X, X, verbose=0)
    model.save(tmp_path / "net.keras")
    loaded = kc.load_model(tmp_path / "net.keras")
    assert type(loaded) is Net
    assert is_adopted(loaded)
    np.testing.assert_array_equal(loaded(X), model(X))


def test_an_application_is_adopted():
    from keras_compat.applications.vgg16 import VGG16

    assert VGG16 is kc.applications.VGG16
    assert "train_step" in vars(VGG16(weights=None, include_top=False))


def test_adopt_refuses_what_is_not_a_model():
    with pytest.raises(TypeError, match="Received: 'model'"):
        kc.adopt("model")


def test_importing_patches_nothing():
    script = """
import keras, tensorflow as tf
from tensorflow.python.eager import execute
from tensorflow.python.framework import ops

def state():
    owners = [keras.Model, keras.layers.LayerNormalization, tf.GradientTape, execute, keras.layers]
    return [dict(vars(owner)) for owner in owners], dict(ops.gradient_registry._registry)

before = state()
import gradients, keras_compat
model = keras_compat.Sequential([keras_compat.layers.LayerNormalization()])
model.compile("sgd", "mse", run_eagerly=True)
with gradients.override({"Relu": lambda op, grad: [grad]}):
    model.train_on_batch(tf.ones((2, 3)), tf.ones((2, 3)))
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)
