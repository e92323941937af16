"""Fills a model from a file of Keras 3: weights, the optimizer's state, assets and our notes.

The files must have passed the checks in `containers`. `prepare`, `load` and `complete` are for a
model that was just built from the file's own config.
"""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras

from keras_compat import _keras
from keras_compat._files import errors, notes, stores, vocabularies
from keras_compat._files.errors import Refusal
from keras_compat._keras import Layer, Model


def prepare(model: Model, weights: Path) -> None:
    """Freezes what was frozen, among other settings. Call it before the optimizer is built."""
    with stores.reading(weights) as store:
        saved = notes.read(store.h5_file)
    for place, layer in stores.places({"": model}).items() if saved else ():
        if place in saved:
            notes.restore_settings(layer, saved[place])


def load(model: Model, weights: Path, assets: Path) -> None:
    with stores.reading(weights) as store:
        is_noted = bool(notes.read(store.h5_file))
        with vocabularies.reading_text(model, is_noted):
            failures = _keras.load_state({"": model}, store, stores.Assets(assets), set())
    _check([(part, cause) for part, cause in failures if isinstance(part, keras.Layer)])
    for part, cause in failures:  # an optimizer or a metric, without which the model predicts
        errors.warn_not_restored(f"{part.name}'s state", model.name, cause)
    complete(model, weights)


def complete(model: Model, weights: Path) -> None:
    """Adds what the notes hold to a model that has its weights."""
    with stores.reading(weights) as store:
        saved = notes.read(store.h5_file)
        for place, layer in stores.places({"": model}).items() if saved else ():
            notes.restore_variables(layer, saved.get(place, {}), store, place)
            notes.restore_adaptation(layer, saved.get(place, {}))


def load_weights(
    model: Model,
    roots: stores.Places,
    store: Any,
    saved: notes.Notes,
    skip_mismatch: bool = False,
    objects_to_skip: Iterable[object] | None = None,
) -> None:
    """Fills the `roots`, which are the model or layers of it, from their places in the store."""
    skipped = set(map(id, objects_to_skip or ()))
    layers = stores.places(roots, skipped) if saved else {}
    # Their weights go with their tokens, which the notes hold.
    lookups = [(layer, _ignore) for layer in layers.values() if _is_lookup(layer)]
    with stores.overriding("load_own_variables", lookups):
        failures = _keras.load_state(roots, store, None, skipped)
    if not skip_mismatch:
        _check(failures)
    elif failures:
        names = ", ".join(part.name for part, _ in failures)
        warnings.warn(f"These could not be loaded, and are skipped: {names}.", stacklevel=2)
    failed = {id(part) for part, _ in failures}
    fitting = {place: layer for place, layer in layers.items() if id(layer) not in failed}
    add_notes(model, fitting, store, saved, is_partial=bool(failures))


def add_notes(
    model: Model, layers: stores.Places, store: Any, saved: notes.Notes, is_partial: bool
) -> None:
    """For a model that the caller built, and may have adapted or traced."""
    adapting = []
    for place, layer in layers.items():
        note = saved.get(place, {})
        notes.restore_variables(layer, note, store, place)
        if not notes.differs_in_adaptation(layer, note):
            continue
        if _keeps_its_vocabulary(layer, note, is_partial):
            warnings.warn(
                f"{layer.name} keeps its vocabulary, though the weights were saved with another.",
                stacklevel=2,
            )
        else:
            adapting.append((layer, note))
    for layer, note in adapting:  # last, since an error could not undo it
        notes.restore_adaptation(layer, note)
    if adapting:
        _trace_again(model)


def _keeps_its_vocabulary(layer: Layer, note: notes.Note, is_partial: bool) -> bool:
    """One that was given is a part of the architecture, and so is the width of a one-hot output."""
    if not isinstance(layer, _keras.IndexLookup) or not (own := vocabularies.tokens_of(layer)):
        return False
    if own == note.get("tokens"):  # only the tf-idf weights differ
        return False
    sets_width = layer.output_mode != "int" and not layer.pad_to_max_tokens
    is_resized = len(own) != len(note.get("tokens", own))
    return is_partial or not _keras.is_adaptable(layer) or (sets_width and is_resized)


def _trace_again(model: Model) -> None:
    """A traced function holds the tables and constants that it was traced with."""
    for part in _keras.all_layers(model):
        for phase in ("train", "test", "predict"):
            if getattr(part, f"{phase}_function", None) is not None:
                getattr(part, f"make_{phase}_function")(force=True)


def _is_lookup(layer: Layer) -> bool:
    return isinstance(layer, _keras.IndexLookup) and not layer.weights


def _ignore(store: Any) -> None:
    pass


def _check(failures: list[tuple[Any, Exception]]) -> None:
    for part, cause in failures:
        if isinstance(cause, Refusal | OSError | MemoryError):
            raise cause
        text = " ".join(str(cause).split()).rstrip(".")
        raise Refusal(f"What is saved for {part.name} does not fit it ({text:.300})") from None
