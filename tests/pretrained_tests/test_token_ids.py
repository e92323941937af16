"""A repository's tokenizer gives the ids that transformers gives."""

import json
import shutil

import numpy as np
import pytest

from keras_compat._additions.tokenizing import Tokenize
from keras_compat._pretrained import tokenizer_files
from keras_compat._pretrained.repository import Repository
from tests.fixtures.pretrained import fuzzed_ids

TINY = fuzzed_ids.HERE / "tiny"
SETTINGS = ("config", "tokenizer", "tokenizer_config", "special_tokens_map", "added_tokens")


def disagreements(folder, name):
    definition = tokenizer_files.definition(folder, fuzzed_ids.LONGEST, lower_case=False)
    layer, found = Tokenize(definition, token_types=True), []
    for batch in fuzzed_ids.rows():
        encoded = layer.encode(np.array(batch, object))
        for row, ids, mask, types in zip(batch, *encoded, strict=True):
            found.append((row, fuzzed_ids.checksum(ids[mask > 0], types[mask > 0])))
    with np.load(fuzzed_ids.PATH) as stored:
        return [row for (row, it), right in zip(found, stored[name], strict=True) if it != right]


@pytest.mark.parametrize("name", fuzzed_ids.TINY)
def test_a_tiny_tokenizer_agrees_on_fuzzed_texts_and_pairs(name):
    assert disagreements(TINY / name, name) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", fuzzed_ids.PUBLISHED)
def test_a_published_tokenizer_agrees_on_fuzzed_texts_and_pairs(name):
    repository = Repository(name, None)
    for file in (*(f"{stem}.json" for stem in SETTINGS), "vocab.txt"):
        repository.find(file)
    assert disagreements(repository.folder, name) == []


@pytest.mark.parametrize("name", ["bert-entities", "mpnet-embedder", "roberta-classifier"])
def test_a_folder_from_before_tokenizer_json_agrees_too_with_windows_line_ends(name, tmp_path):
    for file in ("config.json", "tokenizer_config.json"):
        shutil.copy(TINY / name / file, tmp_path)
    with pytest.raises(ValueError, match="Save it again with transformers"):
        tokenizer_files.definition(tmp_path, 9, lower_case=False)

    model = json.loads((TINY / name / "tokenizer.json").read_bytes())["model"]
    if model["type"] == "BPE":
        (tmp_path / "vocab.json").write_text(json.dumps(model["vocab"]))
        file, lines = "merges.txt", ["#version: 0.2", *map(" ".join, model["merges"])]
    else:
        words = {index: word for word, index in model["vocab"].items()}
        file, lines = "vocab.txt", [words.get(i, f"[unused{i}]") for i in range(max(words) + 1)]
    (tmp_path / file).write_text("\n".join(lines) + "\n", "utf-8-sig", newline="\r\n")
    assert disagreements(tmp_path, name) == []


def test_a_damaged_tokenizer_is_named(tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(b'{"model": {"ty')
    with pytest.raises(ValueError, match=r"tokenizer\.json is not a JSON object"):
        tokenizer_files.definition(tmp_path, 9, lower_case=False)
