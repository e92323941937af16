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
    unbroadcast,
)


@rule("Relu")
def relu(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.ReluGrad(gradients=grad, features=op.outputs[0])]


@rule("Relu6")
def relu6(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.Relu6Grad(gradients=grad, features=op.outputs[0])]


@rule("LeakyRelu")
def leaky_relu(op: Op, grad: Tensor) -> Grads:
    x, alpha = op.inputs[0], op.get_attr("alpha")
    return [tf.raw_ops.LeakyReluGrad(gradients=grad, features=x, alpha=alpha)]


@rule("ReluGrad", "Relu6Grad", "LeakyReluGrad")
def piecewise_linear_grad(op: Op, grad: Tensor) -> Grads:
    """These ops multiply by a slope that is constant on each piece."""
    x, kernel = op.inputs[1], getattr(tf.raw_ops, op.type)
    options = {"alpha": op.get_attr("alpha")} if op.type == "LeakyReluGrad" else {}
    return if_wanted(
        op, lambda: kernel(gradients=grad, features=x, **options), lambda: tf.zeros_like(x)
    )


@rule("Elu")
def elu(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.EluGrad(gradients=grad, outputs=op.outputs[0])]


@rule("Selu")
def selu(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.SeluGrad(gradients=grad, outputs=op.outputs[0])]


@rule("EluGrad", "SeluGrad")
def exponential_linear_grad(op: Op, grad: Tensor) -> Grads:
    """These ops compute dy · (y + a constant) below zero, and dy · a constant above."""
    (dy, y), kernel = op.inputs, getattr(tf.raw_ops, op.type)
    return if_wanted(
        op, lambda: kernel(gradients=grad, outputs=y), lambda: masked(y < 0, grad * dy)
    )


@rule("Softplus")
def softplus(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.SoftplusGrad(gradients=grad, features=op.inputs[0])]


@rule("SoftplusGrad")
def softplus_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy · sigmoid(x)."""
    x = op.inputs[1]
    return if_wanted(
        op,
        lambda: tf.raw_ops.SoftplusGrad(gradients=grad, features=x),
        lambda: grad * op.outputs[0] * tf.sigmoid(-x),
    )


@rule("Softsign")
def softsign(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.SoftsignGrad(gradients=grad, features=op.inputs[0])]


@rule("SoftsignGrad")
def softsign_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy / (1 + |x|)²."""
    x = op.inputs[1]
    return if_wanted(
        op,
        lambda: tf.raw_ops.SoftsignGrad(gradients=grad, features=x),
        lambda: -2 * grad * op.outputs[0] * tf.sign(x) / (1 + tf.abs(x)),
    )


@rule("Sigmoid")
def sigmoid(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.SigmoidGrad(y=op.outputs[0], dy=grad)]


@rule("SigmoidGrad")
def sigmoid_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy · y · (1 − y)."""
    y, dy = op.inputs
    return if_wanted(
        op, lambda: grad * dy * (1 - 2 * y), lambda: tf.raw_ops.SigmoidGrad(y=y, dy=grad)
    )


@rule("Tanh")
def tanh(op: Op, grad: Tensor) -> Grads:
    return [tf.raw_ops.TanhGrad(y=op.outputs[0], dy=grad)]


@rule("TanhGrad")
def tanh_grad(op: Op, grad: Tensor) -> Grads:
    """The op computes dy · (1 − y²)."""
    y, dy = op.inputs
    return if_wanted(op, lambda: -2 * grad * dy * y, lambda: tf.raw_ops.TanhGrad(y=y, dy=grad))


@rule("Softmax")
def softmax(op: Op, grad: Tensor) -> Grads:
    return [_through_softmax(op.outputs[0], grad)]


@rule("LogSoftmax")
def log_softmax(op: Op, grad: Tensor) -> Grads:
    return [grad - tf.exp(op.outputs[0]) * _row_sums(grad)]


@rule("SoftmaxCrossEntropyWithLogits")
def cross_entropy(op: Op, grad: Tensor, residual_grad: Tensor | None) -> Grads:
    """The second output, softmax − labels, is the slope: the op requires labels that sum to 1."""
    logits = op.inputs[0]

    def by_labels() -> Tensor:
        result = tf.expand_dims(-grad, -1) * tf.nn.log_softmax(logits)
        return result if is_unused(residual_grad) else result - residual_grad

    return if_wanted(
        op,
        lambda: unbroadcast(_by_logits(op, grad, residual_grad), op.inputs, 0),
        lambda: unbroadcast(by_labels(), op.inputs, 1),
    )


@rule("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(op: Op, grad: Tensor, residual_grad: Tensor | None) -> Grads:
    return [_by_logits(op, grad, residual_grad), None]


def _by_logits(op: Op, grad: Tensor, residual_grad: Tensor | None) -> Tensor:
    result = tf.expand_dims(grad, -1) * op.outputs[1]
    if is_unused(residual_grad):  # only a second derivative reads the residual
        return result
    return result + _through_softmax(tf.nn.softmax(op.inputs[0]), residual_grad)


def _through_softmax(probabilities: Tensor, grad: Tensor) -> Tensor:
    return (grad - _row_sums(grad * probabilities)) * probabilities


def _row_sums(x: Tensor) -> Tensor:
    return tf.raw_ops.Sum(input=x, axis=-1, keep_dims=True)
