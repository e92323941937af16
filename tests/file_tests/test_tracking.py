"""A layer that a model calls but does not hold is an error that names it."""

import types

import pytest

import keras_compat as kc
from tests.file_tests.support import X


class Hiding(kc.Model):
    def __init__(self, layer):
        super().__init__()
        self.helper = types.SimpleNamespace(layer=layer)

    def call(self, x):
        return self.helper.layer(x)


def in_a_helper(layer):
    (model := Hiding(layer))(X)
    return model


def in_a_closure(layer):
    hiding = kc.layers.Lambda(lambda x: layer(x), output_shape=(4,))
    return kc.Sequential([kc.Input((4,)), kc.layers.Dense(4), hiding])


@pytest.mark.parametrize("hide", [in_a_helper, in_a_closure])
def test_it_is_refused_unless_it_is_frozen(tmp_path, hide):
    layer = kc.layers.Dense(4, name="stray")
    layer.build((None, 4))
    model = hide(layer)
    model.compile("sgd", "mse")
    for action in [
        lambda: model.save(tmp_path / "model.keras"),
        lambda: model.save_weights(tmp_path / "model.weights.h5"),
        lambda: model.fit(X, X, verbose=0),
    ]:
        with pytest.raises(ValueError, match="calls stray, which none of its layers holds"):
            action()
    assert not list(tmp_path.iterdir())
    layer.trainable = False
    model.save_weights(tmp_path / "model.weights.h5")
    assert (tmp_path / "model.weights.h5").exists()
