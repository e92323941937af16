"""Classes that stand for Keras's own, and whose instances come adopted."""

from typing import Any

import keras

from keras_compat.adoption import adopt
from keras_compat.training.methods import Training


class Facade(type):
    """Calling a facade makes an instance of Keras's class; deriving from one derives from it.

    Keras rewrites the bases of a functional model's classes, so a facade cannot be a real base.
    """

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> "Facade":
        real_bases: list[type] = []
        for base in bases:
            original = _original(base)
            if original is not base and issubclass(original, keras.Model):
                real_bases.append(Training)
            real_bases.append(original)
        return super().__new__(cls, name, tuple(real_bases), body)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return adopt(type.__call__(_original(cls), *args, **kwargs))

    def __eq__(cls, other: object) -> bool:
        return isinstance(other, type) and _original(cls) is _original(other)

    def __hash__(cls) -> int:
        return type.__hash__(_original(cls))

    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(_original(cls), instance)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(_original(cls), subclass)


def facade(original: type, module: str) -> Any:
    def from_config(*args: Any, **kwargs: Any) -> Any:
        return adopt(original.from_config(*args, **kwargs))  # type: ignore[attr-defined]

    body = {
        "_stands_for": original,
        "__doc__": original.__doc__,
        "__module__": module,
        "from_config": staticmethod(from_config),
    }
    return Facade(original.__name__, (original,), body)


def _original(cls: type) -> type:
    original: type = vars(cls).get("_stands_for", cls)
    return original
