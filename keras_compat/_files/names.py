"""Finds the places in a weights file that hold a model's layers, by the layers' names."""

import collections
from pathlib import Path

import h5py
import keras

from keras_compat import _keras
from keras_compat._files import containers, stores
from keras_compat._files.errors import Refusal
from keras_compat._keras import Model


def match(model: Model, files: list[Path]) -> stores.Places:
    """A nested model is loaded whole if its name is saved, and else layer by layer."""
    saved = _places_by_name(files)
    if not saved:
        raise Refusal("The file does not record its layers' names", "Load it without by_name.")
    found: stores.Places = {}
    waiting = list(model.layers)
    for layer in waiting:
        if places := saved.get(layer.name):
            found[_outermost(layer.name, places)] = layer
        elif isinstance(layer, keras.Model):
            waiting += layer.layers
    check_any(list(found.values()), list(saved))
    return found


def check_any(matched: list[_keras.Layer], saved_names: list[str]) -> None:
    if not any(layer.weights for layer in matched):
        raise Refusal(
            "No layer with weights has the name of a saved layer",
            f"The saved names include {', '.join(saved_names[:10])}.",
        )


def _outermost(name: str, places: set[str]) -> str:
    first, *others = sorted(places, key=lambda place: place.count("/"))
    if others and others[0].count("/") == first.count("/"):
        raise Refusal(f"Several saved layers are named {name}", "Load it without by_name.")
    return first


def _places_by_name(files: list[Path]) -> dict[str, set[str]]:
    saved = collections.defaultdict(set)

    def note(path: str, entry: h5py.HLObject) -> None:
        place, _, last = path.rpartition("/")
        if place and last == "vars" and "name" in entry.attrs:
            saved[containers.text_of(entry.attrs["name"])].add(place)

    for path in files:
        with h5py.File(path, "r") as file:
            file.visititems(note)
    return saved
