"""What releases of Keras 2 wrote in a config, and Keras 3 spells or does differently."""

import warnings

from keras_compat._files import configs, migrating
from keras_compat._files.configs import Config, CustomObjects
from keras_compat._files.errors import Refusal
from keras_compat._files.keras2.locally_connected import LocallyConnected
from keras_compat._files.keras2.operators import CornerUpSampling2D
from keras_compat._files.migrating import (
    Release,
    dropped,
    once_by_default,
    renamed,
    renamed_class,
    replaced_by,
)
from keras_compat._files.random_crop import CoveringRandomCrop, ResizingRandomCrop

_MERGES = {
    "sum": "Add",
    "mul": "Multiply",
    "ave": "Average",
    "max": "Maximum",
    "concat": "Concatenate",
}


def _merge_by_mode(entry: Config) -> None:
    saved = entry["config"]
    if "layers" not in saved and (kind := _MERGES.get(str(saved.get("mode")))):
        axis = {"axis": saved["concat_axis"]} if kind == "Concatenate" else {}
        entry.update(class_name=kind, config={"name": saved["name"], **axis})


def _normal_is_truncated(entry: Config) -> None:
    if entry["config"].get("distribution") == "normal":
        entry["config"]["distribution"] = "truncated_normal"


def _hashes_as_integers(entry: Config) -> None:
    if entry["config"].get("output_mode", "int") == "int":
        entry["config"]["dtype"] = "int64"


def _one_axis(entry: Config) -> None:
    match entry["config"].get("axis"):
        case [axis]:
            entry["config"]["axis"] = axis
        case [_, _, *_]:
            raise Refusal(
                f"The layer {entry['config'].get('name')} has several axes, "
                "which Keras 3's BatchNormalization cannot do"
            )


def _without_radial_constraint(entry: Config) -> None:
    for name, value in entry["config"].items():
        if isinstance(value, dict) and value.get("class_name") == "RadialConstraint":
            entry["config"][name] = None
            warnings.warn(
                f"Keras 3 has no RadialConstraint, so {entry['config'].get('name')} predicts as "
                "before but trains without it.",
                stacklevel=2,
            )


def _bilinear_from_the_corner(entry: Config) -> None:
    if entry["config"].get("interpolation") == "bilinear":
        replaced_by(CornerUpSampling2D)(entry)


def _without_adaptive_epsilon(entry: Config) -> None:
    if entry["config"].pop("adaptive_epsilon", False):
        raise Refusal("Keras 3's Adam has no adaptive_epsilon")


def _decay_as_schedule(entry: Config) -> None:
    saved = entry["config"]
    if decay := saved.pop("decay", 0):
        schedule = {"initial_learning_rate": saved["learning_rate"], "decay_steps": 1}
        saved["learning_rate"] = {
            "class_name": "InverseTimeDecay",
            "config": {**schedule, "decay_rate": decay},
        }


def _schedule_without_null_name(entry: Config) -> None:
    match entry["config"].get("learning_rate"):
        case {"config": {"name": None} as schedule}:
            del schedule["name"]


_SPELLINGS: migrating.Table = [
    # Until 2.1
    ("Merge", _merge_by_mode),
    ("GRU|GRUCell", once_by_default(reset_after=False)),
    # Until 2.2
    ("VarianceScaling", _normal_is_truncated),
    # In 2.6
    ("Hashing", _hashes_as_integers),
    # Any release
    ("CuDNNLSTM", renamed_class("LSTM")),
    ("CuDNNGRU", once_by_default(reset_after=True)),
    ("CuDNNGRU", renamed_class("GRU")),
    ("LocallyConnected[12]D", replaced_by(LocallyConnected)),
    ("RandomCrop", replaced_by(ResizingRandomCrop)),
    ("BatchNormalizationV[12]|SyncBatchNormalization", renamed_class("BatchNormalization")),
    ("BatchNormalization", _one_axis),
    ("LeakyReLU", renamed(alpha="negative_slope")),
    (".*", _without_radial_constraint),
]
# The same config means something else after the release that is the key.
_MEANINGS: dict[Release, migrating.Table] = {
    (2, 3): [("UpSampling2D", _bilinear_from_the_corner)],
    (2, 6): [("RandomCrop", replaced_by(CoveringRandomCrop))],
}
# A custom optimizer has the arguments of its base class too.
_OPTIMIZERS: migrating.Table = [
    # Until 2.3
    (".*", renamed(lr="learning_rate")),
    ("Nadam", dropped("schedule_decay")),
    # Any release
    (".*", dropped("jit_compile", "is_legacy_optimizer")),
    (".*", _without_adaptive_epsilon),
    (".*", _schedule_without_null_name),
    (".*", _decay_as_schedule),
]


def apply(config: Config, custom_objects: CustomObjects, version: str) -> None:
    def is_built_in(entry: Config) -> bool:
        name = entry.get("registered_name") or entry["class_name"]
        return configs.find_custom(name, custom_objects) is None

    # TensorFlow's own Keras called itself 2.2.4-tf and the like, but did as 2.4 does.
    release = (2, 4) if version.endswith("-tf") else migrating.release_of(version)
    meanings = migrating.rows_for(release, _MEANINGS) if release else []
    migrating.apply([*_SPELLINGS, *meanings], filter(is_built_in, configs.entries(config)))


def apply_to_optimizer(entry: Config) -> None:
    migrating.apply(_OPTIMIZERS, [entry])
