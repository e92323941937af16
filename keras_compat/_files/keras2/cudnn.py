"""The weights of Keras 2's CuDNNLSTM and CuDNNGRU, rearranged for LSTM and GRU."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def converted(variables: Sequence[Any], values: Sequence[Any]) -> list[Any]:
    """cuDNN's weights are known by their bias: flat, with two numbers for each gate of a unit."""
    values = list(values)
    names = [variable.name for variable in variables]
    for start in range(len(values)):
        cell = slice(start, start + 3)
        if names[cell] != ["kernel", "recurrent_kernel", "bias"] or len(values[cell]) < 3:
            continue
        kernel, recurrent_kernel, bias = values[cell]
        *_, units, width = variables[start + 1].shape
        if bias.shape == (2 * width,):
            gates, biases = width // units, bias.reshape(2, width)
            kernels = [_transposed(kernel, gates), _transposed(recurrent_kernel, gates)]
            values[cell] = [*kernels, biases if gates == 3 else biases.sum(axis=0)]
    return values


def _transposed(kernel: Any, gates: int) -> Any:
    """Each gate's block holds its transposed matrix, row by row."""
    blocks = np.split(kernel, gates, axis=1)
    return np.hstack([block.reshape(block.shape[::-1]).T for block in blocks])
