"""Reads a repository's tokenizer as transformers does.

For the classes that it knows, transformers takes the vocabulary from `tokenizer.json` but the
settings from `tokenizer_config.json`. The two disagree in some repositories.
"""

import json
import re
from pathlib import Path
from typing import Any

import tokenizers

Json = dict[str, Any]

_BERT = {"cls": "[CLS]", "sep": "[SEP]", "pad": "[PAD]", "unk": "[UNK]", "mask": "[MASK]"}
_ROBERTA = {"cls": "<s>", "sep": "</s>", "pad": "<pad>", "unk": "<unk>", "mask": "<mask>"}
_SPECIAL_TOKENS = {
    "bert": _BERT,
    "distilbert": _BERT,
    "mpnet": {**_ROBERTA, "unk": "[UNK]"},
    "roberta": _ROBERTA,
    "xlmroberta": _ROBERTA,
}
_WORD_PIECE = ("bert", "distilbert", "mpnet")
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def definition(folder: Path, max_length: int, lower_case: bool) -> str:
    """The JSON of the folder's tokenizer, set to truncate, and to pad to a batch's longest."""
    try:
        tokenizer = _read(folder, lower_case)
        tokenizer.truncation = tokenizers.Truncation(max_length)
        return tokenizer.to_str()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"The tokenizer in {folder} cannot be read: {error}") from error


def _read(folder: Path, lower_case: bool) -> tokenizers.Tokenizer:
    settings = _json(folder / "tokenizer_config.json")
    if "added_tokens_decoder" not in settings:
        settings |= _json(folder / "special_tokens_map.json")
    config = _json(folder / "config.json")
    family = str(config.get("model_type")).replace("-", "")
    named = settings.get("tokenizer_class") or config.get("tokenizer_class") or family
    kind = re.sub("tokenizer(fast)?$", "", named.lower())
    special = {
        role: _token(settings.get(f"{role}_token") or default)
        for role, default in _SPECIAL_TOKENS.get(kind, _SPECIAL_TOKENS.get(family, _BERT)).items()
    }
    if kind == "mpnet" and not isinstance(settings.get("mask_token"), dict):
        special["mask"]["lstrip"] = True
    parts = _json(folder / "tokenizer.json") or _from_vocabulary(folder, kind, named, special)
    parts |= _steps(kind, settings, parts) | {"truncation": None, "padding": None}
    if lower_case:
        parts["normalizer"] = _lowering(parts.get("normalizer"))

    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(parts))
    stated = [token for role, token in special.items() if settings.get(f"{role}_token")]
    named_tokens = list(special.values()) if kind in _SPECIAL_TOKENS else stated
    tokenizer.add_tokens(_added_tokens(folder, settings, parts, named_tokens))
    pad = special["pad"]["content"]
    # The mask hides the padding, so any id will do where the vocabulary has none for it.
    pad_id = tokenizer.compile().token_to_id(pad) or 0
    tokenizer.padding = tokenizers.Padding(pad_id=pad_id, pad_token=pad)
    return tokenizer


def _from_vocabulary(folder: Path, kind: str, named: str, special: dict[str, Json]) -> Json:
    """What `tokenizer.json` would hold, for a repository that is older than that file."""
    model: Json
    if kind in _WORD_PIECE and (folder / "vocab.txt").is_file():
        words = _lines(folder / "vocab.txt")
        model = {
            "type": "WordPiece",
            "vocab": {word.rstrip(): index for index, word in enumerate(words)},
            "unk_token": special["unk"]["content"],
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        }
    elif kind == "roberta" and all((folder / x).is_file() for x in ("vocab.json", "merges.txt")):
        merges = [x for x in _lines(folder / "merges.txt") if x and not x.startswith("#version")]
        model = {"type": "BPE", "vocab": _json(folder / "vocab.json"), "merges": merges}
    else:
        raise ValueError(
            f"it has no tokenizer.json, nor a vocabulary from which to make a {named} tokenizer. "
            "Save it again with transformers, which writes that file."
        )
    ends = {role: special[role]["content"] for role in ("cls", "sep")}
    if missing := [token for token in ends.values() if token not in model["vocab"]]:
        raise ValueError(f"its vocabulary lacks {missing[0]}.")
    joining = {
        "type": "RobertaProcessing" if kind in ("mpnet", "roberta") else "BertProcessing",
        **{role: [token, model["vocab"][token]] for role, token in ends.items()},
    }
    return {"version": "1.0", "added_tokens": [], "model": model, "post_processor": joining}


def _steps(kind: str, settings: Json, parts: Json) -> Json:
    """Those before the vocabulary, where the class decides them."""
    if kind in _WORD_PIECE:
        normalizer = {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            "strip_accents": settings.get("strip_accents"),
            "lowercase": settings.get("do_lower_case", True),
        }
        return {"normalizer": normalizer, "pre_tokenizer": {"type": "BertPreTokenizer"}}
    if kind == "roberta":
        spaced = bool(settings.get("add_prefix_space"))
        splitter = {"type": "ByteLevel", "add_prefix_space": spaced, "trim_offsets": True}
        return {"normalizer": None, "pre_tokenizer": splitter}
    if kind == "xlmroberta":
        maps = [step for step in _listed(parts.get("normalizer")) if step["type"] == "Precompiled"]
        scheme = "always" if settings.get("add_prefix_space", True) else "never"
        marker = {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": scheme}
        splitters = {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, marker]}
        return {"normalizer": maps[0] if maps else None, "pre_tokenizer": splitters}
    return {}


def _lowering(normalizer: Json | None) -> Json | None:
    steps = _listed(normalizer)
    if any(step["type"] == "Lowercase" or step.get("lowercase") for step in steps):
        return normalizer
    return {"type": "Sequence", "normalizers": [{"type": "Lowercase"}, *steps]}


def _listed(normalizer: Json | None) -> list[Json]:
    return [] if normalizer is None else list(normalizer.get("normalizers", [normalizer]))


def _added_tokens(
    folder: Path, settings: Json, parts: Json, named: list[Json]
) -> list[tokenizers.AddedToken]:
    """The tokens that are found whole in a text, in the order of their ids."""
    extra = settings.get("extra_special_tokens") or settings.get("additional_special_tokens") or []
    special = [*named, *map(_token, extra.values() if isinstance(extra, dict) else extra)]
    by_id = {int(index): it for index, it in settings.get("added_tokens_decoder", {}).items()}
    if "added_tokens_decoder" not in settings:
        for text, index in _json(folder / "added_tokens.json").items():
            is_special = any(token["content"] == text for token in special)
            by_id[index] = {"content": text, "special": is_special}
    by_id = {token["id"]: token for token in parts.get("added_tokens", [])} | by_id
    tokens: dict[str, Json] = {}
    for token in [*(by_id[index] for index in sorted(by_id)), *special]:
        tokens.setdefault(token["content"], token)
    return [
        tokenizers.AddedToken(text, **{flag: token[flag] for flag in _FLAGS if flag in token})
        for text, token in tokens.items()
    ]


def _token(entry: str | Json) -> Json:
    return ({"content": entry} if isinstance(entry, str) else entry) | {"special": True}


def _lines(path: Path) -> list[str]:
    """Only a line feed ends one, since other line breaks may be tokens."""
    text = path.read_bytes().decode("utf-8-sig")
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]


def _json(path: Path) -> Json:
    """Empty if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path.name} is not a JSON object ({error}).") from error
