"""A checkpoint's tensors, each read when it is taken. One that nothing takes is an error."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from keras_compat._pretrained.repository import Repository

Array = NDArray[np.float32]

_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
_FLOATS = ("F64", "F32", "F16", "BF16")  # NumPy knows the last once TensorFlow is imported
_BUFFERS = ("*.position_ids", "*.token_type_ids", "*.num_batches_tracked")


class Weights:
    """Tensors by name.

    A name loses the family's `prefix`, which checkpoints have only under a head. It gains `under`,
    which tells apart the layers of a model that has several checkpoints.
    """

    def __init__(self, source: str, files: list[safe_open], prefix: str, under: str) -> None:
        self.source = source
        self._left: dict[str, tuple[safe_open, str]] = {}
        for file in files:
            for stored in file.keys():  # type: ignore[no-untyped-call]  # noqa: SIM118
                name = under + stored.removeprefix(f"{prefix}.")
                name = re.sub(r"(?<=\.)(gamma|beta)$", lambda old: _OLD_NAMES[old[0]], name)
                if name in self._left:
                    raise ValueError(f"{source} holds the tensor {name} twice.")
                self._left[name] = file, stored
        self.drop(*_BUFFERS)

    def take(self, name: str, *shape: int | None) -> Array:
        """The tensor as float32. It must have this shape, in which None is any size."""
        if name not in self._left:
            raise ValueError(
                f"{self.source} lacks the tensor {name}, which its config.json calls for. "
                "Check that the weights and the config are of the same model."
            )
        file, stored = self._left.pop(name)
        header = file.get_slice(stored)  # type: ignore[no-untyped-call]
        found, dtype = tuple(header.get_shape()), header.get_dtype()
        if dtype not in _FLOATS:
            raise ValueError(
                f"The tensor {name} of {self.source} is {dtype}. Load weights that are not "
                "quantized, and quantize when you export."
            )
        fits = (want in (None, size) for want, size in zip(shape, found, strict=True))
        if len(found) != len(shape) or not all(fits):
            raise ValueError(
                f"The tensor {name} of {self.source} has shape {found}, where the model needs "
                f"{shape}. Check that the weights and the config are of the same model."
            )
        return np.asarray(file.get_tensor(stored), np.float32)  # type: ignore[no-untyped-call]

    def drop(self, *patterns: str) -> None:
        """Leaves out, on purpose, the tensors not yet taken that match."""
        for name in list(self._left):
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                del self._left[name]

    def require_all_taken(self) -> None:
        if left := sorted(self._left):
            more = f" and {len(left) - 5} more" if len(left) > 5 else ""
            raise ValueError(
                f"{self.source} has tensors that its architecture does not use: "
                f"{', '.join(left[:5])}{more}. Without them it would answer differently. Check "
                "`architectures` and the number of layers in its config.json."
            )


@contextmanager
def open_weights(
    repository: Repository, folder: str = "", prefix: str = "", under: str = ""
) -> Iterator[Weights]:
    with ExitStack() as stack:
        files = []
        for path in repository.weight_files(folder):
            try:
                # A mapped file's pages would stay in memory, beside the model's copy of them.
                file = safe_open(path, "numpy", backend="pread")
            except SafetensorError as error:
                raise ValueError(
                    f"{path.name} of {repository.name} is not a whole safetensors file ({error}). "
                    f"Delete {path.resolve()} and download it again. In a git clone, "
                    "run `git lfs pull`."
                ) from None
            files.append(stack.enter_context(file))
        weights = Weights(repository.name, files, prefix, under)
        yield weights
        weights.require_all_taken()
