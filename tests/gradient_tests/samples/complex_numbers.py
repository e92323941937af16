import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import complex_normal, normal, sample


def transform(op):
    return lambda z: getattr(raw, op)(input=z)


SAMPLES = [
    sample("Complex", tf.complex, normal(2, 1), normal(3), complex_too=False),
    sample("Real", tf.math.real, complex_normal(2, 3)),
    sample("Imag", tf.math.imag, complex_normal(2, 3)),
    sample("Conj", tf.math.conj, complex_normal(2, 3)),
    sample("ComplexAbs", tf.abs, complex_normal(2, 3)),
    sample("Angle", tf.math.angle, complex_normal(2, 3)),
    *(
        sample(op, transform(op), complex_normal(2, 2, 3))
        for op in ("FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D")
    ),
]
