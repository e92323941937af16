"""Names what a file or folder is when it is no model that we open, with the way forward."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from keras_compat._files.errors import Refusal

_SERVE_ONNX = "serve that with Predictor.Load in C#, or with ONNX Runtime"
_UNPACK = "Unpack it first."
_ORIGINAL = "Load the model that it was converted from."

_PYTORCH = ("a PyTorch file", f"Export it with torch.onnx.export, and {_SERVE_ONNX}.")
_CHECKPOINT = (
    "part of a TensorFlow checkpoint, which holds weights but no Keras model",
    "Restore it in the program that wrote it, and save a SavedModel or an .h5 file there.",
)
_SAFETENSORS = (
    "a safetensors file, which holds weights but no Keras model",
    f"Export its model to ONNX with the library that wrote it, and {_SERVE_ONNX}.",
)
_TENSORFLOW_JS = (
    "part of a TensorFlow.js model",
    "Load the original, or convert it back with `tensorflowjs_converter --output_format=keras`.",
)
_PART = ("only one part of a SavedModel", "Pass the folder that holds saved_model.pb.")
_NUMPY = ("a NumPy file, which holds arrays but no model", "Give weights to set_weights.")

# The first row that matches the start of a file names it.
_BY_START = {
    rb"version https://git-lfs": ("a Git LFS pointer", "Fetch the real file with `git lfs pull`."),
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|!--|\?xml)": (
        "an HTML or XML page",
        "A download may have fetched a page about the file: use the link to the raw file.",
    ),
    rb"....TFL3": ("a TensorFlow Lite (LiteRT) model", f"{_ORIGINAL} Or run it with LiteRT."),
    rb"\x08[\x02-\x20][\x12\x1a\x22\x28\x32\x3a\x42]": (
        "an ONNX model",
        "Open it with Predictor.Load in C#, or with ONNX Runtime.",
    ),
    rb"\x08\x01\x12": _PART,
    rb'....\0\0\0\0\{\s*"': _SAFETENSORS,
    rb"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46": _PYTORCH,
    rb"\x80[\x02-\x05]": (
        "a Python pickle, which could run code",
        "If you trust it, unpickle it in Python, and save the model as a .keras file.",
    ),
    rb"GGUF": ("a GGUF model", "Run it with llama.cpp."),
    rb"\x93NUMPY": _NUMPY,
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar": (
        "a compressed file or a tar archive",
        _UNPACK,
    ),
    rb"model_checkpoint_path:": _CHECKPOINT,
    rb"(?m)([^\0]*\n)?class_name: \w": (
        "an architecture in YAML",
        "Convert it to JSON, and pass that with its weights file.",
    ),
}
# These have no mark in their content.
_BY_NAME = {
    r"variables\.(index|data-.*)|(saved_model|keras_metadata|fingerprint)\.pb(txt)?": _PART,
    r"checkpoint|.*\.(index|meta|ckpt|data-\d+-of-\d+)": _CHECKPOINT,
    r"group\d+-shard\d+of\d+(\.bin)?": _TENSORFLOW_JS,
    r".*\.safetensors": _SAFETENSORS,
    r"data\.pkl|pytorch_model.*\.bin|.*\.pth?": _PYTORCH,
    r".*\.npy": _NUMPY,
    r".*\.(mlmodel|caffemodel|ort)": ("a model of another runtime", _ORIGINAL),
}
_MODEL_NAME = re.compile(r"saved_model\.pb|model\.weights\.h5|.*\.(keras|h5|hdf5|pb|onnx)")


def file(path: Path, start: bytes) -> Refusal | None:
    by_start = (row for mark, row in _BY_START.items() if re.match(mark, start, re.DOTALL))
    if row := next(by_start, None) or _by_name(path.name):
        return Refusal(f"The file is {row[0]}", row[1])
    return None


def json_object(content: dict[str, object]) -> Refusal:
    if "modelTopology" in content:
        return Refusal(f"The JSON is {_TENSORFLOW_JS[0]}", _TENSORFLOW_JS[1])
    if "weight_map" in content:
        return weights_only()
    return Refusal("The JSON is not a Keras architecture: it lacks class_name or config")


def weights_only() -> Refusal:
    return Refusal(
        "The file holds weights but no architecture",
        "Load it into a model, or pass it as the weights of a JSON architecture.",
    )


def checkpoint_prefix() -> Refusal:
    return Refusal(f"The path names files that are {_CHECKPOINT[0]}", _CHECKPOINT[1])


def folder(path: Path, otherwise: str) -> Refusal:
    inside = [*path.iterdir(), *path.glob("*/saved_model.pb")]
    names = [entry.relative_to(path).as_posix() for entry in inside]
    return _holder("folder", names, "Pass that.") or Refusal(otherwise)


def archive(names: Iterable[str], otherwise: str) -> Refusal:
    return _holder("zip archive", names, _UNPACK) or Refusal(otherwise)


def _holder(kind: str, names: Iterable[str], advice: str) -> Refusal | None:
    paths = sorted(map(PurePosixPath, names), key=lambda path: path.name != "saved_model.pb")
    for path in paths:
        if _MODEL_NAME.fullmatch(path.name):
            model = path.parent if path.name == "saved_model.pb" and path.parent.name else path
            return Refusal(f"The {kind} is not itself a model, but holds {model}", advice)
    for path in paths:
        if row := _by_name(path.name):
            return Refusal(f"The {kind} holds {path}, {row[0]}", row[1])
    return None


def _by_name(name: str) -> tuple[str, str] | None:
    return next((row for pattern, row in _BY_NAME.items() if re.fullmatch(pattern, name)), None)
