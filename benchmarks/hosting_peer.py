"""The peer of hosting.py: FastAPI over ONNX Runtime, as such a service is usually written.

It takes the published ONNX file and its tokenizer.json, and imports nothing of this project.
"""

import importlib
import json
import socket
import sys
from pathlib import Path
from typing import Any

import numpy as np


def main(model: str, tokenizer_file: str) -> None:
    fastapi, onnxruntime, tokenizers, uvicorn = map(
        importlib.import_module, ("fastapi", "onnxruntime", "tokenizers", "uvicorn")
    )
    session = onnxruntime.InferenceSession(model)
    # The file would pad each text to 128 tokens.
    description = json.loads(Path(tokenizer_file).read_text("utf-8")) | {"padding": None}
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(description))

    def embed(text: str) -> Any:
        ids = np.array([tokenizer.encode(text).ids], "int64")
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        vector = session.run(None, feeds)[0][0].mean(0)
        return (vector / np.linalg.norm(vector)).tolist()

    def predict(body: dict[str, list[str]]) -> Any:
        return fastapi.responses.JSONResponse({"predictions": list(map(embed, body["instances"]))})

    app = fastapi.FastAPI()
    app.post("/v1/models/model:predict")(predict)
    # asyncio turns Nagle's delay off only on a socket that names its protocol.
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
