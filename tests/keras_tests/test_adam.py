"""The fused update gives Keras's weights and state, in a graph and under XLA."""

import keras
import pytest

import keras_compat as kc
from tests.keras_tests.comparing import TOKENS, assert_same_training, classifier, fit, used_xla

Adam, AdamW = keras.optimizers.Adam, keras.optimizers.AdamW
DECAY = keras.optimizers.schedules.ExponentialDecay(1e-4, 2, 0.5)
# An epsilon this large keeps a gradient of rounding size from making a whole step.
OPTIMIZERS = {
    "Adam under XLA": (lambda: Adam(1e-4, epsilon=1e-4), True, True),
    "AdamW on a schedule": (lambda: AdamW(DECAY, epsilon=1e-4, beta_1=0.8), False, True),
    "amsgrad": (lambda: Adam(1e-4, epsilon=1e-4, amsgrad=True), False, False),
    "a beta too near to 1": (lambda: Adam(1e-4, epsilon=1e-4, beta_2=0.99999), False, False),
}


def large(layers):
    """Rows of the table repeat within a batch."""
    words = [keras.Input((5,), dtype="int32"), layers.Embedding(1024, 64)]
    return [*words, layers.Flatten(), layers.Dense(256, "tanh")]


@pytest.mark.parametrize(("optimizer", "long", "is_fused"), OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_large_weights_train_as_in_keras(optimizer, long, is_fused):
    ours, stock = (classifier(k, large, optimizer) for k in (kc, keras))
    for model in (ours, stock):
        fit(model, TOKENS, long=long)
    assert_same_training(ours, stock)
    assert used_xla(ours) == long and "update_step" not in vars(ours.optimizer)
    batch = (TOKENS[:8].astype("int32"), TOKENS[:8, 0] % 3)
    ops = ours.train_function.function.get_concrete_function(batch).graph.get_operations()
    assert sum(op.type == "ResourceApplyAdam" for op in ops) == len(ours.weights) * is_fused
