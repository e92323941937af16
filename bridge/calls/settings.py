"""Process-wide settings. Keras keeps them for each thread, but C# moves between threads."""

import collections
import functools
import random
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from bridge import _private
from bridge.calls import resolve
from bridge.calls.errors import StateError

_published: dict[str, Any] = {}


def change(function: str, *arguments: Any) -> None:
    resolve(function)(*arguments)
    _publish()


def _publish() -> None:
    """Make this thread's settings the ones that every thread adopts."""
    # Shared counters, or two threads would each name their first layer "dense".
    _private.get_setting(_private.LAYER_NAME_COUNTERS, collections.defaultdict(int), True)
    _published.update({name: _private.get_setting(name) for name in _private.THREAD_SETTINGS})


def adopt() -> None:
    if not _published:
        _publish()
    for name, value in list(_published.items()):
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
    return [device.name.removeprefix("/physical_device:") for device in _visible()]


def device_scope(name: str) -> Callable[[], Any]:
    wanted = name.upper().removeprefix("/").removeprefix("DEVICE:")
    wanted += "" if ":" in wanted else ":0"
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


def _visible() -> list[Any]:
    return list(tf.config.get_visible_devices())


def _require_unused(request: str) -> None:
    if _private.devices_are_fixed():
        raise StateError(
            f"{request} comes too late: TensorFlow has set up its devices. "
            "Ask before the first tensor, layer or seed, or in KerasRuntime.Start."
        )
