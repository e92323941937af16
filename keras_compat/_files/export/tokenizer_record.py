"""Describes a model's tokenizers for the C# one, which serves text without Python.

`Serving/Text/TextRecord.cs` reads the result. A change that it would misread needs a new version.
"""

import base64
import dataclasses
import json
import zlib
from collections.abc import Sequence
from typing import Any

import tokenizers

from keras_compat._files.export import unicode_tables

_VERSION = 1
_LOOKAHEAD = 32  # no step looks further past a word's end, in characters that are not spaces
_NO_LIMIT = 2**28
_GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_WORD_PIECE_DEFAULTS = {
    "unk_token": "[UNK]",
    "continuing_subword_prefix": "##",
    "max_input_chars_per_word": _NO_LIMIT,
}
_PAIR_WITHOUT_TEMPLATE = [{"seq": "A"}, {"seq": "B", "type_id": 1}]


@dataclasses.dataclass(frozen=True)
class TextInput:
    """A string input, and the inputs of the graph that take its place."""

    name: str
    tokenizer: tokenizers.Tokenizer  # with its truncation and padding set
    prompt: str = ""  # goes before each text, or the first of a pair
    ids: str = "input_ids"
    mask: str = "attention_mask"
    types: str | None = None


def record(inputs: Sequence[TextInput]) -> str:
    """JSON to store with the graph. Raises `ValueError` for a part that C# lacks."""
    described = [
        {"name": each.name, "ids": each.ids, "mask": each.mask, "types": each.types}
        | {"tokenizer": _packed(_describe(each.tokenizer, each.prompt))}
        for each in inputs
    ]
    return json.dumps({"format": "keras-compat", "version": _VERSION, "inputs": described})


def _packed(description: dict[str, object]) -> str:
    """zlib's checksum also shows damage, which would otherwise be a wrong id."""
    text = json.dumps(description, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode(), level=3)).decode()


def _describe(tokenizer: tokenizers.Tokenizer, prompt: str) -> dict[str, object]:
    spec = json.loads(tokenizer.to_str())
    cut, padding = tokenizer.truncation, tokenizer.padding
    if cut and (cut.strategy, cut.direction) != ("longest_first", "right"):
        raise _refusal(f"truncation {cut.strategy} on the {cut.direction}")
    if padding and padding.direction != "right":
        raise _refusal("padding on the left")
    # Only compiling settles the ids of added tokens.
    flags = ("content", "single_word", "lstrip", "rstrip", "normalized")
    added = [
        {"id": index} | {flag: getattr(token, flag) for flag in flags}
        for index, token in tokenizer.compile().added_tokens.items()
    ]
    return {
        "prompt": prompt,
        "max_length": min(cut.max_length, _NO_LIMIT) if cut else _NO_LIMIT,
        "lookahead": _LOOKAHEAD,
        "pad_id": padding.pad_id if padding else 0,
        "added": added,
        "word_characters": (
            unicode_tables.word_characters() if any(t["single_word"] for t in added) else None
        ),
        "normalizer": _normalizer(spec["normalizer"]),
        "spacing": _spacing(spec["piece_normalizer"]),
        "splitter": _splitter(spec["pre_tokenizer"]),
        "model": _model(spec["model"]),
        **_templates(spec["post_processor"]),
    }


def _normalizer(spec: dict[str, Any] | None) -> list[dict[str, object]]:
    match spec:
        case None:
            return []
        case {"type": "Sequence", "normalizers": parts}:
            return [step for part in parts for step in _normalizer(part)]
        case {"type": "BertNormalizer", "strip_accents": strips, "lowercase": lowers} if (
            lowers if strips is None else strips
        ):
            # Marks are sorted in the middle of it, which no table of single code points shows.
            cleaning = spec | {"strip_accents": False, "lowercase": False}
            rest = spec | {"clean_text": False, "handle_chinese_chars": False}
            decomposing = {"type": "Sequence", "normalizers": [cleaning, {"type": "NFD"}]}
            return [_replacing(decomposing), _sorting_marks(), _replacing(rest)]
        case {"type": "BertNormalizer" | "Lowercase" | "StripAccents" | "Nmt"}:
            return [_replacing(spec)]
        case {"type": "NFD" | "NFKD"}:
            return [_replacing(spec), _sorting_marks()]
        case {"type": "NFC" | "NFKC" as form}:
            pairs, ranks = unicode_tables.compositions(), unicode_tables.mark_order()
            composing: dict[str, object] = {"type": "compose", "pairs": pairs, "ranks": ranks}
            return [*_normalizer({"type": form.replace("C", "D")}), composing]
        case {"type": "Precompiled", "precompiled_charsmap": rules}:
            graphemes = unicode_tables.grapheme_classes()
            return [{"type": "precompiled", "rules": rules, "graphemes": graphemes}]
        case {"type": "Strip", "strip_left": left, "strip_right": right}:
            return [{"type": "strip", "left": left, "right": right}]
        case {"type": "Replace", "pattern": {"String": old}, "content": new} if (
            0 < len(old) <= _LOOKAHEAD
        ):
            return [{"type": "replace", "old": old, "new": new, "repeats": False}]
        case {"type": "Replace", "pattern": {"Regex": {"pattern": " {2,}"}}, "content": new}:
            return [{"type": "replace", "old": "  ", "new": new, "repeats": True}]
    raise _refusal(f"normalizer {_brief(spec)}")


def _replacing(spec: dict[str, Any]) -> dict[str, object]:
    return {"type": "table", "table": unicode_tables.replacements(json.dumps(spec))}


def _sorting_marks() -> dict[str, object]:
    return {"type": "sort_marks", "ranks": unicode_tables.mark_order()}


def _spacing(spec: dict[str, Any] | None) -> dict[str, object] | None:
    match spec:
        case None:
            return None
        case {"type": "PrefixSpace"}:
            return {"mark": " ", "prepend": "always", "splits": False}
        case {"type": "Metaspace", "whitespace_match": "only_space", "prepend": prepend}:
            return {"mark": spec["replacement"], "prepend": prepend, "splits": False}
        case {"type": "Metaspace", "whitespace_match": "any_unicode", "prepend": "always"}:
            return {"mark": spec["replacement"], "prepend": "always", "splits": True}
    raise _refusal(f"piece normalizer {_brief(spec)}")


def _splitter(spec: dict[str, Any] | None) -> dict[str, object]:
    match spec:
        case None:
            return {"type": "none"}
        case {"type": "Sequence", "pretokenizers": [only]}:
            return _splitter(only)
        case {"type": "BertPreTokenizer" | "Whitespace" | "WhitespaceSplit" as name}:
            return {"type": "classes", "classes": unicode_tables.word_classes(name)}
        case {"type": "Split", "pattern": pattern} if not spec.get("invert"):
            behavior = spec.get("behavior", "Isolated")
            if behavior == "MergedWithNext" and len(pattern.get("String", "")) == 1:
                return {"type": "before", "mark": pattern["String"]}
            if behavior == "Isolated" and pattern.get("Regex", {}).get("pattern") == _GPT2_PATTERN:
                classes = unicode_tables.letters_and_numbers(_GPT2_PATTERN)
                return {"type": "gpt2", "classes": classes}
    raise _refusal(f"pre-tokenizer {_brief(spec)}")


def _model(spec: dict[str, Any]) -> dict[str, object]:
    kind, vocabulary = spec["type"], spec["vocab"]
    if kind == "WordPiece":
        spec = _WORD_PIECE_DEFAULTS | {key: it for key, it in spec.items() if it is not None}
    affixes = ("continuing_subword_prefix", "end_of_word_suffix") if kind == "BPE" else ()
    for option in ("byte_fallback", "dropout", "ignore_merges", *affixes):
        if spec.get(option):
            raise _refusal(f"{kind} model with {option}")
    if kind == "WordPiece" and spec["unk_token"] in vocabulary:
        return {
            "type": "wordpiece",
            "pieces": vocabulary,
            "unknown": vocabulary[spec["unk_token"]],
            "prefix": spec["continuing_subword_prefix"],
            "longest_word": min(spec["max_input_chars_per_word"], _NO_LIMIT),
        }
    if kind == "Unigram" and spec["unk_id"] is not None:
        pieces, scores = zip(*vocabulary, strict=True)
        return {"type": "unigram", "pieces": pieces, "scores": scores, "unknown": spec["unk_id"]}
    if kind in ("WordPiece", "Unigram"):
        raise _refusal(f"{kind} model with no unknown token")
    if kind != "BPE" or not spec.get("byte_level"):
        raise _refusal("BPE model that is not byte-level" if kind == "BPE" else f"{kind} model")
    if not all(character in vocabulary for character in unicode_tables.byte_characters()):
        raise _refusal("BPE model that lacks some bytes")
    return {
        "type": "bpe",
        "bytes": [vocabulary[character] for character in unicode_tables.byte_characters()],
        "merges": [[vocabulary[a], vocabulary[b], vocabulary[a + b]] for a, b in spec["merges"]],
    }


def _templates(spec: dict[str, Any] | None) -> dict[str, object]:
    """Each is a list of [id, type id], where -1 stands for the first text and -2 for the second."""
    spec = spec or {"single": _PAIR_WITHOUT_TEMPLATE[:1], "pair": _PAIR_WITHOUT_TEMPLATE}
    if spec.get("type", "TemplateProcessing") != "TemplateProcessing":
        raise _refusal(f"post-processor {spec['type']}")
    return {
        name: [
            [token, part.get("type_id") or 0]
            for part in spec[name]
            for token in (part["ids"] if "ids" in part else [-1 if part["seq"] == "A" else -2])
        ]
        for name in ("single", "pair")
    }


def _brief(spec: dict[str, Any] | None) -> str:
    return json.dumps(spec, ensure_ascii=False)[:200]


def _refusal(part: str) -> ValueError:
    return ValueError(
        f"A Predictor cannot run this tokenizer's {part}. "
        "Export the model that takes ids, and tokenize before calling it."
    )
