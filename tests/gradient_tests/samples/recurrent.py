from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import NO_RULE, distinct32, ints, normal32, sample

STEPS, BATCH, FEATURES, UNITS = 3, 2, 2, 2


def lstm(case, outputs=("cs", "h"), length=STEPS, **options):
    settings = {key: options.pop(key) for key in ("use_peephole", "cell_clip") if key in options}

    def f(x, cs_prev, h_prev, w, wci, wcf, wco, b):
        results = raw.BlockLSTMV2(
            seq_len_max=length,
            x=x,
            cs_prev=cs_prev,
            h_prev=h_prev,
            w=w,
            wci=wci,
            wcf=wcf,
            wco=wco,
            b=b,
            **settings,
        )
        # Past the length, only cs and h are defined.
        return [
            getattr(results, name)[: None if name in ("cs", "h") else length] for name in outputs
        ]

    return sample(
        "BlockLSTMV2",
        f,
        normal32(STEPS, BATCH, FEATURES),
        *[normal32(BATCH, UNITS)] * 2,
        normal32(FEATURES + UNITS, 4 * UNITS),
        *[normal32(UNITS)] * 3,
        normal32(4 * UNITS),
        case=case,
        differs="TensorFlow calls the kernel for another order of gates.",
        twice=False,
        xla=False,
        **options,
    )


EVERY_OUTPUT = ("i", "cs", "f", "o", "ci", "co", "h")

SAMPLES = [
    lstm("output alone", ["h"]),
    lstm("peephole", use_peephole=True),
    lstm("short", length=2, use_peephole=True),
    lstm("clipped", cell_clip=0.4),
    lstm("every output", EVERY_OUTPUT, length=2, use_peephole=True),
    sample(
        "CTCGreedyDecoder",
        lambda x, lengths: raw.CTCGreedyDecoder(inputs=x, sequence_length=lengths).log_probability,
        distinct32(3, 2, 3),
        ints([3, 2]),
        differs=NO_RULE,
        xla=False,
        slow=True,
    ),
]
