from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import (
    ints,
    normal,
    sample,
    sized,
)


def cross_entropy(logits, scores):
    """The op requires labels that sum to 1, also after a finite step."""
    return raw.SoftmaxCrossEntropyWithLogits(features=logits, labels=tf.nn.softmax(scores))


def sparse_cross_entropy(logits, labels):
    return raw.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels)


def slope_of(op, **settings):
    return lambda dy, x: getattr(raw, op)(gradients=dy, features=x, **settings)


X = [[-2.0, -0.3, 0.4], [1.5, 5.0, 7.0]]
RESIDUAL = "TensorFlow forgets that the op's second output depends on the labels."

SAMPLES = [
    sample("Relu", tf.nn.relu, X),
    sample("Relu", tf.nn.relu, [0.0, 1.0], case="at zero", kink="The slope jumps at zero."),
    sample("Relu6", tf.nn.relu6, X),
    sample("LeakyRelu", tf.nn.leaky_relu, X),
    sample("LeakyRelu", partial(tf.nn.leaky_relu, alpha=-0.5), X, case="negative slope"),
    sample("Elu", tf.nn.elu, X),
    sample("Selu", tf.nn.selu, X),
    sample("Softplus", tf.nn.softplus, X),
    sample("Softsign", tf.nn.softsign, X),
    sample("Sigmoid", tf.sigmoid, X),
    sample("Tanh", lambda x: raw.Tanh(x=x), X),  # in float64, tf.tanh has a custom gradient
    sample("ReluGrad", slope_of("ReluGrad"), normal(2, 3), X),
    sample("Relu6Grad", slope_of("Relu6Grad"), normal(2, 3), X),
    sample("LeakyReluGrad", slope_of("LeakyReluGrad", alpha=0.25), normal(2, 3), X),
    sample("SoftplusGrad", slope_of("SoftplusGrad"), normal(2, 3), X),
    sample("SoftsignGrad", slope_of("SoftsignGrad"), normal(2, 3), X),
    sample("EluGrad", lambda dy, y: raw.EluGrad(gradients=dy, outputs=y), normal(2, 3), X),
    sample("SeluGrad", lambda dy, y: raw.SeluGrad(gradients=dy, outputs=y), normal(2, 3), X),
    sample("SigmoidGrad", lambda y, dy: raw.SigmoidGrad(y=y, dy=dy), normal(3), normal(3)),
    sample("TanhGrad", lambda y, dy: raw.TanhGrad(y=y, dy=dy), normal(3), normal(3)),
    sample("Softmax", tf.nn.softmax, normal(2, 2, 3)),
    sample("LogSoftmax", tf.nn.log_softmax, normal(2, 2, 3)),
    sample(
        "SoftmaxCrossEntropyWithLogits", lambda x: cross_entropy(x, np.eye(2, 3))[0], normal(2, 3)
    ),
    sample(
        "SoftmaxCrossEntropyWithLogits",
        lambda x, y: cross_entropy(x, y)[0],
        normal(2, 3),
        normal(2, 3),
        case="learned labels",
        second_differs=RESIDUAL,
    ),
    sample(
        "SoftmaxCrossEntropyWithLogits",
        sized(cross_entropy, (2, 3), (1, 3)),
        normal(2, 3),
        normal(1, 3),
        case="both outputs and broadcast labels",
        differs=RESIDUAL,
    ),
    sample(
        "SparseSoftmaxCrossEntropyWithLogits",
        lambda x, y: sparse_cross_entropy(x, y)[0],
        normal(2, 3),
        ints([2, 0]),
    ),
    sample(
        "SparseSoftmaxCrossEntropyWithLogits",
        sparse_cross_entropy,
        normal(2, 3),
        ints([2, 0]),
        case="both outputs",
    ),
    *(
        sample(
            "SoftmaxCrossEntropyWithLogits",
            sized(
                lambda x, y: raw.SoftmaxCrossEntropyWithLogits(features=x, labels=y).loss, *shapes
            ),
            *(normal(*shape) for shape in shapes),
            case=case,
            differs="TensorFlow does not sum over the axes that broadcast.",
            slow=True,
        )
        for case, shapes in {
            "one label for all classes": [(2, 3), (2, 1)],
            "one logit for all classes": [(2, 1), (2, 3)],
            "a vector of labels": [(2, 3), (3,)],
        }.items()
    ),
]
