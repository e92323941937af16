"""Decodes the values that JSON has no form for. `.h5` and `.keras` files spell them differently."""

from typing import Any


def decode(value: Any, only_tuples: bool = False) -> Any:
    """A copy with tuples, shapes, arrays and slices as plain Python values."""
    if isinstance(value, list):
        return [decode(item, only_tuples) for item in value]
    if not isinstance(value, dict):
        return value
    value = {key: decode(item, only_tuples) for key, item in value.items()}
    kind = value.get("class_name")
    if kind == "__tuple__" and "items" in value:
        return tuple(value["items"])
    if only_tuples:
        return value
    body = value.get("config", value)
    match kind:
        case "__tuple__":
            return tuple(body["value"] if isinstance(body, dict) else body)
        case "TensorShape":
            return value["items"]
        case "__numpy__" | "__tensor__" | "__bytes__" | "ndarray":
            return body["value"]
        case "__slice__":
            return body
    return value
