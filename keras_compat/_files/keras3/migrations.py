"""What earlier releases of Keras 3 wrote, and today's does not read."""

import inspect

import keras

from keras_compat._files import configs, migrating
from keras_compat._files.configs import Config
from keras_compat._files.keras2.values import decode
from keras_compat._files.migrating import (
    Change,
    Release,
    dropped,
    renamed,
    renamed_class,
    replaced_by,
)
from keras_compat._files.random_crop import CornerRandomCrop, ResizingRandomCrop


def _moved_to_constructor(**positions: int) -> Change:
    """These were arguments of an operator's one call, by name or at these positions."""

    def change(entry: Config) -> None:
        for call in entry.get("inbound_nodes", []):
            for name, position in sorted(positions.items(), key=lambda item: -item[1]):
                if name in call["kwargs"]:
                    entry["config"][name] = decode(call["kwargs"].pop(name))
                elif name not in entry["config"] and position < len(call["args"]):
                    entry["config"][name] = decode(call["args"].pop(position))

    return change


def _scale_moved_to_call(entry: Config) -> None:
    if "scale" in entry["config"]:
        entry["inbound_nodes"][0]["kwargs"]["scale"] = entry["config"].pop("scale")


def _shear_by_one_number(entry: Config) -> None:
    """The layer saves 0.1 as (-0.1, 0.1), and then refuses a negative number."""
    for name in ("x_factor", "y_factor"):
        match decode(entry["config"].get(name)):
            case (lower, upper) if lower == -upper:
                entry["config"][name] = upper


def _built_from_its_input(entry: Config) -> None:
    """An `.h5` file has no build config, and that of 3.0 may disagree with the input layer."""
    shape = entry["config"].get("build_input_shape")
    match entry["config"].get("layers"):
        case [{"class_name": "InputLayer", "config": {"batch_shape": shape}}, _, *_]:
            entry["build_config"] = {"input_shape": shape}
        case _ if shape:
            entry.setdefault("build_config", {"input_shape": shape})


def _vocabulary_as_text(entry: Config) -> None:
    """One that was given as bytes is saved in a form that the layer does not decode."""
    if isinstance(vocabulary := entry["config"].get("vocabulary"), list):
        entry["config"]["vocabulary"] = decode(vocabulary)


def _ends_without_lists(entry: Config) -> None:
    """A lone input or output was saved as a list of one, which a Sequential cannot pass on."""
    for ends in ("input_layers", "output_layers"):
        match entry["config"].get(ends):
            case [[str(), _, _] as end]:
                entry["config"][ends] = end


def _calls_without_training(entry: Config) -> None:
    """Each call was saved with its layer's default for `training`, which the model overrode.

    Today it would stay: images would be augmented in `predict`, and nothing dropped out in `fit`.
    """
    for layer in entry["config"]["layers"]:
        for call in layer["inbound_nodes"]:
            call["kwargs"].pop("training", None)


_SPELLINGS: migrating.Table = [
    # Until 3.2
    ("CtcLoss", renamed_class("CTCLoss")),
    # Until 3.5
    ("RandomRotation", dropped("value_range")),
    # Until 3.6
    ("OrthogonalInitializer", renamed_class("Orthogonal")),
    ("IdentityInitializer", renamed_class("Identity")),
    ("STFTInitializer", renamed_class("STFT")),
    # Until 3.10
    ("Array|OnesLike|ZerosLike", _moved_to_constructor(dtype=1)),
    ("FullLike", _moved_to_constructor(dtype=2)),
    ("Arange", _moved_to_constructor(dtype=3)),
    ("Scatter|Slice", _moved_to_constructor(shape=2)),
    ("SearchSorted", _moved_to_constructor(side=2)),
    ("Isclose", _moved_to_constructor(equal_nan=4)),
    ("DotProductAttention", _moved_to_constructor(flash_attention=6, attn_logits_soft_cap=7)),
    ("RMSNorm", _scale_moved_to_call),
    ("Threshold", renamed(threshold_value="threshold", value="default_value")),
    ("FFT", dropped("axis")),
    # Any release
    ("Sequential", _built_from_its_input),
    ("RandomShear", _shear_by_one_number),
    ("StringLookup|TextVectorization", _vocabulary_as_text),
]
# The same config means something else after the release that is the key.
_MEANINGS: dict[Release, migrating.Table] = {
    (3, 7): [("RandomCrop", replaced_by(CornerRandomCrop))],
    (3, 5): [("RandomCrop", replaced_by(ResizingRandomCrop))],  # a later row wins
    (3, 10): [("Functional", _ends_without_lists)],
    (3, 15): [("Functional", _calls_without_training)],
}


def apply(config: Config, release: Release | None = None) -> None:
    entries = list(filter(_is_built_in, configs.entries(config)))
    meanings = migrating.rows_for(release or _likely_release(entries), _MEANINGS)
    migrating.apply([*_SPELLINGS, *meanings], entries)


def _likely_release(entries: list[Config]) -> Release:
    """For a JSON architecture, which names none."""
    if any(it["class_name"] == "InputLayer" and "optional" not in it["config"] for it in entries):
        return 3, 10  # up to 3.12 in truth, whose files take no harm
    return (3, 15) if any(map(_has_call_with_default_training, entries)) else (3, 16)


def _has_call_with_default_training(entry: Config) -> bool:
    kind = getattr(keras.layers, entry["class_name"], keras.Layer)
    training = inspect.signature(getattr(kind, "call", kind)).parameters.get("training")
    flags = [call["kwargs"].get("training") for call in entry.get("inbound_nodes", [])]
    return training is not None and training.default is not None and training.default in flags


def _is_built_in(entry: Config) -> bool:
    return str(entry.get("module")).partition(".")[0] == "keras"
