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
    return if_wanted(
        op,
        lambda: unbroadcast(tf.math.real(grad), op.inputs, 0),
        lambda: unbroadcast(tf.math.imag(grad), op.inputs, 1),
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
    z = op.inputs[0]
    return [z * tf.cast(tf.math.divide_no_nan(grad, op.outputs[0]), z.dtype)]


@rule("Angle", handles_complex=True)
def angle(op: Op, grad: Tensor) -> Grads:
    return [tf.complex(tf.constant(0, grad.dtype), grad) / conj(op.inputs[0])]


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
