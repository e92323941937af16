"""From a vector for each token to one for the text. A mask is 0 for padding, and else 1."""

from keras import KerasTensor, ops


def first(tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
    return tokens[:, 0]


def last(tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
    is_last = ops.equal(_ranks(mask), ops.sum(mask, axis=1, keepdims=True))
    return _weighted_sum(tokens, is_last)


def maximum(tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
    is_token = ops.expand_dims(ops.cast(mask, "bool"), -1)
    return ops.max(ops.where(is_token, tokens, ops.min(tokens, axis=1, keepdims=True)), axis=1)


def mean(tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
    return _weighted_sum(tokens, mask) / _total(mask, tokens.dtype)


def sum_over_root(tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
    return _weighted_sum(tokens, mask) / ops.sqrt(_total(mask, tokens.dtype))


def mean_by_position(tokens: KerasTensor, mask: KerasTensor) -> KerasTensor:
    return mean(tokens, _ranks(mask))


def _ranks(mask: KerasTensor) -> KerasTensor:
    return ops.cumsum(mask, axis=1) * mask


def _weighted_sum(tokens: KerasTensor, shares: KerasTensor) -> KerasTensor:
    return ops.sum(tokens * ops.expand_dims(ops.cast(shares, tokens.dtype), -1), axis=1)


def _total(shares: KerasTensor, dtype: str) -> KerasTensor:
    return ops.maximum(ops.sum(ops.cast(shares, dtype), axis=1, keepdims=True), 1.0)
