"""Small models for tests/dotnet/hosting, whose answers can be worked out by eye."""

import json

import numpy as np
import onnx
import tensorflow as tf
import tokenizers
from onnx import TensorProto as Type

from keras_compat._files.export import tokenizer_record
from tests.bridge_tests.onnx_files import DTYPES, floats, identity, model_of, node, tensor

ROWS = ["N", 2]


def with_metadata(model, **texts):
    onnx.helper.set_model_props(model, texts)
    return model


def times(factor, x="input_layer", y="dense", shape=ROWS):
    ends = [floats(x, shape)], [floats(y, shape)]
    return model_of([node("Mul", [x, "factor"], [y])], *ends, factor=np.float32(factor))


def difference(*order):
    nodes = [node("Sub", ["a", "b"], ["less"]), node("Add", ["a", "b"], ["more"])]
    outputs = [floats(name) for name in sorted(["less", "more"], reverse=order[0] == "b")]
    return model_of(nodes, [floats(name) for name in order], outputs)


def stalling(*steps):
    """x times 1 + id, through `steps`. It loops `turns` times, to keep a queue waiting."""
    ends = [tensor("i", Type.INT64, []), tensor("go", Type.BOOL, []), floats("kept", [])]
    copies = [node("Identity", ["go"], ["on"]), node("Identity", ["kept"], ["next"])]
    results = [tensor("on", Type.BOOL, []), floats("next", [])]
    body = onnx.helper.make_graph(copies, "body", ends, results)
    nodes = [
        node("ReduceMax", ["turns"], ["most"], keepdims=0),
        node("Loop", ["most", "", "zero"], ["nothing"], body=body),
        node("Gather", ["factors", "id"], ["factor"]),
        node("Mul", ["x", "factor"], ["product"]),
        *steps,
        node("Add", [steps[-1].output[0] if steps else "product", "nothing"], ["y"]),
    ]
    inputs = [floats("x", ["N", "M"]), *(tensor(n, Type.INT64, ["N"]) for n in ("id", "turns"))]
    constants = {"zero": np.float32(0), "far": np.float32(100), "factors": np.float32([[1], [2]])}
    return model_of(nodes, inputs, [floats("y", ["N", "M"])], **constants)


def word_counter():
    """A text classifier whose scores are the number of words, and 2.5."""
    pieces = tokenizers.models.WordPiece({"[UNK]": 0}, max_input_chars_per_word=100)
    tokenizer = tokenizers.Tokenizer(pieces)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    nodes = [
        node("Cast", ["mask"], ["ones"], to=Type.FLOAT),
        node("ReduceSum", ["ones", "axis"], ["count"]),
        node("Pad", ["count", "pads", "bar"], ["y"]),
    ]
    inputs = [tensor(name, Type.INT64, ["N", "T"]) for name in ("ids", "mask")]
    constants = {"axis": [1], "pads": [0, 0, 0, 1], "bar": np.float32(2.5)}
    text = tokenizer_record.TextInput("text", tokenizer, ids="ids", mask="mask", types=None)
    return with_metadata(
        model_of(nodes, inputs, [floats("y", ROWS)], **constants),
        tokenizer=tokenizer_record.record([text]),
        class_names=json.dumps(["long", "short"]),
    )


def records(kind):
    """Gives back a trip's start and its length, as a model from `Table.encode` receives them."""
    nodes = [node("Concat", ["Start", "Trip_km"], ["y"], axis=1)]
    inputs = [floats("Start", ["N", 3]), floats("Trip_km", ["N", 1])]
    columns = {
        "Start": {"column": "Start", "kind": kind},
        "Trip_km": {"column": "Trip km", "kind": "number"},
    }
    model = model_of(nodes, inputs, [floats("y", ["N", 4])])
    return with_metadata(model, columns=json.dumps(columns))


def onnx_models():
    return {
        **{f"identity_{dtype}": identity(dtype) for dtype in DTYPES.split()},
        "double": with_metadata(times(2), columns='["of another tool"]'),
        "dated": records("date"),
        "timed": records("time"),
        "triple": times(3),
        "renumbered": times(4, x="input_layer_1", y="other"),
        "renamed": times(5, x="other"),
        "wider": times(5, shape=["N", 3]),
        "one_row": times(5, shape=[1, 2]),
        "diverged": times(np.nan),
        "classes": with_metadata(times(5), class_names='["no", "yes"]'),
        "ab": difference("a", "b"),
        "ba": difference("b", "a"),
        "words": word_counter(),
        "stalling": stalling(),
        "averaging": stalling(
            node("ReduceMean", ["product"], ["mean"], axes=[0]),
            node("Add", ["product", "mean"], ["shifted"]),
        ),
        "quantizing": stalling(
            node("DynamicQuantizeLinear", ["product"], ["bytes", "scale", "shift"]),
            node("DequantizeLinear", ["bytes", "scale", "shift"], ["rounded"]),
        ),
        "mixing_large_numbers": stalling(
            node("ReduceMax", ["product"], ["largest"]),
            node("Max", ["largest", "far"], ["bound"]),
            node("Div", ["product", "bound"], ["shrunk"]),
        ),
    }


def save(folder, function, spec, variable=None, signature="serving_default"):
    module = tf.Module()
    module.variable = variable
    traced = tf.function(function, input_signature=[spec], autograph=False)
    tf.saved_model.save(module, str(folder), signatures={signature: traced})


def write(folder):
    for name, model in onnx_models().items():
        onnx.save(model, folder / f"{name}.onnx")
    rows = tf.TensorSpec([None, 2], name="input_layer")
    two, three = tf.Variable(2.0), tf.Variable(3.0)
    save(folder / "double", lambda x: {"dense": x * two}, rows, two)
    save(folder / "triple", lambda x: {"dense": x * three}, rows, three)
    calls = tf.Variable(0.0)
    save(folder / "counting", lambda x: {"y": x * calls.assign_add(1.0)}, rows, calls)
    texts = tf.TensorSpec([None], tf.string, name="data")
    save(
        folder / "bytes",
        lambda x: {"same_bytes": x, "length": tf.strings.length(x)},
        texts,
        signature="measure",
    )
