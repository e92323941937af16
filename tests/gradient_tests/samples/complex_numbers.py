import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import complex_normal, normal, sample


def transform(op):
    return lambda z: getattr(raw, op)(input=z)


def of_reals(op, lengths, maker, **notes):
    dtype = {"Treal": tf.float64} if op.startswith("I") else {"Tcomplex": tf.complex128}

    def f(x):
        return getattr(raw, op)(input=x, fft_length=lengths, **dtype)

    return sample(op, f, maker, complex_too=False, slow=True, **notes)


CROPPED = {"case": "odd and cropped", "differs": "TensorFlow fails on an input that is cropped."}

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
    of_reals("RFFT", [4], normal(2, 4)),
    of_reals("RFFT", [5], normal(2, 6), **CROPPED),
    of_reals("RFFT2D", [2, 3], normal(2, 3, 4), **CROPPED),
    of_reals("IRFFT", [4], complex_normal(2, 3)),
    of_reals("IRFFT", [5], complex_normal(2, 4), **CROPPED),
    of_reals("IRFFT2D", [3, 4], complex_normal(3, 3)),
]
