"""The built-in rules, a file to a family. Importing a family adds its rules to the table."""

from gradients.rules import (  # noqa: F401
    activations,
    arithmetic,
    complex_numbers,
    contractions,
    convolutions,
    elementary,
    gathering,
    linear_algebra,
    non_differentiable,
    normalization,
    pooling,
    recurrent,
    reductions,
    resizing,
    segments,
    shapes,
    slicing,
    tensor_lists,
)
