"""Carries the tokens of lookup layers through a file with their ids.

Keras writes one token on each line of a text file, which cannot hold every token. The exact ones
are in our notes, and this module gives stock Keras as many of them as it can read.
"""

import contextlib
import functools
import locale
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_compat import _keras
from keras_compat._files import stores
from keras_compat._files.errors import Refusal
from keras_compat._keras import Layer, Model

# In a str, a byte that is not UTF-8 is a lone surrogate, as in Python's file names.
Token = str | int

_TEXT_FILE = "vocabulary.txt"


def tokens_of(lookup: Layer) -> list[Token]:
    """In the order of their ids, without the mask and the out-of-vocabulary token."""
    if not lookup.lookup_table.size():
        return []
    keys, values = (column.numpy() for column in lookup.lookup_table.export())
    tokens = values[np.argsort(keys)] if lookup.invert else keys[np.argsort(values)]
    return [
        token.decode("utf-8", "surrogateescape") if isinstance(token, bytes) else token
        for token in tokens.tolist()
    ]


def set_tokens(lookup: Layer, tokens: list[Token]) -> None:
    if not tokens:  # the layer was saved before it was adapted
        return
    encoded = [
        token.encode("utf-8", "surrogateescape") if isinstance(token, str) else token
        for token in tokens
    ]
    _keras.set_tokens(lookup, tf.constant(encoded, lookup.vocabulary_dtype))


@contextlib.contextmanager
def for_stock_keras(layers: stores.Places, has_assets: bool) -> Iterator[None]:
    """While it lasts, the layers' configs and assets hold what their tables hold."""
    lookups = [layer for layer in layers.values() if isinstance(layer, _keras.IndexLookup)]
    configs = []
    for layer in layers.values():
        is_text = isinstance(layer, keras.layers.TextVectorization)
        lookup = _keras.lookup_inside(layer) if is_text else layer
        if lookup in lookups and (entries := _config_entries(lookup, has_assets)):
            configs.append((layer, functools.partial(_config, layer.get_config, entries)))
    with (
        stores.overriding("get_config", configs),
        stores.overriding("save_assets", _in_place_of("save_assets", _write_text, lookups)),
    ):
        yield


def reading_text(model: Model, is_noted: bool) -> contextlib.AbstractContextManager[None]:
    """While it lasts, the layers read their text files as those were written, or not at all."""
    lookups = [layer for layer in _keras.all_layers(model) if isinstance(layer, _keras.IndexLookup)]
    # The size of a table that the layer's own code has filled says nothing of the file.
    sizes = {
        it: _keras.recorded_vocabulary_size(it) for it in lookups if not it.lookup_table.size()
    }

    def read(lookup: Layer, folder: str) -> None:
        if not is_noted:
            _read_text(lookup, folder, sizes.get(lookup))

    return stores.overriding("load_assets", _in_place_of("load_assets", read, lookups))


def _in_place_of(
    method: str, function: Callable[[Layer, str], None], lookups: list[Layer]
) -> list[tuple[Layer, Any]]:
    """Keras keeps a vocabulary that was given in the config, and a subclass may keep more."""
    return [
        (lookup, functools.partial(function, lookup))
        for lookup in lookups
        if lookup.input_vocabulary is None
        and getattr(type(lookup), method) is getattr(_keras.IndexLookup, method)
    ]


def _config(get_config: Callable[[], dict[str, Any]], entries: dict[str, Any]) -> dict[str, Any]:
    config = get_config()
    return {**config, **entries} if "vocabulary" in config else config


def _config_entries(lookup: Layer, has_assets: bool) -> dict[str, Any]:
    """Nothing, if Keras's own way keeps this vocabulary."""
    tokens, specials = tokens_of(lookup), _keras.special_tokens(lookup)
    if lookup.input_vocabulary is None:
        # Keras cannot read a text file beside weights that are padded.
        is_padded = lookup.output_mode == "tf_idf" and lookup.pad_to_max_tokens
        is_kept = has_assets and not is_padded and all(map(_fits_a_line, tokens))
    else:
        given = np.asarray(lookup.input_vocabulary, object).tolist()
        is_kept = given in (tokens, specials + tokens) and all(map(_fits_json, tokens))
    if is_kept or not tokens:
        return {}
    if lost := [token for token in tokens if not _fits_json(token)]:
        warnings.warn(
            f"The token {lost[0]!r} is saved, but stock Keras will take it for an unknown one, "
            "like every token that ends in NUL or is not UTF-8.",
            stacklevel=2,
        )
    vocabulary = _writable(lookup, tokens, _fits_json)
    entries = {"vocabulary": vocabulary, "has_input_vocabulary": not _keras.is_adaptable(lookup)}
    if lookup.output_mode == "tf_idf":
        weights = lookup.idf_weights_const.numpy()[: len(specials) + len(tokens)]
        entries["idf_weights"] = weights[-len(vocabulary) :].tolist()
    return entries


def _fits_json(token: Token) -> bool:
    text = str(token)
    return not text.endswith("\0") and text.encode("utf-8", "ignore").decode() == text


def _fits_a_line(token: Token) -> bool:
    return _fits_json(token) and str(token).splitlines() == [str(token)]


def _writable(lookup: Layer, tokens: list[Token], fits: Callable[[Token], bool]) -> list[Token]:
    """A stand-in for each token that does not fit keeps the ids of all the others."""
    specials = _keras.special_tokens(lookup)
    kept = [token if fits(token) else f"[token {at} is lost]" for at, token in enumerate(tokens)]
    return kept if None in specials else specials + kept


def _write_text(lookup: Layer, folder: str) -> None:
    lines = _writable(lookup, tokens_of(lookup), _fits_a_line)
    Path(folder, _TEXT_FILE).write_bytes("\n".join(map(str, lines)).encode())


def _read_text(lookup: Layer, folder: str | None, size: int | None) -> None:
    """Keras joins the tokens with line feeds, but then splits them at every kind of line end."""
    if folder is None or not Path(folder, _TEXT_FILE).is_file():
        raise Refusal(f"The vocabulary of {lookup.name} is missing from it")
    content = Path(folder, _TEXT_FILE).read_bytes()
    try:
        text = content.decode()
    except UnicodeDecodeError:  # on Windows, Keras writes in the local code page
        text = content.decode(locale.getencoding())
    if text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
    lines = text.split("\n")
    specials = _keras.special_tokens(lookup)
    if size == len(lines) - 1:
        lines = _with_line_feed_as_token(lines, len(specials), lookup.mask_token == "")
    tokens = lines[len(specials) :] if text else []
    if (size or len(lines)) != len(lines) or len(set(tokens)) != len(tokens):
        raise Refusal(
            f"The vocabulary of {lookup.name} was saved as lines of text that do not tell its "
            "tokens apart, as happens when one holds a line break or ends in NUL",
            "Build the model again, adapt it to the same data, and call load_weights on this file.",
        )
    is_text = lookup.vocabulary_dtype == "string"
    set_tokens(lookup, [token if is_text else int(token) for token in tokens])


def _with_line_feed_as_token(lines: list[str], start: int, masks_empty: bool) -> list[str]:
    """A token that is one line feed left two empty lines, where nothing else could have."""
    empty = [at for at in range(start, len(lines)) if not lines[at]]
    is_certain = masks_empty or all(len(line) <= 1 for line in lines[start:])
    if is_certain and len(empty) == 2 and empty[1] == empty[0] + 1:
        return [*lines[: empty[0]], "\n", *lines[empty[1] + 1 :]]
    return lines
