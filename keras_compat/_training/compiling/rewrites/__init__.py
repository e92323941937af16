"""The tables from an op to another way of computing the same results."""

from collections.abc import Sequence

from gradients import _tf
from gradients._tf import Op, Tensor
from keras_compat._training.compiling import admitted
from keras_compat._training.compiling.replay import Replay, Rewrite
from keras_compat._training.compiling.rewrites import (
    convolution,
    elementwise,
    normalization,
    pooling,
    uniform,
)

# In a step that is compiled whole: XLA's own versions of these give other numbers.
FOR_XLA: dict[str, Rewrite] = {
    "FusedBatchNormV3": normalization.FORWARD,
    "FusedBatchNormGradV3": normalization.BACKWARD,
    "StatelessRandomUniformV2": uniform.FROM_BITS,
    **elementwise.REWRITES,
}

# In a step that stays a graph: what is faster as small compiled functions, or as other kernels.
ISLANDS: dict[str, Rewrite] = {
    "FusedBatchNormV3": normalization.COMPILED_FORWARD,
    "FusedBatchNormGradV3": pooling.NORMALIZATION_BACKWARD,
    "MaxPool": pooling.AFTER_NORMALIZATION,
    "MaxPoolGrad": pooling.BACKWARD,
    "Conv2D": convolution.BY_PATCHES,
    "Conv2DBackpropFilter": convolution.BY_KERNEL,
    "Conv2DBackpropInput": convolution.BY_INPUT,
    "AddV2": convolution.BIAS,
}


def _inline(op: Op, replay: Replay) -> Sequence[Tensor]:
    return Replay(replay.rewrites).of_graph(_tf.copy_of_callee(op), replay.operands(op))


# So that guards and rewrites reach into a called function.
INLINING = dict.fromkeys(admitted.CALLS, Rewrite(_inline))
