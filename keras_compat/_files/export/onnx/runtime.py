"""What ONNX Runtime does for an export: it simplifies the graph, and it runs the file."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from keras_compat._files.export.errors import NodeError

_FATAL_ONLY = 4


class Session:
    """Runs a file as a service would."""

    def __init__(self, content: bytes) -> None:
        with _failing_by_node():
            self._session = onnxruntime.InferenceSession(
                content, _options(), ["CPUExecutionProvider"]
            )

    def run(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        names = [entry.name for entry in self._session.get_inputs()]
        with _failing_by_node():
            return list(self._session.run(None, dict(zip(names, inputs, strict=True))))


def simplified(model: onnx.ModelProto, weights: dict[str, np.ndarray]) -> onnx.ModelProto:
    """With the weights in, constants and batch normalization folded, and transposes cancelled."""
    with tempfile.TemporaryDirectory(prefix="keras-compat-") as folder:
        source, result = Path(folder, "source.onnx"), Path(folder, "result.onnx")
        _attach(weights, model.graph, Path(folder, "weights"))
        source.write_bytes(model.SerializeToString())
        options = _options()
        # This level writes only standard nodes, and the same ones on every processor.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(result)
        options.add_session_config_entry("session.disable_prepacking", "1")
        with _failing_by_node():
            # A MatMul is what gets quantized. The runtime makes its Gemm when it loads the file.
            onnxruntime.InferenceSession(
                source, options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"]
            )
        simple = onnx.load(result)
    del simple.opset_import[:]  # it lists every domain that it knows
    simple.opset_import.extend(model.opset_import)
    _share_shapes(simple.graph)
    return simple


def _share_shapes(graph: onnx.GraphProto) -> None:
    """Reads equal shapes from one tensor, so that on loading all layers come to share one mask."""
    axes = {
        entry.name: tuple(x.dim_param or x.dim_value for x in entry.type.tensor_type.shape.dim)
        for entry in graph.value_info
    }
    first: dict[tuple[str | int, ...], str] = {}
    for node in graph.node:
        if node.op_type == "Shape" and (shape := axes.get(node.input[0])) and all(shape):
            node.input[0] = first.setdefault(shape, node.input[0])


def _attach(weights: dict[str, np.ndarray], graph: onnx.GraphProto, path: Path) -> None:
    """Makes constants of the inputs that are weights. In a file, they are not copied to be read."""
    with path.open("wb") as file:
        for entry in [entry for entry in graph.input if entry.name in weights]:
            graph.input.remove(entry)
            weight = weights[entry.name]
            if weight.dtype == object:
                graph.initializer.append(onnx.numpy_helper.from_array(weight, entry.name))
                continue
            tensor = graph.initializer.add(
                name=entry.name,
                dims=weight.shape,
                data_type=entry.type.tensor_type.elem_type,
                data_location=onnx.TensorProto.EXTERNAL,
            )
            place = {"location": path.name, "offset": file.tell(), "length": weight.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(weight.tobytes())
            file.write(bytes(-file.tell() % 64))  # the next one is aligned


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


@contextlib.contextmanager
def _failing_by_node() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # its exceptions have no common base
        raise NodeError(f"ONNX Runtime says {str(error).strip()!r}", str(error)) from error
