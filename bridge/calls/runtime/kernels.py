"""Keeps TensorFlow's cache of kernels from growing with every model that a process makes.

It caches a kernel for each variable's name and never drops one, which is some 300 KB a model.
"""

import itertools

from bridge import _private

_MODELS_BETWEEN_CLEARINGS = 64
_models = itertools.count(1)


def note_new_model() -> None:
    """What is still in use is made again when it next runs."""
    if next(_models) % _MODELS_BETWEEN_CLEARINGS == 0:
        _private.clear_kernel_cache()
