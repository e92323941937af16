"""The steps from a model to a checked ONNX file."""

import json
from typing import Any

from keras_compat._files.export.endpoint import Endpoint
from keras_compat._files.export.onnx import (
    checking,
    conversion,
    examples,
    quantizing,
    runtime,
    tracing,
)

DEFAULT_TOLERANCE = 0.15


def build(
    endpoint: Endpoint,
    quantize: str | None = None,
    sample: Any = None,
    tolerance: float | None = None,
    opset_version: int | None = None,
) -> tuple[bytes, float | None]:
    """The file's content, and how far quantizing moved its answers. Takes `export`'s options."""
    _require_valid(quantize, sample, tolerance)
    rows = None if sample is None else examples.from_sample(sample, endpoint.sample_specs)
    metadata = endpoint.metadata()
    if endpoint.class_names is not None:
        metadata["class_names"] = json.dumps(endpoint.class_names)
    trace = tracing.trace(endpoint, opset_version)
    with trace.naming_layers():
        model = runtime.simplified(conversion.convert(trace, opset_version), trace.weights)
        for key, value in metadata.items():
            model.metadata_props.add(key=key, value=value)
        content: bytes = model.SerializeToString()
        checking.require_agreement(endpoint, model, content, rows)
    if rows is None or quantize is None:
        return content, None

    quantizing.to_int8(model)
    quantized = model.SerializeToString()
    batches = list(map(endpoint.for_graph, examples.in_batches(rows, endpoint.sample_specs)))
    moved = checking.movement(content, quantized, batches)
    allowed = DEFAULT_TOLERANCE if tolerance is None else tolerance
    if not moved <= allowed:
        raise ValueError(
            f"In int8 the answers on the sample moved by {moved:.3g} of their size, and the "
            f"tolerance is {allowed:g}. Raise the tolerance, or export without quantize."
        )
    return quantized, moved


def _require_valid(quantize: str | None, sample: Any, tolerance: float | None) -> None:
    if quantize not in (None, "int8"):
        raise ValueError(f'quantize takes "int8". Received: {quantize!r}')
    if quantize and sample is None:
        raise ValueError("quantize needs a sample: real inputs on which to compare the answers.")
    if tolerance is not None and quantize is None:
        raise ValueError("tolerance says how far quantize may move the answers. Give both.")
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more. Received: {tolerance}")
