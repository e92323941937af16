"""A frozen start is computed once for each row, and no number changes."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from keras_compat._training import frozen_prefix
from keras_compat._training.compiling import splitting
from tests.keras_tests.comparing import ROWS, X, Y, assert_same_training, classifier

ONCE = "The frozen layers: computed once for each row"


@pytest.fixture(autouse=True)
def any_prefix_pays(monkeypatch):
    monkeypatch.setattr(splitting, "_LEAST_SECONDS", 1e-9)
    monkeypatch.setattr(splitting, "_LEAST_SHARE", 0)


def model_of(k, before=lambda layers: []):
    def layers(made):
        body = [made.Conv1D(6, 2), made.BatchNormalization(), made.LayerNormalization()]
        for layer in body:
            layer.trainable = False
        head = [made.Flatten(), made.Dropout(0.2), made.Dense(4), made.BatchNormalization()]
        return [keras.Input((5, 4)), *before(made), *body, *head]

    return classifier(k, layers)


def shuffled():
    return tf.data.Dataset.from_tensor_slices((X, Y)).shuffle(ROWS, 1).batch(8)


def fitted(k, data=shuffled, before=lambda layers: [], callbacks=()):
    model = model_of(k, before)
    model.fit(data(), epochs=3, validation_data=(X[:9], Y[:9]), callbacks=callbacks, verbose=0)
    return model


def test_each_row_goes_through_the_frozen_layers_once():
    calls = []

    def noted(x):
        calls.append(len(x))
        return x

    def before(layers):
        def call(x):
            return tf.ensure_shape(tf.numpy_function(noted, [x], x.dtype, stateful=False), x.shape)

        return [layers.Lambda(call, lambda shape: shape)]

    stock = fitted(keras, before=before)
    calls.clear()
    each_epoch = keras.callbacks.LambdaCallback(on_epoch_begin=lambda *_: calls.append("epoch"))
    ours = fitted(kc, before=before, callbacks=[each_epoch])
    assert_same_training(ours, stock)
    assert kc.explain(ours).count(ONCE) == 2
    assert calls[-4:] == ["epoch", 2, "epoch", 2]  # the short last batch has another trace


def noisy():
    return shuffled().map(lambda x, y: (x + tf.random.normal(tf.shape(x), seed=1), y))


def growing(hook):
    class Growing(keras.callbacks.Callback):
        pass

    def grow(self, count, logs=None):
        if count == 1:
            self.model.layers[0].bias.assign_add(np.arange(6.0))

    setattr(Growing, hook, grow)
    return [Growing()]


def computing(function):
    return lambda layers: [layers.Lambda(function, lambda shape: shape)]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"data": noisy}, "the data changes between epochs"),
        ({"callbacks": growing("on_epoch_begin")}, "its weights changed"),
        ({"callbacks": growing("on_train_batch_end")}, "its weights changed"),
        ({"before": computing(lambda x: x + x[::-1])}, "a row's result depends on its batch"),
        ({"before": computing(lambda x: x / tf.maximum(tf.reduce_max(x), 2.3))}, None),
        ({"before": lambda layers: [layers.GaussianNoise(1.0)]}, None),
    ],
)
def test_it_steps_aside(options, reason):
    ours = fitted(kc, **options)
    assert_same_training(ours, fitted(keras, **options))
    of_fit = kc.explain(ours).partition("evaluate:")[0]
    assert f"at each step, since {reason}" in of_fit if reason else "frozen" not in of_fit


def test_results_past_the_limit_are_not_kept(monkeypatch):
    monkeypatch.setattr(frozen_prefix, "MOST_BYTES", 10_000)
    ours, stock = (model_of(k) for k in (kc, keras))
    for model in (ours, stock):
        model.fit(X, Y, 8, epochs=2, shuffle=False, verbose=0)
    assert_same_training(ours, stock)
    assert "since its results would take over" in kc.explain(ours)
