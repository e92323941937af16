"""Asks the `tokenizers` library what it does with each code point.

The answers travel with the model, so C# needs no Unicode data of its own.
"""

import functools
import itertools
import json
import struct
import unicodedata
from collections.abc import Iterable, Mapping
from typing import TypedDict

import numpy as np
import tokenizers
from numpy.typing import NDArray
from tokenizers import models, normalizers, pre_tokenizers

Integers = NDArray[np.int64]
Value = int | tuple[int, ...]

ITSELF = -1  # in a replacement, the code point that is replaced

# Planes 4 to 13 hold no characters, so one of their code points can part the questions.
_SEPARATOR = "\U00040000"
_ALL = np.r_[:0xD800, 0xE000:0x40000, 0xE0000:0x110000]
_PUBLIC = _ALL[_ALL < 0xE1000]
_WITHOUT_HAN_PLANES = _PUBLIC[(_PUBLIC < 0x20000) | (_PUBLIC >= 0xE0000)]

_ACUTE, _LAST_MARK, _JOINER = "\u0301", "\u0345", "\u200d"
_KA, _VIRAMA, _PICTURE, _LONG_PICTURE = "\u0915", "\u094d", "\u00a9", "\U0001f600"


class Table(TypedDict):
    """Each value holds from its start up to the next start."""

    starts: list[int]
    values: list[Value]


def byte_characters() -> list[str]:
    """The character that stands for each byte in a byte-level vocabulary."""
    shown = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    spare = itertools.count(0x100)
    return [chr(byte if byte in shown else next(spare)) for byte in range(256)]


@functools.cache
def replacements(normalizer: str) -> Table:
    """What a normalizer, given as JSON, makes of each code point."""
    spec = json.loads(tokenizers.Tokenizer(models.WordLevel()).to_str())
    parsed = tokenizers.Tokenizer.from_str(
        json.dumps({**spec, "normalizer": json.loads(normalizer)})
    )
    changed: dict[int, Value] = {
        code: tuple([ITSELF if ord(each) == code else ord(each) for each in answer])
        for code, answer in zip(_ALL.tolist(), _normalized(parsed.normalizer, _ALL), strict=True)
        if answer != chr(code)
    }
    return _table(changed, (ITSELF,))


@functools.cache
def mark_order() -> Table:
    """The rank by which decomposing sorts a run of combining marks, or 0 for no such mark."""
    codes = _WITHOUT_HAN_PLANES
    answers = _normalized(normalizers.NFD(), codes, before=_LAST_MARK)
    marks = [answer[0] for answer in answers if answer[1:] == _LAST_MARK]
    one_of_each = "".join({unicodedata.combining(mark): mark for mark in marks}.values())
    ladder = "".join(filter(unicodedata.combining, one_of_each))
    placed = _normalized(normalizers.NFD(), np.array(list(map(ord, marks))), after=ladder)
    return _table({ord(m): 1 + text.index(m) for m, text in zip(marks, placed, strict=True)}, 0)


@functools.cache
def compositions() -> list[tuple[int, int, int]]:
    """Each base, what joins it, and what the two become."""
    codes = _WITHOUT_HAN_PLANES
    forms = (_normalized(form(), codes) for form in (normalizers.NFD, normalizers.NFC))
    whole = {
        parts: code
        for code, parts, composed in zip(codes.tolist(), *forms, strict=True)
        if composed == chr(code)
    }
    return [(whole[parts[:-1]], ord(parts[-1]), code) for parts, code in whole.items() if parts[1:]]


@functools.cache
def word_classes(pre_tokenizer: str) -> Table:
    """0 for a part of a word, 1 for a space, 2 for a word by itself, 3 for a run of symbols."""
    splitter = getattr(pre_tokenizers, pre_tokenizer)()
    classes = _words(splitter, _PUBLIC, "a", "a") - 1
    apart = np.flatnonzero(classes == 2)
    classes[apart] += _words(splitter, _PUBLIC[apart], "!") == 1
    return _sparse(_PUBLIC, classes, usual=int(classes[-1]))  # the last is unassigned


@functools.cache
def letters_and_numbers(pattern: str) -> Table:
    """1 for what GPT-2's pattern takes as a letter, and 2 for a number."""
    splitter = pre_tokenizers.Split(tokenizers.Regex(pattern))
    letters, numbers = (_words(splitter, _PUBLIC, first) == 1 for first in "a1")
    return _sparse(_PUBLIC, letters + 2 * numbers)


@functools.cache
def word_characters() -> Table:
    """1 for what may not touch an added token that must be a whole word."""
    tokenizer = tokenizers.Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.add_tokens([tokenizers.AddedToken("qz", single_word=True)])
    return _sparse(_PUBLIC, 1 * (_counts(tokenizer, _PUBLIC, "qz", "") == 1))


@functools.cache
def grapheme_classes() -> Table:
    """The flags of `Graphemes.Kind` in C#: how each code point joins its neighbours."""
    codes, counter = _WITHOUT_HAN_PLANES, _cluster_counter()

    def count(before: str, after: str) -> Integers:
        return _counts(_bytes_of(counter), codes, before, after)

    attaches = count("a", "") == 1
    flags = [
        attaches,
        count("", "a" + _ACUTE) != 2,  # holds on to what follows
        count("", 2 * _ACUTE) == 2,  # a control
        count("", _JOINER + _PICTURE + _ACUTE) == 4,  # a picture
        attaches & (count(_LONG_PICTURE, _JOINER + _PICTURE + _ACUTE) == 5),
        count("", _VIRAMA + _KA + _ACUTE) == 4,  # a consonant
        attaches & (count(_KA + _VIRAMA, _KA + _ACUTE) == 5),
        attaches & (count(_KA, _KA + _ACUTE) == 4),  # links consonants
    ]
    return _sparse(codes, 2 ** np.arange(len(flags)) @ np.array(flags))


def _cluster_counter() -> normalizers.Normalizer:
    """Gives an x for each cluster under 6 bytes, and for each code point of a longer one.

    It is a SentencePiece map, a double-array trie in which any first byte leads to "x".
    """
    branches, leaf, has_leaf, is_value = 256, 512, 1 << 8, 1 << 31
    units = [branches << 10, *[is_value] * 255]
    units += [byte | has_leaf | (branches ^ byte ^ leaf) << 10 for byte in range(256)]
    units += [is_value] * 256
    return normalizers.Precompiled(
        struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + b"x\0"
    )


def _bytes_of(normalizer: normalizers.Normalizer | None) -> tokenizers.Tokenizer:
    """Its ids are the UTF-8 of the normalized text, which the library shows in no other way."""
    vocabulary = {character: byte for byte, character in enumerate(byte_characters())}
    tokenizer = tokenizers.Tokenizer(models.BPE(vocabulary, [], byte_level=True))
    tokenizer.normalizer = normalizer
    return tokenizer


def _normalized(
    normalizer: normalizers.Normalizer | None, codes: Integers, before: str = "", after: str = ""
) -> list[str]:
    ids = _ask(_bytes_of(normalizer), codes, before, after)
    utf8 = ids.astype(np.uint8).tobytes()  # the separator becomes 0xFF, which UTF-8 lacks
    return utf8.decode(errors="surrogateescape").split("\udcff")[:-1]


def _words(
    splitter: pre_tokenizers.PreTokenizer, codes: Integers, before: str, after: str = ""
) -> Integers:
    tokenizer = tokenizers.Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = splitter
    return _counts(tokenizer, codes, before, after)


def _counts(tokenizer: tokenizers.Tokenizer, codes: Integers, before: str, after: str) -> Integers:
    return np.diff(np.flatnonzero(_ask(tokenizer, codes, before, after) < 0), prepend=-1) - 1


def _ask(tokenizer: tokenizers.Tokenizer, codes: Integers, before: str, after: str) -> Integers:
    """The ids of each code point between two texts, with -1 after each."""
    tokenizer.add_special_tokens([_SEPARATOR])
    compiled = tokenizer.compile()
    form = np.array([ord(each) for each in f"{before}?{after}{_SEPARATOR}"], "<u4")
    questions = np.tile(form, (len(codes), 1))
    questions[:, len(before)] = codes
    ids = np.array(compiled.encode(questions.tobytes().decode("utf-32-le")).ids, np.int64)
    return np.where(ids == compiled.token_to_id(_SEPARATOR), -1, ids)


def _sparse(codes: Integers, values: Integers, usual: int = 0) -> Table:
    kept = values != usual
    return _table(dict(zip(codes[kept].tolist(), values[kept].tolist(), strict=True)), usual)


def _table(exceptions: Mapping[int, Value], usual: Value) -> Table:
    table = Table(starts=[], values=[])
    edges: Iterable[int] = sorted({0, *exceptions, *(code + 1 for code in exceptions)})
    for value, run in itertools.groupby(edges, lambda code: exceptions.get(code, usual)):
        table["starts"].append(next(run))
        table["values"].append(value)
    return table
