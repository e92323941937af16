"""Why a model has no ONNX file."""


class NotConvertibleError(ValueError):
    """ONNX cannot hold the model, or the file does not give the model's answers."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason} Export a SavedModel instead, to a path without .onnx.")


class NodeError(Exception):
    """A node does not convert or run. `where` is any text that holds the node's name."""

    def __init__(self, reason: str, where: str) -> None:
        super().__init__(reason)
        self.where = where
