"""Describes a Python exception for .NET, cause first."""

import builtins
import re
import traceback
from types import TracebackType

import tensorflow as tf


class StateError(RuntimeError):
    """The call is fine, but not now."""


_KINDS: list[tuple[str, tuple[type[BaseException], ...]]] = [
    ("state", (StateError,)),
    ("missing file", (FileNotFoundError,)),
    ("permission", (PermissionError,)),
    ("io", (OSError,)),
    ("argument", (ValueError, TypeError, IndexError, tf.errors.InvalidArgumentError)),
]
_NOISE = re.compile(
    r"\x1b\[\d+m"  # terminal styles
    r"|Could not automatically infer the output shape / dtype .* Error encountered:\n\n"
    r"|\{\{function_node [^}]*\}\} "
    r"|\n\s*\[\[.*\]\].*"  # the path to a node
    r"| name: *$"
    r"| for '\{\{node [^}]*\}\} = .*\)'"
    r"|^(Graph execution error:|Detected at node .*|in user code:|<stack traces unavailable>)$"
    r"|^ +File \".*(\n {8}.*)?",
    re.MULTILINE,
)
# How tf.data reports the error of a Python function that it called.
_FROM_PIPELINE = re.compile(
    r"\b(ValueError|TypeError|FileNotFoundError|PermissionError|OSError): (.*)\nTraceback "
)
_WRAPPER = re.compile(r"\s*(Exception encountered when calling .*)\n")

MAKE_PARTS_ONCE = (
    "Make layers and variables in the constructor or in Build, and keep them in fields."
)
# Messages that give advice for Python, or none, and what C# is told in their place.
_IN_CSHARP = {
    r"only supports singleton tf.Variables|Creating variables on a non-first call"
    r"|You cannot add new elements of state": (
        f"A layer or variable is made inside Call or a step, which may run again. {MAKE_PARTS_ONCE}"
    ),
    r"^(\S+) calls (\S+), which none of its layers holds.*": (
        rf"\1 calls \2, which none of its layers holds, so its weights would be neither trained "
        f"nor saved. {MAKE_PARTS_ONCE} If it is no part of the model, set its Trainable to false."
    ),
    r"Unknown variable: <Variable path=([^,]+)": (
        r"The optimizer was built without \1. After setting Trainable, call Compile again with a "
        "new optimizer. In a loop of your own, give Optimizer.Build all the variables first."
    ),
    r"^'SymbolicTensor' object has no attribute 'numpy'": (
        "A variable's value is read while a graph is being built, where it has none. Compute with "
        "Ops here. In an optimizer's UpdateStep, use Step and the learningRate argument."
    ),
    r"No loss to compute": (
        "No loss to compute. Give Compile a loss, call AddLoss, or override ComputeLoss. "
        "To be evaluated, a model with its own TrainStep needs one of those or its own TestStep."
    ),
    r"(?s)^<class 'keras.*Could not locate class '(\w+)'|^Could not locate class '(\w+)'": (
        r"Keras copies \1\2 here, which needs a factory. Give one in CustomObjects, and make this "
        "call within its Scope()."
    ),
    r"The RNN cell should have a `state_size`|All cells must have a `state_size`": (
        "A cell must be one of Keras's, such as Layers.LSTMCell, or derive from RecurrentCell."
    ),
}


def describe(error: BaseException, frames: TracebackType | None) -> tuple[str, str, str, str, int]:
    """Its kind, message, class name and traceback, and the number of the C# exception behind it."""
    report = "".join(traceback.format_exception(type(error), error, frames))
    number = _dotnet_number(error)
    if isinstance(error, tf.errors.OpError) and (inner := _FROM_PIPELINE.search(str(error))):
        error = getattr(builtins, inner[1])(inner[2])
    kind = next((kind for kind, types in _KINDS if isinstance(error, types)), "other")
    return kind, _printable(_cause_first(error)), type(error).__name__, _printable(report), number


def _dotnet_number(error: BaseException | None) -> int:
    """Keras may have replaced the error, and hidden the one that it was handling."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if marker := re.search(r"\[\.NET error (\d+)\]", str(error)):
            return int(marker[1])
        error = error.__cause__ or error.__context__
    return 0


def _cause_first(error: BaseException) -> str:
    text = _NOISE.sub("", str(error))
    places = []
    while wrapper := _WRAPPER.match(text):
        places.append(wrapper[1])
        text = text[wrapper.end() :]
    cause, _, details = text.strip().partition("\n\nArguments received")
    details = f"Arguments received{details}" if details else ""
    for pattern, advice in _IN_CSHARP.items():
        if found := re.search(pattern, cause):
            cause, details = found.expand(advice), ""
    message = "\n".join([cause or type(error).__name__, *reversed(places), details])
    return re.sub(r"\n\s*\n", "\n", message).strip()


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
