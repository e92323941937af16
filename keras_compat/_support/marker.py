"""The mark that a model is adopted, which also holds what we keep on it."""

from dataclasses import dataclass, field

from keras_compat._keras import Model
from keras_compat._support import switch

_ATTRIBUTE = "_keras_compat_adoption"


@dataclass
class Adoption:
    """It is no list or dict, which Keras would try to save.

    Attributes:
        left_to_the_user: The methods that the user had already put on this very instance.
        is_accelerated: How the switch stood when the model's functions were made.
        chose_jit: Whether `jit_compile` is the user's choice, and not what "auto" came to.
        is_resolving_jit: Whether the next value of `jit_compile` is what "auto" came to.
        obstacles: For each method that has run, why Keras's loop ran it, or None if ours did.
        predicting: What runs Keras's `predict_function` in our loop.
        prefixes: What the running fit remembers of the model's frozen start.
    """

    left_to_the_user: frozenset[str]
    is_accelerated: bool = field(default_factory=switch.is_accelerated)
    chose_jit: bool = False
    is_resolving_jit: bool = False
    obstacles: dict[str, str | None] = field(default_factory=dict)
    predicting: object = None
    prefixes: object = None


def mark(model: Model, adoption: Adoption) -> None:
    vars(model)[_ATTRIBUTE] = adoption


def is_adopted(model: Model) -> bool:
    return _ATTRIBUTE in vars(model)


def adoption_of(model: Model) -> Adoption:
    adoption: Adoption = vars(model)[_ATTRIBUTE]
    return adoption
