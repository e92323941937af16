"""Ops over a whole sequence: the fused LSTM, and greedy CTC decoding."""

from collections.abc import Sequence

import tensorflow as tf

from gradients.rules.support import Grads, Op, Tensor, is_unused, masked, rule

_INPUTS = ("seq_len_max", "x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")
# The input gate, cell, forget gate, output gate, candidate, tanh of the cell, and output.
_OUTPUTS = ("i", "cs", "f", "o", "ci", "co", "h")


@rule("BlockLSTMV2")
def block_lstm(op: Op, *grads: Tensor) -> Grads:
    """The backward kernel knows nothing of clipping, nor of gradients that enter at a gate."""
    i_grad, cs_grad, f_grad, o_grad, ci_grad, co_grad, h_grad = grads
    gates_unused = all(map(is_unused, (i_grad, f_grad, o_grad, ci_grad, co_grad)))
    peephole = bool(op.get_attr("use_peephole"))
    if op.get_attr("cell_clip") > 0 or not gates_unused:
        return [None, *_back_through_time(op, grads)]
    results = tf.raw_ops.BlockLSTMGradV2(
        **dict(zip(_INPUTS, op.inputs, strict=True)),
        **dict(zip(_OUTPUTS, op.outputs, strict=True)),
        cs_grad=cs_grad,
        h_grad=h_grad,
        use_peephole=peephole,
    )
    return [None, *results]


def _back_through_time(op: Op, grads: Sequence[Tensor]) -> Grads:
    length, x, first_cs, first_h, w, *peepholes, _ = op.inputs
    clip, peephole = op.get_attr("cell_clip"), op.get_attr("use_peephole")
    wci, wcf, wco = peepholes if peephole else map(tf.zeros_like, peepholes)
    w_x, w_h = w[: tf.shape(x)[2]], w[tf.shape(x)[2] :]

    # Past the sequence's length the gates hold whatever was in memory.
    live = tf.range(tf.shape(x, tf.int64)[0])[:, None, None] < length
    outputs = [masked(live, output) for output in op.outputs]
    _, cells, *_, hidden = outputs
    cells_before = tf.concat([first_cs[None], cells[:-1]], 0)
    h_before = tf.concat([first_h[None], hidden[:-1]], 0)

    def step(later: Sequence[Tensor], now: Sequence[Tensor]) -> tuple[Tensor, ...]:
        _, dcs_later, dh_later = later
        cs_before, i, cs, f, o, ci, co, _, di, dcs, df, do, dci, dco, dh = now
        dh += dh_later
        do = (do + dh * co) * o * (1 - o)
        dcs += dcs_later + (dco + dh * o) * (1 - tf.square(co)) + do * wco
        if clip > 0:
            dcs = masked(tf.abs(cs) < clip, dcs)
        di = (di + dcs * ci) * i * (1 - i)
        df = (df + dcs * cs_before) * f * (1 - f)
        dci = (dci + dcs * i) * (1 - tf.square(ci))
        dgates = tf.concat([di, df, dci, do], 1)
        earlier = dgates, dcs * f + di * wci + df * wcf, tf.matmul(dgates, w_h, transpose_b=True)
        return tuple(map(tf.ensure_shape, earlier, (value.shape for value in later)))

    nothing = tf.zeros_like(cells[0])
    start = (tf.concat([nothing] * 4, 1), nothing, nothing)
    dgates, dcs, dh = tf.scan(step, (cells_before, *outputs, *grads), start, reverse=True)

    di, df, _, do = tf.split(dgates, 4, 2)
    seen = ((di, cells_before), (df, cells_before), (do, cells))
    dpeepholes = [tf.reduce_sum(d * cell, [0, 1]) for d, cell in seen] if peephole else [wci] * 3
    dx = tf.einsum("tbg,ig->tbi", dgates, w_x)
    dw = tf.einsum("tbi,tbg->ig", masked(live, tf.concat([x, h_before], 2)), dgates)
    return [dx, dcs[0], dh[0], dw, *dpeepholes, tf.reduce_sum(dgates, [0, 1])]


@rule("CTCGreedyDecoder")
def greedy_decoding(op: Op, *grads: Tensor) -> Grads:
    """The score, which comes last, is minus the sum of each step's largest logit."""
    (logits, lengths), (*_, score_grad) = op.inputs, grads
    steps, _, classes = tf.unstack(tf.shape(logits), 3)
    chosen = tf.one_hot(tf.argmax(logits, 2), classes, dtype=logits.dtype)
    return [masked((tf.range(steps)[:, None] < lengths)[..., None], -score_grad * chosen), None]
