"""Puts ONNX Runtime's native library beside a published application."""

import importlib.util
import re
import shutil
from pathlib import Path

from bridge.tooling.sdk import ToolError

_LIBRARY = re.compile(r"(lib)?onnxruntime\.(dll|so[.\d]*|[.\d]*dylib)")
_NOTICES = ("LICENSE", "ThirdPartyNotices.txt")


def add_runtime(folder: Path) -> Path:
    """Copies this environment's library and its licences, and returns the library's new path."""
    if not folder.is_dir():
        raise ToolError(f"There is no folder {folder}. Publish the application first.")
    library = _installed_library()
    for notice in _NOTICES:
        shutil.copyfile(library.parents[1] / notice, folder / f"onnxruntime-{notice}")
    # With no version in its name, it replaces an older copy. A running service keeps the old file.
    target = folder / re.sub(r"(\.\d+)+", "", library.name)
    partial = folder / f".{target.name}.partial"
    try:
        shutil.copyfile(library, partial)
        return partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _installed_library() -> Path:
    spec = importlib.util.find_spec("onnxruntime")
    files = Path(spec.origin).with_name("capi").glob("*") if spec and spec.origin else []
    for path in files:
        if _LIBRARY.fullmatch(path.name):
            return path
    raise ToolError("This environment has no ONNX Runtime library. Run: pip install onnxruntime")
