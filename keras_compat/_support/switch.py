"""The one switch for the lowerings, the training loop and automatic XLA."""

import os

_VARIABLE = "KERAS_COMPAT_ACCELERATION"
_VALUES = {"": True, "1": True, "on": True, "true": True, "0": False, "off": False, "false": False}


def _from_environment() -> bool:
    value = os.environ.get(_VARIABLE, "").strip().lower()
    if value not in _VALUES:
        raise ValueError(f"{_VARIABLE} must be 0 or 1. It is {os.environ[_VARIABLE]!r}.")
    return _VALUES[value]


_enabled = _from_environment()


def set_acceleration(enabled: bool) -> None:
    """Turn the fused layers, our loop and automatic XLA on or off, for every model and thread.

    With them off, Keras's own forms and loop run. Gradients still come from the registry.
    """
    if not isinstance(enabled, bool):
        raise TypeError(f"Expected True or False. Received: {enabled!r}")
    global _enabled
    _enabled = enabled


def is_accelerated() -> bool:
    """What `set_acceleration` was last given, or else what KERAS_COMPAT_ACCELERATION says."""
    return _enabled
