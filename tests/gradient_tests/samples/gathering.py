from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import (
    ints,
    normal,
    sample,
)


def gather_v2(axis, batch_dims=0):
    return lambda x, indices: raw.GatherV2(
        params=x, indices=indices, axis=axis, batch_dims=batch_dims
    )


def gather_in_batches(variable, indices):
    return raw.ResourceGather(
        resource=variable.handle, indices=indices, dtype=variable.dtype, batch_dims=1
    )


REPEATS = ints([[2, 0], [2, 1]])
PLACES = ints([[0, 1], [2, 0], [0, 1]])
ROWS = ints([[2], [0]])

SAMPLES = [
    sample(
        "Gather", lambda x, indices: raw.Gather(params=x, indices=indices), normal(4, 2), REPEATS
    ),
    sample("GatherV2", gather_v2(0), normal(4, 2), REPEATS),
    sample("GatherV2", gather_v2(0), normal(4, 2), ints(1), case="scalar index"),
    sample("GatherV2", gather_v2(0), normal(4, 2), ints([]), case="no indices"),
    sample("GatherV2", gather_v2(0), normal(4, 0), REPEATS, case="empty rows"),
    sample(
        "GatherV2", gather_v2(-2), normal(4, 2), np.array([3, 3, 0]), case="negative first axis"
    ),
    sample("GatherV2", gather_v2(1), normal(2, 3, 2), REPEATS, case="middle axis"),
    sample("GatherV2", gather_v2(-1), normal(2, 3), ints(2), case="last axis"),
    sample("GatherV2", gather_v2(1, 1), normal(2, 3, 2), REPEATS, case="batch_dims"),
    sample(
        "GatherV2", gather_v2(2, 1), normal(2, 2, 3), REPEATS, case="batch_dims before the axis"
    ),
    sample("GatherV2", gather_v2(-1, -1), normal(2, 3), REPEATS, case="negative batch_dims"),
    sample(
        "GatherV2",
        lambda x, i, axis: gather_v2(axis)(x, i),
        normal(2, 3),
        REPEATS,
        ints(-1),
        case="axis given at run time",
    ),
    sample(
        "ResourceGather",
        lambda v, indices: v.sparse_read(indices),
        normal(4, 2),
        REPEATS,
        variable=True,
    ),
    sample(
        "ResourceGather",
        gather_in_batches,
        normal(2, 3, 2),
        REPEATS,
        variable=True,
        case="batch_dims",
        differs="TensorFlow's rule ignores batch_dims.",
    ),
    sample("GatherNd", tf.gather_nd, normal(3, 2), PLACES),
    sample("GatherNd", tf.gather_nd, normal(3, 2), ROWS, case="rows"),
    sample(
        "GatherNd",
        partial(tf.gather_nd, batch_dims=1),
        normal(2, 3, 2),
        ROWS,
        case="batch_dims",
        any_rank=False,
    ),
    sample(
        "ResourceGatherNd",
        lambda v, indices: v.gather_nd(indices),
        normal(3, 2),
        PLACES,
        variable=True,
        xla=False,
    ),
    sample(
        "ResourceGatherNd",
        lambda v, indices: v.gather_nd(indices),
        normal(3, 2),
        ROWS,
        variable=True,
        xla=False,
        case="rows",
    ),
    sample("TopKV2", lambda x: tf.math.top_k(x, 2).values, normal(2, 2, 4)),
    sample("TopKV2", lambda x: tf.math.top_k(x, 2).values, normal(4), case="vector"),
    sample(
        "ScatterNd",
        lambda indices, updates: tf.scatter_nd(indices, updates, [3, 2]),
        PLACES,
        normal(3),
    ),
    sample("TensorScatterAdd", tf.tensor_scatter_nd_add, normal(3, 2), PLACES, normal(3)),
    sample("TensorScatterSub", tf.tensor_scatter_nd_sub, normal(3, 2), PLACES, normal(3)),
    sample("TensorScatterUpdate", tf.tensor_scatter_nd_update, normal(3, 2), ROWS, normal(2, 2)),
    sample("TensorScatterMax", tf.tensor_scatter_nd_max, normal(3, 2), PLACES, normal(3)),
    sample("TensorScatterMin", tf.tensor_scatter_nd_min, normal(3, 2), PLACES, normal(3)),
    sample(
        "TensorScatterMax",
        tf.tensor_scatter_nd_max,
        [1.0, 2.0, 3.0],
        ROWS,
        [3.0, 4.0],
        case="tie",
        second_kink="Any step breaks the tie.",
    ),
]
