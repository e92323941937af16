"""The peers of texts.py. It takes one's name and a folder, and answers as texts.cs does."""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import huggingface_hub
import numpy as np

MODEL, PUBLISHED = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
BATCH, MOST_TOKENS = 32, 256

Embed = Callable[[list[str]], np.ndarray]


def _onnx_runtime() -> Embed:
    file = huggingface_hub.hf_hub_download(PUBLISHED, "onnx/model.onnx")
    session = import_module("onnxruntime").InferenceSession(file)
    # The tokenizer inside, which spares each call the time of transformers' Python.
    tokenizer = import_module("transformers").AutoTokenizer.from_pretrained(MODEL).backend_tokenizer
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.enable_padding()
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}

    def embed(texts: list[str]) -> np.ndarray:
        rows = tokenizer.encode_batch(texts)
        x = {name: np.array([getattr(row, it) for row in rows]) for name, it in fields.items()}
        sums = (x["attention_mask"][:, None].astype("float32") @ session.run(None, x)[0])[:, 0]
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    return lambda texts: np.vstack(
        [embed(texts[i : i + BATCH]) for i in range(0, len(texts), BATCH)]
    )


def _sentence_transformers() -> Embed:
    model = import_module("sentence_transformers").SentenceTransformer(MODEL, device="cpu")
    return lambda texts: model.encode(texts, batch_size=BATCH, show_progress_bar=False)


PEERS = {"ONNX Runtime": _onnx_runtime, "sentence-transformers": _sentence_transformers}


def _serve(embed: Embed, folder: Path) -> None:
    everything = json.loads((folder / "texts.json").read_bytes())
    for count, manner in map(str.split, sys.stdin):
        texts = everything[: int(count)]
        started = time.perf_counter()
        vectors = [embed([text]) for text in texts] if manner == "singly" else [embed(texts)]
        seconds = time.perf_counter() - started
        np.save(folder / "vectors.npy", np.vstack(vectors))
        print(seconds, flush=True)


if __name__ == "__main__":
    _serve(PEERS[sys.argv[1]](), Path(sys.argv[2]))
