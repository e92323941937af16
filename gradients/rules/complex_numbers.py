"""Ops between real and complex values, and Fourier transforms.

As in TensorFlow, the gradient of a real loss by z = x + iy is ∂/∂x + i ∂/∂y.
"""

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    conj,
    element_count,
    if_wanted,
    rule,
    shape_of,
    unbroadcast,
)


@rule("Complex", handles_complex=True)
def from_parts(op: Op, grad: Tensor) -> Grads:
    real_part, imaginary_part = op.inputs
    return if_wanted(
        op,
        lambda: unbroadcast(tf.math.real(grad), real_part, op.inputs),
        lambda: unbroadcast(tf.math.imag(grad), imaginary_part, op.inputs),
    )


@rule("Real", handles_complex=True)
def real(op: Op, grad: Tensor) -> Grads:
    return [tf.complex(grad, tf.constant(0, grad.dtype))]


@rule("Imag", handles_complex=True)
def imag(op: Op, grad: Tensor) -> Grads:
    return [tf.complex(tf.constant(0, grad.dtype), grad)]


@rule("Conj", handles_complex=True)
def conjugate(op: Op, grad: Tensor) -> Grads:
    return [tf.math.conj(grad)]


@rule("ComplexAbs", handles_complex=True)
def modulus(op: Op, grad: Tensor) -> Grads:
    (z,), (length,) = op.inputs, op.outputs
    return [z * tf.cast(tf.math.divide_no_nan(grad, length), z.dtype)]


@rule("Angle", handles_complex=True)
def angle(op: Op, grad: Tensor) -> Grads:
    (z,) = op.inputs
    return [tf.complex(tf.constant(0, grad.dtype), grad) / conj(z)]


# The op → how many axes it transforms, and its inverse.
_TRANSFORMS = {
    "FFT": (1, tf.signal.ifft),
    "FFT2D": (2, tf.signal.ifft2d),
    "FFT3D": (3, tf.signal.ifft3d),
    "IFFT": (1, tf.signal.fft),
    "IFFT2D": (2, tf.signal.fft2d),
    "IFFT3D": (3, tf.signal.fft3d),
}


@rule(*_TRANSFORMS, handles_complex=True)
def fourier(op: Op, grad: Tensor) -> Grads:
    """The adjoint of a transform is its inverse, but for the factor that only one of them has."""
    rank, inverse = _TRANSFORMS[op.type]
    points = tf.cast(element_count(shape_of(grad)[-rank:]), grad.dtype.real_dtype)
    factor = 1 / points if op.type.startswith("I") else points
    return [inverse(grad) * tf.cast(factor, grad.dtype)]


# The op → how many axes it transforms, and the transform behind its adjoint.
_OF_REALS = {"RFFT": (1, tf.signal.ifft), "RFFT2D": (2, tf.signal.ifft2d)}
_TO_REALS = {"IRFFT": tf.signal.rfft, "IRFFT2D": tf.signal.rfft2d}


@rule(*_OF_REALS, handles_complex=True)
def fourier_of_reals(op: Op, grad: Tensor) -> Grads:
    """The op crops the signal to `lengths`, transforms it, and drops the negative frequencies."""
    signal, lengths = op.inputs
    rank, inverse = _OF_REALS[op.type]
    spectrum = _padded_to(grad, tf.concat([tf.shape(grad)[:-rank], lengths], 0))
    points = tf.cast(tf.reduce_prod(lengths), signal.dtype)
    return [_padded_to(points * tf.math.real(inverse(spectrum)), tf.shape(signal)), None]


@rule(*_TO_REALS, handles_complex=True)
def fourier_to_reals(op: Op, grad: Tensor) -> Grads:
    """A frequency counts twice, for its negative too, unless it is its own negative."""
    spectrum, lengths = op.inputs
    frequencies = tf.range(lengths[-1] // 2 + 1)
    counts = tf.where(tf.equal(2 * frequencies % lengths[-1], 0), 1, 2)
    weights = tf.cast(counts, grad.dtype) / tf.cast(tf.reduce_prod(lengths), grad.dtype)
    result = _TO_REALS[op.type](grad, lengths) * tf.cast(weights, spectrum.dtype)
    return [_padded_to(result, tf.shape(spectrum)), None]


def _padded_to(x: Tensor, shape: Tensor) -> Tensor:
    missing = shape - tf.shape(x)
    return tf.pad(x, tf.stack([tf.zeros_like(missing), missing], 1))
