"""ONNX files such as other tools write, for tests/dotnet/serving/OnnxCases.cs."""

import numpy as np
import onnx
from onnx import TensorProto as Type
from onnx.helper import make_graph, make_model, make_opsetid
from onnx.helper import make_node as node
from onnx.helper import make_tensor_value_info as tensor
from onnx.numpy_helper import from_array

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 string"
KERNEL = np.arange(12, dtype="float32").reshape(4, 3)


def floats(name, shape=("N",)):
    return tensor(name, Type.FLOAT, shape)


def model_of(nodes, inputs, outputs, **constants):
    initializers = [from_array(np.asarray(value), name) for name, value in constants.items()]
    opsets = [make_opsetid("", 15), make_opsetid("ai.onnx.ml", 1), make_opsetid("other", 1)]
    graph = make_graph(nodes, "graph", inputs, outputs, initializers)
    return make_model(graph, opset_imports=opsets, ir_version=8)


def product():
    """Its kernel is listed among the inputs, as old exporters did."""
    inputs = [floats("x", ["N", 4]), floats("kernel", [4, 3])]
    nodes = [node("MatMul", ["x", "kernel"], ["y"])]
    return model_of(nodes, inputs, [floats("y", ["N", 3])], kernel=KERNEL)


def with_external_kernel(location):
    model = product()
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], str(location))
    model.graph.initializer[0].ClearField("raw_data")
    return model


def with_external_kernel_in_a_branch(location):
    kernel = with_external_kernel(location).graph.initializer[0]
    constant = node("Constant", [], ["k"], value=kernel)
    branch = make_graph([constant], "branch", [], [floats("k", [4, 3])])
    choice = node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)
    return model_of([choice], [tensor("c", Type.BOOL, [])], [floats("y", [4, 3])])


def identity(dtype):
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(object if dtype == "string" else dtype))
    ends = [[tensor(name, code, None)] for name in "xy"]
    return model_of([node("Identity", ["x"], ["y"])], *ends)


def classifier():
    """The outputs of scikit-learn's converter, and a list of tensors."""
    helper = onnx.helper
    score = helper.make_map_type_proto(Type.INT64, helper.make_tensor_type_proto(Type.FLOAT, []))
    nodes = [
        node("ArgMax", ["x"], ["label"], axis=1, keepdims=0),
        node("ZipMap", ["x"], ["scores"], domain="ai.onnx.ml", classlabels_int64s=[3, 5, 7]),
        node("SplitToSequence", ["x"], ["rows"]),
    ]
    outputs = [
        helper.make_tensor_sequence_value_info("rows", Type.FLOAT, None),
        tensor("label", Type.INT64, [None]),
        helper.make_value_info("scores", helper.make_sequence_type_proto(score)),
    ]
    return model_of(nodes, [floats("x", [None, 3])], outputs)


def counting():
    """Adds 1 as often as it is told."""
    ends = [tensor("i", Type.INT64, []), tensor("go", Type.BOOL, []), floats("sum", [])]
    steps = [node("Identity", ["go"], ["on"]), node("Add", ["sum", "one"], ["next"])]
    body = make_graph(steps, "body", ends, [tensor("on", Type.BOOL, []), floats("next", [])])
    loop = node("Loop", ["n", "", "zero"], ["y"], body=body)
    numbers = {"zero": np.float32(0), "one": np.float32(1)}
    return model_of([loop], [tensor("n", Type.INT64, [])], [floats("y", [])], **numbers)


def recurrent():
    weights = np.ones((1, 6, 2), "float32")
    step = node("GRU", ["x", "w", "w"], ["y"], hidden_size=2)
    return model_of([step], [floats("x", [None, None, 2])], [floats("y", None)], w=weights)


def arithmetic(*shapes):
    nodes = [node("Sub", ["z:0", "é"], ["less"]), node("Cast", ["less"], ["b"], to=Type.BFLOAT16)]
    outputs = [floats("less"), tensor("b", Type.BFLOAT16, ["N"])]
    return model_of(nodes, list(map(floats, ["z:0", "é"], shapes)), outputs)


def models(folder):
    integers = [tensor(name, Type.INT32, [None]) for name in "aby"]
    lists = [onnx.helper.make_tensor_sequence_value_info("list", Type.FLOAT, None)]
    length = [tensor("n", Type.INT64, [1])], [floats("y", [None])]
    return {
        **{f"identity_{dtype}": identity(dtype) for dtype in DTYPES.split()},
        "product": product(),
        "classifier": classifier(),
        "counting": counting(),
        "recurrent": recurrent(),
        "scaled": arithmetic(["N"], []),
        "rows": arithmetic(["N"], ["N"]),
        "quotient": model_of([node("Div", ["a", "b"], ["y"])], integers[:2], integers[2:]),
        "zeros": model_of([node("ConstantOfShape", ["n"], ["y"])], *length),
        "unknown_op": model_of([node("Guess", ["n"], ["y"], domain="other")], *length),
        "list_input": model_of([node("SequenceAt", ["list", "i"], ["y"])], lists, length[1], i=0),
        "external": with_external_kernel("data/kernel.bin"),
        "external_missing": with_external_kernel("nothing.bin"),
        "external_short": with_external_kernel("data/short.bin"),
        "external_above": with_external_kernel("../kernel.bin"),
        "external_absolute": with_external_kernel(folder.parent / "kernel.bin"),
        "external_linked": with_external_kernel("link/kernel.bin"),
        "external_nested": with_external_kernel_in_a_branch("../kernel.bin"),
    }


def write(folder):
    (folder / "data").mkdir(parents=True)
    for place in (folder / "data", folder.parent):
        KERNEL.tofile(place / "kernel.bin")
    KERNEL[:1].tofile(folder / "data/short.bin")
    (folder / "link").symlink_to(folder.parent, target_is_directory=True)
    for name, model in models(folder).items():
        (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
