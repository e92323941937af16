from functools import partial

import numpy as np
import tensorflow as tf

from tests.gradient_tests.samples.sample import NO_RULE, complex_normal, invertible, normal, sample


def cholesky(x):
    return tf.linalg.cholesky(tf.matmul(x, x, transpose_b=True))


def eigh(x):
    values, vectors = tf.linalg.eigh(x)
    return values, vectors[..., :1, :] * vectors  # free of each vector's arbitrary sign


def eig(x):
    values, vectors = tf.linalg.eig(x)
    return values, tf.math.conj(vectors[..., :1, :]) * vectors


def with_a_complex_pair(random):
    return np.array([[0, -1, 0], [1, 0, 0], [0, 0, 3]]) + 0.2 * random.normal(size=(2, 3, 3))


def lu(x):
    return tf.linalg.lu(x).lu


def svd(x, full_matrices=False):
    values, u, v = tf.linalg.svd(x, full_matrices)
    return values, u[..., :1, :] * u, v[..., :1, :] * v


def spare_space(x):
    spare = tf.linalg.svd(x, full_matrices=True)[1][..., 2:]
    return tf.matmul(spare, spare, transpose_b=True)


slow = partial(sample, slow=True)
full_qr, full_svd = partial(tf.linalg.qr, full_matrices=True), partial(svd, full_matrices=True)

SAMPLES = [
    sample("Cholesky", cholesky, invertible(2, 3, 3)),
    sample("SelfAdjointEigV2", eigh, normal(2, 3, 3)),
    sample("SelfAdjointEigV2", tf.linalg.eigvalsh, normal(3, 3), case="values alone"),
    slow("Eig", eig, with_a_complex_pair, complex_too=False, xla=False),
    slow("Eig", eig, complex_normal(2, 2), case="complex", xla=False),
    slow("Eig", tf.linalg.eigvals, normal(3, 3), case="values alone", complex_too=False, xla=False),
    slow("Lu", lu, normal(2, 3, 3), differs=NO_RULE, xla=False),
    slow("Qr", tf.linalg.qr, normal(2, 3, 2), case="tall"),
    slow("Qr", full_qr, normal(2, 3), case="wide"),
    slow("Qr", full_qr, normal(2, 4, 2), case="full and tall", differs=NO_RULE),
    slow("Svd", svd, normal(2, 4, 2), case="tall"),
    slow("Svd", full_svd, normal(2, 3), case="full and wide"),
    slow("Svd", spare_space, normal(5, 2), case="full and tall", differs=NO_RULE),
    slow("Svd", partial(tf.linalg.svd, compute_uv=False), normal(2, 3), case="values alone"),
]
