"""Tokenizers, texts that try them, and graphs that show their ids, for TextCases.cs."""

# ruff: noqa: RUF001

import itertools
import random
import struct

import numpy as np
import tokenizers
from onnx import TensorProto as Type
from onnx.helper import make_node as node
from onnx.helper import make_tensor_value_info as tensor
from tokenizers import AddedToken, models, normalizers, piece_normalizers, pre_tokenizers
from tokenizers.processors import TemplateProcessing

from keras_compat._files.export import tokenizer_record, unicode_tables
from tests.bridge_tests.onnx_files import model_of

SENTENCES = [
    "I'm sure they'll say it's lost; we've paid $1,234.50 and DON'T know why!",
    "Ada Lovelace met Charles in London.",
    "Déjà vu: the naïve café in São Paulo, Straße, İstanbul, Ångström, ǅ.",
    "ΟΔΥΣΣΕΥΣ ὀδυσσεύς, Привет, мир! Việt Nam ở đâu?",
    "東京タワーは、ﾃﾞｼﾞﾀﾙ ＡＢＣ１２３。我的卡在哪里？한국어 각",
    "مرحبًا بالعالم ﷺ שָׁלוֹם नमस्ते क्षत्रिय ภาษาไทยน้ำ",
    "👩🏽‍💻 👨‍👩‍👧 🇩🇪 ©️ 1️⃣ 𝒜𝓁 𠀀 ﬁ ½ ™ …",
    "tabs\tand\r\nlines,  two   spaces\u00a0\u2003\u3000\u200b\ufeff\x00\x85 ",
]
ODDITIES = [
    *"  \t\n\r\x00\x1c\x85\xa0\xad\u200b\u200c\u200d\u2028\u2581\ufe0f\ufffd\u0600\U0010ffff",
    *"\u0301\u0323\u0327\u0345\u05b0\u094d\u0915\u0e33\u0f73\u1100\u1161\u11a8\uff9e\U0001d165",
    *("\r\n", "'s", "'ll", "'RE", "##", "\ud83d", "\udc00"),
]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
ADDED = [
    AddedToken("<mask>", lstrip=True, special=True),
    AddedToken("<end>", rstrip=True, normalized=False),
    AddedToken("Café Noir"),
    AddedToken("Café"),
    AddedToken("in", single_word=True),
]
RULES = {"\t": " ", "\u200b": " ", "\x1c": "", "ﬁ": "fi", "Ａ": "A", "e\u0301": "é", "\u0301": "'"}
RULES |= {"\r": " ", "\xa0": " ", "©": "(c)", "\u0915": "k", "…": "...", "\u0600": "#"}
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def pieces(text):
    """Most of its characters, and some of its runs of up to four."""
    runs = {text[at : at + length] for at in range(len(text)) for length in range(1, 5)}
    chance = random.Random(0).random
    return [run for run in sorted(runs) if chance() < (0.95 if len(run) == 1 else 0.5)]


def word_pieces(**options):
    text = " ".join(SENTENCES)
    words = pieces(f"{text} {text.lower()} abcdefghijklmnopqrstuvwxyz")
    vocabulary = dict.fromkeys([*SPECIAL, *words, *(f"##{word}" for word in words)])
    return models.WordPiece(dict(zip(vocabulary, itertools.count())), **options)


def byte_pairs():
    """It has no unknown token, so its ids show all that a normalizer does."""
    characters = unicode_tables.byte_characters()
    text = "".join(characters[byte] for byte in " ".join(SENTENCES).encode())
    known = dict.fromkeys([*SPECIAL, *characters, *pieces(text)])
    cuts = [(word[:at], word[at:]) for word in list(known)[4:] for at in range(1, len(word))]
    merges = [(left, right) for left, right in cuts if left in known and right in known]
    random.Random(0).shuffle(merges)
    return models.BPE(dict(zip(known, itertools.count())), merges, byte_level=True)


def unigrams():
    score = random.Random(0).randint  # whole numbers, so that there are ties
    words = pieces(" ".join(SENTENCES).replace(" ", "▁"))
    return models.Unigram(
        [(word, -score(1, 9)) for word in dict.fromkeys([*SPECIAL, "▁", *words])], 1
    )


def precompiled(rules):
    """SentencePiece's double-array trie, with a block of its own for the children of each node."""
    keys = {old.encode(): new.encode() + b"\0" for old, new in rules.items()}
    prefixes = sorted({key[:length] for key in keys for length in range(len(key) + 1)})
    blocks = {prefix: 256 * (index + 1) for index, prefix in enumerate(prefixes)}
    units, replacements = [256 << 10] + [1 << 31] * (256 * len(blocks) + 255), b""
    for prefix in prefixes[1:]:
        at = blocks[prefix[:-1]] ^ prefix[-1]
        units[at] = prefix[-1] | (prefix in keys) << 8 | (at ^ blocks[prefix]) << 10
        if prefix in keys:
            units[blocks[prefix]] |= len(replacements)
            replacements += keys[prefix]
    trie = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units)
    return normalizers.Precompiled(trie + replacements)


def tokenizer_of(model, *steps, spacing=None, splitter=None, added=ADDED[:4], length=48):
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer = normalizers.Sequence(list(steps)) if steps else None
    tokenizer.piece_normalizer, tokenizer.pre_tokenizer = spacing, splitter
    single = [{"ids": [2]}, {"seq": "A"}, {"ids": [3]}]
    second = [{"seq": "B", "type_id": 1}, {"ids": [3], "type_id": 1}]
    tokenizer.post_processor = TemplateProcessing(single, single + second)
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens(added)
    tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(length), tokenizers.Padding()
    return tokenizer


def bert(lowercase=False, **options):
    cleaning = normalizers.BertNormalizer(lowercase=lowercase)
    splitter = pre_tokenizers.BertPreTokenizer()
    return tokenizer_of(
        word_pieces(max_input_chars_per_word=100), cleaning, splitter=splitter, **options
    )


def roberta(**options):
    pattern = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    splitter = pre_tokenizers.Split(tokenizers.Regex(pattern))
    return tokenizer_of(byte_pairs(), splitter=splitter, **options)


def sentence_piece(*steps, **spacing):
    marks = piece_normalizers.Metaspace(**spacing)
    splitter = pre_tokenizers.Split("▁", "merged_with_next")
    return tokenizer_of(unigrams(), *steps, spacing=marks, splitter=splitter, length=49)


def usual():
    """Those of the families that `kc.pretrained` loads."""
    tidying = (normalizers.Strip(False, True), normalizers.Replace(tokenizers.Regex(" {2,}"), "▁"))
    return {
        "cased": bert(added=ADDED),
        "uncased": bert(lowercase=True),
        "roberta": roberta(),
        "spaced": roberta(spacing=piece_normalizers.PrefixSpace()),
        "xlm": sentence_piece(precompiled(RULES), whitespace_match="any_unicode"),
        "tidied": sentence_piece(precompiled(RULES), *tidying),
    }


def unusual():
    names = ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "Strip")
    steps = {name: getattr(normalizers, name)() for name in names}
    steps["BertNormalizer"] = normalizers.BertNormalizer(lowercase=False, strip_accents=True)
    steps["Replace"] = normalizers.Replace("'s", " is")
    return {
        **{name: tokenizer_of(byte_pairs(), step, length=300) for name, step in steps.items()},
        **{place: sentence_piece(steps["Nmt"], prepend=place) for place in ("first", "never")},
        **{
            name: tokenizer_of(word_pieces(), splitter=getattr(pre_tokenizers, name)())
            for name in ("Whitespace", "WhitespaceSplit")
        },
    }


def fuzzed(tokenizer, count):
    chance = random.Random(count)
    added = [token.content for token in tokenizer.compile().added_tokens.values()]

    def part():
        sentence = chance.choice(SENTENCES)
        at = chance.randrange(len(sentence))
        code = chance.randrange(chance.choice([0x80, 0x800, 0x3400, 0x10000, 0x20000, 0x110000]))
        parts = [sentence[at : at + chance.randrange(12)], chr(code), chance.choice(ODDITIES)]
        return chance.choices([*parts, chance.choice(added), " "], [4, 3, 5, 1, 3])[0]

    texts = ["".join(part() for _ in range(chance.randrange(16))) for _ in range(count)]
    # A long text is read only in part, wherever its last word ends.
    for filler in (" ", "a", "\x00", "\u0301", "東", "<mask> "):
        for end in (" <mask> b", "Café Noir " * 99):
            texts += [f"a {filler * length}{end}" for length in (99, 100, 101, 690, 9000)]
    texts += [" ".join(texts[at : at + 30]) for at in range(0, count, 30)]
    chance.shuffle(texts)
    return ["", *SENTENCES, *texts]


def write_model(path, tokenizer, nodes=(), outputs=None, prompt="", record=None, **metadata):
    """Without nodes, it answers with what its graph is given."""
    inputs = [tensor(name, Type.INT64, ["batch", None]) for name in INPUTS]
    nodes = nodes or [node("Identity", [name], [f"the_{name}"]) for name in INPUTS]
    outputs = outputs or [tensor(f"the_{name}", Type.INT64, ["batch", None]) for name in INPUTS]
    model = model_of(nodes, inputs, outputs)
    model.producer_name = "keras-compat"
    text = tokenizer_record.TextInput("text", tokenizer, prompt, types=INPUTS[2])
    for key, value in ({"tokenizer": record or tokenizer_record.record([text])} | metadata).items():
        model.metadata_props.add(key=key, value=value)
    path.write_bytes(model.SerializeToString())


def write_texts(path, texts):
    """Each is a length and UTF-16, which unlike JSON and NumPy keeps every string as it is."""
    units = [text.encode("utf-16-le", "surrogatepass") for text in texts]
    path.write_bytes(b"".join(struct.pack("<i", len(each)) + each for each in units))


def expected(tokenizer, rows, prompt=""):
    """The library's ids, mask and types, with zeros for padding as a predictor gives."""

    def valid(text):
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

    rows = [(prompt + valid(first), *map(valid, second)) for first, *second in rows]
    encodings = tokenizer.compile().encode_batch(
        [row if row[1:] else row[0] for row in rows], padding=tokenizers.Padding()
    )
    fields = ("ids", "attention_mask", "type_ids")
    return [np.array([getattr(each, field) for each in encodings]) for field in fields]
