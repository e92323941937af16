"""Process-wide settings. Keras keeps them for each thread, but C# moves between threads."""

import collections
import functools
import random
import threading
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from bridge import _private
from bridge.calls import resolve
from bridge.calls.runtime.errors import StateError

_published: dict[str, Any] = {}  # replaced at each change, never changed
_this_thread = threading.local()  # it lasts as long as Keras's own state for the thread


def change(function: str, *arguments: Any) -> None:
    resolve(function)(*arguments)
    _publish()


def _publish() -> None:
    """Make this thread's settings the ones that every thread takes on."""
    global _published
    # Shared counters, or two threads would each name their first layer "dense".
    _private.get_setting(_private.LAYER_NAME_COUNTERS, collections.defaultdict(int), True)
    _published = {name: _private.get_setting(name) for name in _private.THREAD_SETTINGS}


def apply_to_this_thread() -> None:
    if not _published:
        _publish()
    # Only once, or a call from within a trace would drop the seed generator that the trace made.
    if getattr(_this_thread, "settings", None) is not _published:
        _this_thread.settings = _published
        for name, value in _this_thread.settings.items():
            _private.set_setting(name, value)


def set_random_seed(seed: int) -> None:
    keras.utils.set_random_seed(seed)
    # Made now, so that the threads share one. Making it must not use up a random number,
    # or the layers that follow would start unlike those of the same program in Python.
    state = random.getstate()
    _private.make_global_seed_generator()
    random.setstate(state)


def policy_name() -> str:
    return str(keras.mixed_precision.global_policy().name)


def list_devices() -> list[str]:
    return [it.name.removeprefix("/physical_device:") for it in tf.config.get_visible_devices()]


def device_name(name: str) -> str:
    short = name.upper().removeprefix("/").removeprefix("DEVICE:")
    return short if ":" in short else f"{short}:0"


def device_scope(name: str) -> Callable[[], Any]:
    wanted = device_name(name)
    # TensorFlow would quietly use the CPU in place of a device that is not there.
    if wanted not in list_devices():
        raise ValueError(f"There is no device {name!r}. The devices: {', '.join(list_devices())}.")
    return functools.partial(tf.device, wanted)


def use_cpu_only() -> None:
    _require_unused("Hiding the GPUs")
    tf.config.set_visible_devices([], "GPU")


def enable_memory_growth() -> None:
    _require_unused("GPU memory growth")
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)


def _require_unused(request: str) -> None:
    if _private.devices_are_fixed():
        raise StateError(
            f"{request} comes too late: TensorFlow has set up its devices. "
            "Ask before the first tensor, layer or seed, or in KerasRuntime.Start."
        )
