from functools import partial

from tensorflow import raw_ops as raw

from tests.gradient_tests.samples.sample import (
    ints,
    normal,
    sample,
)

ROW = [2]


def as_list(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=ROW)


def stacked(items, like):
    return raw.TensorListStack(input_handle=items, element_shape=ROW, element_dtype=like.dtype)


def get_item(x, index):
    return raw.TensorListGetItem(
        input_handle=as_list(x), index=index, element_shape=ROW, element_dtype=x.dtype
    )


def set_item(x, index, item, grow=False):
    items = raw.TensorListSetItem(
        input_handle=as_list(x), index=index, item=item, resize_if_index_out_of_bounds=grow
    )
    return stacked(items, x)


def push(x, item):
    return stacked(raw.TensorListPushBack(input_handle=as_list(x), tensor=item), x)


def pop(x):
    rest, item = raw.TensorListPopBack(
        input_handle=as_list(x), element_shape=ROW, element_dtype=x.dtype
    )
    return stacked(rest, x), item


def gather(x, indices):
    return raw.TensorListGather(
        input_handle=as_list(x), indices=indices, element_shape=ROW, element_dtype=x.dtype
    )


def scatter(rows, indices):
    return stacked(
        raw.TensorListScatterV2(tensor=rows, indices=indices, element_shape=ROW, num_elements=4),
        rows,
    )


def scatter_into(x, rows, indices):
    return stacked(
        raw.TensorListScatterIntoExistingList(
            input_handle=as_list(x), tensor=rows, indices=indices
        ),
        x,
    )


def split_and_concat(x):
    pieces = raw.TensorListSplit(tensor=x, element_shape=[-1, *ROW], lengths=[1, 3])
    return raw.TensorListConcatV2(
        input_handle=pieces, element_shape=[-1, *ROW], leading_dims=[], element_dtype=x.dtype
    ).tensor


def resize(x, size):
    return stacked(raw.TensorListResize(input_handle=as_list(x), size=size), x)


SAMPLES = [
    sample("TensorListFromTensor TensorListStack", lambda x: stacked(as_list(x), x), normal(3, 2)),
    sample("TensorListStack", lambda x: stacked(as_list(x), x), normal(0, 2), case="empty"),
    sample("TensorListGetItem", get_item, normal(3, 2), ints(1)),
    sample("TensorListSetItem", set_item, normal(3, 2), ints(1), normal(2)),
    sample(
        "TensorListSetItem",
        partial(set_item, grow=True),
        normal(2, 2),
        ints(3),
        normal(2),
        case="growing",
        xla=False,
    ),
    sample("TensorListPushBack", push, normal(2, 2), normal(2), xla=False),
    sample("TensorListPopBack", pop, normal(3, 2), xla=False),
    sample("TensorListPopBack", lambda x: pop(x)[1], normal(3, 2), case="item alone"),
    sample("TensorListGather", gather, normal(3, 2), ints([2, 0]), xla=False),
    sample(
        "TensorListGather",
        gather,
        normal(3, 2),
        ints([2, 0, 2]),
        case="repeats",
        xla=False,
        differs="TensorFlow keeps only the last gradient of a repeated index.",
    ),
    sample("TensorListScatterV2", scatter, normal(2, 2), ints([3, 1]), xla=False),
    sample(
        "TensorListScatterIntoExistingList",
        scatter_into,
        normal(3, 2),
        normal(2, 2),
        ints([2, 0]),
        xla=False,
    ),
    sample("TensorListSplit TensorListConcatV2", split_and_concat, normal(4, 2), xla=False),
    sample("TensorListResize", resize, normal(3, 2), ints(2), case="shorter", xla=False),
    sample("TensorListResize", resize, normal(3, 2), ints(4), case="longer", xla=False),
]
