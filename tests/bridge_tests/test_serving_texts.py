"""The C# tokenizer against the `tokenizers` library, and the cases in TextCases.cs."""

import json

import huggingface_hub
import numpy as np
import pytest
import tokenizers
from onnx import TensorProto as Type
from onnx.helper import make_node as node
from onnx.helper import make_tensor_value_info as tensor
from onnx.numpy_helper import from_array
from tokenizers import models, normalizers, pre_tokenizers

from keras_compat._files.export import tokenizer_record
from tests.bridge_tests import dotnet, text_files
from tests.bridge_tests.onnx_files import floats, model_of

USUAL, UNUSUAL = text_files.usual(), text_files.unusual()
PUBLISHED = (
    "google-bert/bert-base-cased",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-mpnet-base-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
TAGS = ["O", "B-PER", "I-PER", "B-LOC"]


def constant(name, value):
    return node("Constant", [], [name], value=from_array(np.asarray(value)))


def write_sums(path):
    """Each row tells the sum and number of its ids, and the width and size of its batch."""
    nodes = [
        constant("axis", [1]),
        constant("one", 1),
        node("ReduceSum", ["input_ids", "axis"], ["sum"], keepdims=0),
        node("ReduceSum", ["attention_mask", "axis"], ["tokens"], keepdims=0),
        node("Max", ["attention_mask", "one"], ["ones"]),
        node("ReduceSum", ["ones", "axis"], ["width"], keepdims=0),
        node("Size", ["ones"], ["size"]),
        node("Max", ["width", "size"], ["places"]),
    ]
    outputs = [tensor(name, Type.INT64, ["batch"]) for name in ("sum", "tokens", "width", "places")]
    text_files.write_model(path, USUAL["cased"], nodes, outputs)


def write_tagger(path, tokenizer):
    """It knows the first token of a few names. London has two, of which it knows the first."""
    known = {"Ada": "B-PER", "Lovelace": "I-PER", "Zo\u0308e": "B-PER", "Lon": "B-LOC"}
    spec = json.loads(tokenizer.to_str())
    model = spec["model"]
    if model["type"] == "WordPiece":
        starts = [*known, "ada", "lovelace", "zoe", "lon"]
        model["vocab"] = {
            word: at for at, word in enumerate([*text_files.SPECIAL, *starts, "##don"])
        }
    elif model["type"] == "Unigram":
        words = [f"{space}{word}" for word in known for space in ("▁", "")]
        model["vocab"] = [[word, -1.0] for word in [*text_files.SPECIAL, "▁", *words, "don"]]
    else:
        characters = text_files.unicode_tables.byte_characters()
        words = [
            (space + word).encode()
            for word in ("Ada", "Lovelace", "Zo", "Lon")
            for space in (" ", "")
        ]
        spelled = ["".join(characters[byte] for byte in word) for word in words]
        merges = {(word[:at], word[at]): 0 for word in spelled for at in range(1, len(word))}
        words = [*text_files.SPECIAL, *characters, *map("".join, merges)]
        model["vocab"], model["merges"] = {word: at for at, word in enumerate(words)}, list(merges)
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(spec))
    compiled = tokenizer.compile()
    scores = np.tile(np.float32([2, 0, 0, 0]), (compiled.get_vocab_size(), 1))
    for word, tag in known.items():
        for text in (word, f" {word}", f"\0{word}"):
            ids = compiled.encode(text, add_special_tokens=False).ids
            first = next(at for at in ids if word[1] in compiled.id_to_token(at))
            scores[first] = 2 * np.eye(len(TAGS))[TAGS.index(tag)]
    nodes = [constant("table", scores), node("Gather", ["table", "input_ids"], ["scores"])]
    outputs = [tensor("scores", Type.FLOAT, ["batch", None, len(TAGS)])]
    text_files.write_model(path, tokenizer, nodes, outputs, class_names=json.dumps(TAGS))


def write_lengths(path):
    nodes = [
        constant("axis", [1]),
        constant("middle", np.float32(20)),
        node("Cast", ["attention_mask"], ["mask"], to=Type.FLOAT),
        node("ReduceSum", ["mask", "axis"], ["length"]),
        node("Sub", ["length", "middle"], ["y"]),
    ]
    names = json.dumps(["short", "long"])
    text_files.write_model(path, USUAL["cased"], nodes, [floats("y", ["N", 1])], class_names=names)


def write_colours(path):
    mean = node("ReduceMean", ["x"], ["y"], axes=[1, 2], keepdims=0)
    model = model_of([mean], [floats("x", ["N", None, None, 3])], [floats("y", ["N", 3])])
    model.metadata_props.add(key="class_names", value=json.dumps(["red", "green", "blue"]))
    path.write_bytes(model.SerializeToString())


def write_damaged(folder):
    whole = tokenizer_record.record([tokenizer_record.TextInput("text", USUAL["cased"])])
    middle = len(whole) // 2
    records = {
        "cut": whole[:middle],
        "flipped": whole[:middle] + ("B" if whole[middle] == "A" else "A") + whole[middle + 1 :],
        "emptied": json.dumps(json.loads(whole) | {"inputs": []}),
        "newer": json.dumps({"version": 99}),
        "renamed": whole.replace("input_ids", "other_ids"),
    }
    for name, record in records.items():
        text_files.write_model(folder / f"{name}.onnx", USUAL["cased"], record=record)


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    for name in ("cased", "uncased", "roberta", "xlm"):
        text_files.write_model(folder / f"{name}.onnx", USUAL[name])
        write_tagger(folder / f"tagger_{name}.onnx", USUAL[name])
    write_sums(folder / "sums.onnx")
    write_colours(folder / "colours.onnx")
    write_lengths(folder / "lengths.onnx")
    write_damaged(folder)
    shared = dotnet.SharedProcess("serving", folder, DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1)
    shared.folder = folder
    yield shared
    shared.close()


def check_ids(process, tokenizer, texts, prompt=""):
    text_files.write_model(process.folder / "tried.onnx", tokenizer, prompt=prompt)
    text_files.write_texts(process.folder / "texts.bin", texts)
    process.check("TextCases.Encode")
    pairs = list(zip(texts[::2], texts[1::2], strict=False))
    for name, rows in (("single", list(zip(texts))), ("pair", pairs)):
        for index, right in enumerate(text_files.expected(tokenizer, rows, prompt)):
            actual = np.load(process.folder / f"{name}{index}.npy")
            assert actual.shape == right.shape
            wrong = [rows[at] for at in np.flatnonzero((actual != right).any(1))]
            assert not wrong, f"{len(wrong)}, such as {min(map(ascii, wrong), key=len)[:500]}"


@pytest.mark.parametrize("case", dotnet.cases("serving", "TextCase"))
def test_case(process, case):
    process.check(case)


@pytest.mark.parametrize("name", USUAL)
def test_ids_are_the_librarys(process, name):
    texts = text_files.fuzzed(USUAL[name], 1500)
    check_ids(process, USUAL[name], texts, prompt="query: " if name == "uncased" else "")


@pytest.mark.slow
@pytest.mark.parametrize("name", UNUSUAL)
def test_ids_are_the_librarys_with_other_steps(process, name):
    check_ids(process, UNUSUAL[name], text_files.fuzzed(UNUSUAL[name], 3000))


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_ids_are_the_librarys_for_published_models(process, name):
    file = huggingface_hub.hf_hub_download(name, "tokenizer.json")
    tokenizer = tokenizers.Tokenizer.from_file(file)
    tokenizer.truncation = tokenizers.Truncation(128)
    codes = [*range(0x20000), *range(0x2F800, 0x2FA20), *range(0xE0000, 0xE0200)]
    every_character = ["a".join(map(chr, codes[at : at + 16])) for at in range(0, len(codes), 16)]
    check_ids(process, tokenizer, text_files.fuzzed(tokenizer, 6000) + every_character)


@pytest.mark.parametrize(
    ("part", "value", "named"),
    [
        ("normalizer", normalizers.Prepend("_"), "normalizer .*Prepend"),
        ("normalizer", normalizers.Replace(tokenizers.Regex("a+"), "a"), r"normalizer .*a\+"),
        ("pre_tokenizer", pre_tokenizers.Digits(), "pre-tokenizer .*Digits"),
        ("model", models.WordLevel({"?": 0}, "?"), "WordLevel model"),
        ("model", models.BPE({"a": 0}, []), "BPE model that is not byte-level"),
        ("model", models.Unigram([("?", 0)], 0, byte_fallback=True), "byte_fallback"),
        ("truncation", tokenizers.Truncation(9, direction="left"), "truncation .* on the left"),
        ("padding", tokenizers.Padding("left"), "padding on the left"),
    ],
)
def test_what_a_predictor_cannot_do_is_refused_by_name(part, value, named):
    tokenizer = tokenizers.Tokenizer(models.WordPiece({"[UNK]": 0}))
    setattr(tokenizer, part, value)
    with pytest.raises(ValueError, match=named):
        tokenizer_record.record([tokenizer_record.TextInput("text", tokenizer)])
