import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import NO_RULE, ints, normal, sample


def unsorted(op):
    return lambda x, ids: getattr(raw, f"UnsortedSegment{op}")(
        data=x, segment_ids=ids, num_segments=3
    )


def without_empty(f):
    """An empty segment's maximum is the lowest float, which no finite step survives."""
    return lambda x, ids: f(x, ids)[::2]


def repeating(op, **options):
    """Copies move together, so that a step leaves them equal."""
    axis = options.get("axis", [0])[0]
    return lambda x: getattr(raw, op)(x=tf.gather(x, [2, 0, 2, 1, 2], axis=axis), **options).y


def bincount(bins, weights):
    return raw.DenseBincount(input=bins, size=3, weights=weights)


SORTED = ints([0, 0, 2, 2, 2])
SHUFFLED = ints([2, 0, -1, 2, 0])

SAMPLES = [
    sample("SegmentSum", tf.math.segment_sum, normal(5, 2), SORTED, xla=False),
    sample("SegmentMean", tf.math.segment_mean, normal(5, 2), SORTED, xla=False),
    sample("SegmentMax", tf.math.segment_max, normal(5, 2), SORTED, xla=False),
    sample("SegmentMin", tf.math.segment_min, normal(5), SORTED, xla=False),
    sample("UnsortedSegmentSum", unsorted("Sum"), normal(5, 2), SHUFFLED),
    sample(
        "UnsortedSegmentSum",
        unsorted("Sum"),
        normal(2, 2, 3),
        np.array([[1, -3], [0, 1]]),
        case="matrix of ids",
    ),
    sample("UnsortedSegmentSum", unsorted("Sum"), normal(0, 2), ints([]), case="empty"),
    sample("UnsortedSegmentMax", without_empty(unsorted("Max")), normal(5, 2), SHUFFLED),
    sample("UnsortedSegmentMin", without_empty(unsorted("Min")), normal(5, 2), SHUFFLED),
    sample(
        "UnsortedSegmentMax",
        without_empty(unsorted("Max")),
        [1.0, 2.0, 0.0, 1.0, 0.5],
        SHUFFLED,
        case="ties",
        second_kink="Any step breaks the tie.",
    ),
    sample("UnsortedSegmentProd", unsorted("Prod"), normal(5, 2), SHUFFLED),
    sample(
        "UnsortedSegmentProd",
        unsorted("Prod"),
        [0.0, 0.0, 0.0, 3.0, 0.0],
        SHUFFLED,
        case="zeros",
        second_differs="TensorFlow gives NaN.",
    ),
    *(
        sample(op, repeating(op, **axis), normal(*shape), differs=NO_RULE, xla=False, slow=True)
        for op, axis, shape in [
            ("Unique", {}, [3]),
            ("UniqueWithCounts", {}, [3]),
            ("UniqueV2", {"axis": [-1]}, [2, 3]),
            ("UniqueWithCountsV2", {"axis": [1]}, [2, 3, 2]),
        ]
    ),
    sample("DenseBincount", bincount, ints([2, 0, 7, 2]), normal(4), differs=NO_RULE, slow=True),
    sample(
        "DenseBincount",
        bincount,
        ints([[2, 2], [7, 0]]),
        normal(2, 2),
        case="rows",
        differs=NO_RULE,
        slow=True,
    ),
]
