"""Activations, their backward kernels, and the cross-entropies that are fused with softmax."""

import tensorflow as tf

from gradients.rules.support import (
    Grads,
    Op,
    Tensor,
    if_wanted,
    is_unused,
    masked,
    rule,
    shape_of,
    unbroadcast,
)


@rule("Relu")
def relu(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.ReluGrad(gradients=grad, features=y)]


@rule("Relu6")
def relu6(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.Relu6Grad(gradients=grad, features=y)]


@rule("LeakyRelu")
def leaky_relu(op: Op, grad: Tensor) -> Grads:
    (x,), alpha = op.inputs, op.get_attr("alpha")
    return [tf.raw_ops.LeakyReluGrad(gradients=grad, features=x, alpha=alpha)]


@rule("ReluGrad", "Relu6Grad", "LeakyReluGrad")
def piecewise_linear_grad(op: Op, grad: Tensor) -> Grads:
    """These ops multiply by a slope that is constant on each piece."""
    (_, x), kernel = op.inputs, getattr(tf.raw_ops, op.type)
    options = {"alpha": op.get_attr("alpha")} if op.type == "LeakyReluGrad" else {}
    return if_wanted(
        op, lambda: kernel(gradients=grad, features=x, **options), lambda: tf.zeros_like(x)
    )


@rule("Elu")
def elu(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.EluGrad(gradients=grad, outputs=y)]


@rule("Selu")
def selu(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.SeluGrad(gradients=grad, outputs=y)]


@rule("EluGrad", "SeluGrad")
def exponential_linear_grad(op: Op, grad: Tensor) -> Grads:
    """These ops compute dy · (y + a constant) below zero, and dy · a constant above."""
    (dy, y), kernel = op.inputs, getattr(tf.raw_ops, op.type)
    return if_wanted(
        op, lambda: kernel(gradients=grad, outputs=y), lambda: masked(y < 0, grad * dy)
    )


@rule("Softplus")
def softplus(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [tf.raw_ops.SoftplusGrad(gradients=grad, features=x)]


@rule("SoftplusGrad")
def softplus_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy · sigmoid(x)."""
    (_, x), (dx,) = op.inputs, op.outputs
    return if_wanted(
        op,
        lambda: tf.raw_ops.SoftplusGrad(gradients=grad, features=x),
        lambda: grad * dx * tf.sigmoid(-x),
    )


@rule("Softsign")
def softsign(op: Op, grad: Tensor) -> Grads:
    (x,) = op.inputs
    return [tf.raw_ops.SoftsignGrad(gradients=grad, features=x)]


@rule("SoftsignGrad")
def softsign_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy / (1 + |x|)²."""
    (_, x), (dx,) = op.inputs, op.outputs
    return if_wanted(
        op,
        lambda: tf.raw_ops.SoftsignGrad(gradients=grad, features=x),
        lambda: -2 * grad * dx * tf.sign(x) / (1 + tf.abs(x)),
    )


@rule("Sigmoid")
def sigmoid(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.SigmoidGrad(y=y, dy=grad)]


@rule("SigmoidGrad")
def sigmoid_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy · y · (1 − y)."""
    y, dy = op.inputs
    return if_wanted(
        op, lambda: grad * dy * (1 - 2 * y), lambda: tf.raw_ops.SigmoidGrad(y=y, dy=grad)
    )


@rule("Tanh")
def tanh(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [tf.raw_ops.TanhGrad(y=y, dy=grad)]


@rule("TanhGrad")
def tanh_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy · (1 − y²)."""
    y, dy = op.inputs
    return if_wanted(op, lambda: -2 * grad * dy * y, lambda: tf.raw_ops.TanhGrad(y=y, dy=grad))


@rule("Softmax")
def softmax(op: Op, grad: Tensor) -> Grads:
    (probabilities,) = op.outputs
    return [_through_softmax(probabilities, grad)]


@rule("LogSoftmax")
def log_softmax(op: Op, grad: Tensor) -> Grads:
    (y,) = op.outputs
    return [grad - tf.exp(y) * _row_sums(grad)]


@rule("SoftmaxCrossEntropyWithLogits")
def cross_entropy(op: Op, grad: Tensor, residual_grad: Tensor | None) -> Grads:
    """The slope is Σ labels · softmax − labels, and the op's residual is softmax − labels.

    The op asks for labels that sum to 1, and Keras trains on the residual whatever they sum to.
    Operands that are seen to broadcast, as Keras's never do, get the true slope.
    """
    (logits, labels), (_, residual) = op.inputs, op.outputs
    column = tf.expand_dims(grad, -1)

    def whole(x: Tensor) -> Tensor:
        return tf.broadcast_to(x, shape_of(residual))

    def by_logits() -> Tensor:
        result = column * residual
        if not is_unused(residual_grad):
            result += _through_softmax(residual + labels, residual_grad)
        if not logits.shape.is_compatible_with(labels.shape):
            result += column * (_row_sums(whole(labels)) - 1) * (residual + labels)
        return unbroadcast(result, logits, op.inputs)

    def by_labels() -> Tensor:
        result = -column * tf.nn.log_softmax(whole(logits))
        result = result if is_unused(residual_grad) else result - residual_grad
        return unbroadcast(result, labels, op.inputs)

    return if_wanted(op, by_logits, by_labels)


@rule("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(op: Op, grad: Tensor, residual_grad: Tensor | None) -> Grads:
    (logits, _), (_, residual) = op.inputs, op.outputs
    result = tf.expand_dims(grad, -1) * residual
    if not is_unused(residual_grad):  # only a second derivative reads the residual
        result += _through_softmax(tf.nn.softmax(logits), residual_grad)
    return [result, None]


def _through_softmax(probabilities: Tensor, grad: Tensor) -> Tensor:
    return (grad - _row_sums(grad * probabilities)) * probabilities


def _row_sums(x: Tensor) -> Tensor:
    return tf.raw_ops.Sum(input=x, axis=-1, keep_dims=True)
