"""Makes a model's ONNX file. `building` has the steps in order."""

import os

# ONNX Runtime would otherwise report its use to its maker. It reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
