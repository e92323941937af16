"""Classes that stand for Keras's own, and whose instances come adopted."""

import inspect
from abc import ABCMeta
from collections.abc import Callable
from typing import Any

import keras

from keras_compat._adoption.adopting import Adopted, adopt


class Facade(ABCMeta):
    """Calling a facade makes an instance of Keras's class; deriving from one derives from it.

    Keras rewrites the bases of a functional model's classes, so a facade cannot be a real base.
    This metaclass is also ABC's, so that a subclass can be abstract.
    """

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **keywords: Any
    ) -> "Facade":
        real_bases: list[type] = []
        for base in bases:
            original = _original(base)
            if original is not base and issubclass(original, keras.Model):
                real_bases.append(Adopted)
            real_bases.append(original)
        return super().__new__(cls, name, tuple(real_bases), body, **keywords)

    def mro(cls) -> list[type]:
        """Each facade comes just after its class, so that `super(facade, self)` skips it."""
        order = super().mro()
        if "_stands_for" in vars(cls):
            return order
        real = [base for base in order if "_stands_for" not in vars(base)]
        return [it for base in real for it in (base, *_FACADES.get(id(base), ()))]

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        make = vars(cls).get("_make")
        return adopt(make(*args, **kwargs) if make else super().__call__(*args, **kwargs))

    @property
    def __signature__(cls) -> inspect.Signature:
        if make := vars(cls).get("_make"):
            return inspect.signature(make)
        return inspect.signature(cls.__init__.__get__(cls))  # type: ignore[misc]

    def __eq__(cls, other: object) -> bool:
        return isinstance(other, type) and _original(cls) is _original(other)

    def __hash__(cls) -> int:
        return type.__hash__(_original(cls))

    def __instancecheck__(cls, instance: object) -> bool:
        original = _original(cls)
        return (
            super().__instancecheck__(instance)
            if original is cls
            else isinstance(instance, original)
        )

    def __subclasscheck__(cls, subclass: type) -> bool:
        original = _original(cls)
        return (
            super().__subclasscheck__(subclass)
            if original is cls
            else issubclass(subclass, original)
        )


_FACADES: dict[int, list[type]] = {}


def facade(original: type, module: str, make: Callable[..., Any] | None = None) -> Any:
    """`make` takes the place of the class's constructor."""

    def from_config(cls: type, *args: Any, **kwargs: Any) -> Any:
        # A subclass gets here only if Keras's class inherits the method.
        owner: Any = original if cls is made else super(made, cls)
        return adopt(owner.from_config(*args, **kwargs))

    body = {
        "_stands_for": original,
        "_make": make or original,
        "__doc__": original.__doc__,
        "__module__": module,
        "from_config": classmethod(from_config),
    }
    made: Any = Facade(original.__name__, (original,), body)
    _FACADES[id(original)] = [made]
    return made


def _original(cls: type) -> type:
    original: type = vars(cls).get("_stands_for", cls)
    return original
