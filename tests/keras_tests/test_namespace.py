"""`import keras_compat as keras` passes for Keras."""

import abc
import copy
import importlib
import inspect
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
    for name in ["optimizers.schedules", "ops.image", "datasets.mnist", "src.layers.core.dense"]:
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


@pytest.mark.filterwarnings("error:.*mask")
def test_recurrent_layers_pass_masks_on_unless_told_not_to():
    stack = [kc.layers.Embedding(5, 2, mask_zero=True), kc.layers.GRU(2, return_sequences=True)]
    model = kc.Sequential([*stack, kc.layers.GlobalAveragePooling1D()])
    np.testing.assert_allclose(model(np.array([[3, 4, 0, 0]])), model(np.array([[3, 4]])), 1e-6)
    stack[1].supports_masking = False
    assert not kc.adopt(model).layers[1].supports_masking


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


def test_a_subclass_can_be_abstract_and_name_our_class_in_super():
    class Base(kc.Model, abc.ABC):
        def predict_step(self, data):
            return super(kc.Model, self).predict_step(data)

        @abc.abstractmethod
        def call(self, x): ...

    class Skipping(kc.layers.BatchNormalization):
        def get_config(self):
            return super(kc.layers.BatchNormalization, self).get_config()

    with pytest.raises(TypeError, match="abstract"):
        Base()
    concrete = type("Concrete", (Base,), {"call": lambda self, x: 2 * x})()
    np.testing.assert_array_equal(concrete.predict(X, verbose=0), 2 * X)
    assert "momentum" not in Skipping().get_config()
    assert type(Skipping.from_config({})) is Skipping


def test_signatures_are_keras_own():
    class Net(kc.Model):
        def __init__(self, units, depth=2):
            super().__init__()

    assert inspect.signature(kc.layers.LSTM) == inspect.signature(keras.layers.LSTM)
    assert str(inspect.signature(Net)) == "(units, depth=2)"
    assert inspect.signature(Net(1).fit) == inspect.signature(keras.Model().fit)
    assert inspect.signature(functional().fit) == inspect.signature(keras.Model().fit)


def test_internal_modules_do_not_show():
    assert {name for name in vars(kc) if not name.startswith("_")} == set(kc.__all__)
    for module in (kc.data, kc.layers, kc.models, kc.saving, kc.utils):
        assert dir(module) == sorted(module.__all__)


@pytest.mark.parametrize("module", [kc.saving, kc.utils])
def test_a_deserialized_model_is_adopted(module):
    assert is_adopted(module.deserialize_keras_object(module.serialize_keras_object(functional())))


def test_a_wrapper_for_scikit_learn_fits_an_adopted_model():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    wrapper = kc.wrappers.SKLearnRegressor(lambda X, y: model).fit(X, X[:, 0], verbose=0)
    assert "fit: our loop" in kc.explain(wrapper.model_)


def test_a_method_that_the_user_set_stays_and_the_model_is_adopted():
    model, made = keras.Sequential([keras.layers.LayerNormalization()]), []
    model.compile("sgd", "mse")
    model.make_train_function = lambda: made.append(keras.Model.make_train_function(model))
    kc.adopt(model).fit(X, X, verbose=0)
    assert made and is_adopted(model)
    assert "the model has its own train_function" in kc.explain(model)
