"""The modules that pickles and model files of earlier releases name, and what those hold."""

import importlib
import sys
from types import ModuleType

# Only ever add a row. Beside each name stands the module that has it now.
_MOVED = {
    "adoption": {"adopt": "_adoption.adopting", "_restore": "_adoption.adopting"},
    "encodings": {"OneBlob": "layers"},
    "explaining": {"explain": "_adoption.explaining"},
    "files": {},
    "files.checkpoints": {"BackupAndRestore": "callbacks", "ModelCheckpoint": "callbacks"},
    "files.weights": {"load_weights": "saving"},
    "files.writing": {"save_model": "saving", "save_weights": "saving"},
    "fused_ops": {"fused_batch_norm": "ops"},
    "switch": {"is_accelerated": "_support.switch", "set_acceleration": "_support.switch"},
}


def make_importable() -> None:
    for old, names in _MOVED.items():
        module = sys.modules[f"keras_compat.{old}"] = ModuleType(f"keras_compat.{old}")
        for name, home in names.items():
            setattr(module, name, getattr(importlib.import_module(f"keras_compat.{home}"), name))
