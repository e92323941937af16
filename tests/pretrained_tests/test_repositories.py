"""Folders that are wrong in some way, and a hub on the loopback that is."""

import hashlib
import http.server
import json
import shutil
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file

from keras_compat._pretrained.opening import open_pretrained
from keras_compat._pretrained.repository import Repository
from tests.pretrained_tests.test_families import FIXTURES, assert_agrees, cases

WEIGHTS = "model.safetensors"
WORDS = "embeddings.word_embeddings.weight"
COMMIT = "c0" * 20


def setting(file="config.json", **values):
    def change(folder):
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_bytes()) | values))

    return change


def tensors(edit):
    return lambda folder: save_file(edit(load_file(folder / WEIGHTS)), folder / WEIGHTS)


def content(file, edit):
    return lambda folder: (folder / file).write_bytes(edit((folder / file).read_bytes()))


def without(file):
    return lambda folder: (folder / file).unlink()


def changed(tmp_path, name, *changes):
    folder = Path(shutil.copytree(FIXTURES / "tiny" / name, tmp_path / "modèle [1]"))
    for change in changes:
        change(folder)
    return folder


FAULTS = {
    "bert-embedder": {
        "'gpt2', which is not supported.*bert, distilbert": setting(model_type="gpt2"),
        "code, which is never run": setting(auto_map={"AutoModel": "own.Model"}),
        "sets position_embedding_type": setting(position_embedding_type="relative_key"),
        "sets hidden_act": setting(hidden_act="unheard"),
        "type int": setting(num_hidden_layers="2"),
        "3 heads": setting(num_attention_heads=3),
        "lacks the tensor encoder.layer.2": setting(num_hidden_layers=3),
        "does not use: encoder.layer.1": setting(num_hidden_layers=1),
        "has shape": tensors(lambda found: found | {WORDS: np.zeros((9, 5), "float32")}),
        "is I8": tensors(lambda found: found | {WORDS: found[WORDS].astype("int8")}),
        "not a whole safetensors file": content(WEIGHTS, lambda data: data[:-1]),
        "git lfs pull": content(WEIGHTS, lambda data: b"version 1\noid sha256:00\nsize 9\n"),
        "Only safetensors": lambda folder: (folder / WEIGHTS).rename(folder / "pytorch_model.bin"),
        "config.json of .* not valid JSON": content("config.json", lambda data: data[:40]),
        "has no config.json": without("config.json"),
        "has no 1_Pooling/config.json": without("1_Pooling/config.json"),
        "outside its own": content("modules.json", lambda data: data.replace(b"1_Pool", b"../")),
        "Module 2 must": content("modules.json", lambda data: data.replace(b"Normalize", b"CNN")),
    },
    "bert-entities": {
        "does not use: classifier.bias": setting(architectures=["BertModel"]),
        "under a new head": setting(architectures=["BertForQuestionAnswering"]),
        "5 outputs": setting(id2label={"0": "O"}),
    },
    "distilbert-classifier": {"Copy every part": without("model-00002-of-00003.safetensors")},
    "timm-resnet": {"resnext load": setting(architecture="efficientnet_b0")},
    "vit-classifier": {
        "has no preprocessor_config": without("preprocessor_config.json"),
        "sets resample": setting("preprocessor_config.json", resample=1),
    },
}


@pytest.mark.parametrize(
    ("name", "message"), [(name, message) for name, faults in FAULTS.items() for message in faults]
)
def test_a_faulty_folder_is_refused_with_its_cause(name, message, tmp_path):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        open_pretrained(changed(tmp_path, name, FAULTS[name][message]))


def test_a_checkpoint_opens_as_older_libraries_and_other_editors_wrote_it(tmp_path):
    def older(found):
        found["embeddings.position_ids"] = np.arange(9)
        return {
            "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): x
            for name, x in found.items()
        }

    flags = b'{"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": false}'
    folder = changed(
        tmp_path,
        "bert-embedder",
        tensors(older),
        content("1_Pooling/config.json", lambda data: flags),
        content("config.json", lambda data: data.decode().encode("utf-16")),
        content("modules.json", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")),
        lambda folder: shutil.rmtree(folder / "2_Normalize"),
    )
    model = open_pretrained(folder).model
    assert_agrees(model, cases(model, "tiny/bert-embedder"))


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves the tiny models. The owner in a model's name says how."""

    def do_HEAD(self):
        _, owner, name, _, revision, file = self.path.split("/", 5)
        path = FIXTURES / "tiny" / name / file
        if owner == "gated" and self.headers["Authorization"] != "Bearer welcome":
            return self.answer(403, {"X-Error-Code": "GatedRepo"})
        if owner == "nobody":
            return self.answer(404, {"X-Error-Code": "RepoNotFound"})
        if owner == "failing" and file == "modules.json":
            return self.answer(400, {})
        if revision not in ("main", "v1", COMMIT):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if not path.is_file():
            return self.answer(404, {} if owner == "mirror" else {"X-Error-Code": "EntryNotFound"})
        data = path.read_bytes()
        tag = hashlib.sha256(data).hexdigest()
        return self.answer(200, {"X-Repo-Commit": COMMIT, "ETag": tag}, data)

    do_GET = do_HEAD

    def answer(self, status, headers, data=b""):
        self.send_response(status)
        for header in (headers | {"Content-Length": len(data)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data if self.command == "GET" else b"")

    def log_message(self, *args):
        pass


def point_at(monkeypatch, port):
    endpoint = f"http://127.0.0.1:{port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_TOKEN", "stranger")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        point_at(monkeypatch, server.server_port)
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "revision", "how"),
    [("owner/bert-embedder", "v1", "offline"), ("mirror/distilbert-classifier", None, "cut")],
)
def test_a_model_downloads_and_then_loads_with_no_network(name, revision, how, hub, monkeypatch):
    assert (open_pretrained(name, revision).folder / "tokenizer.json").is_file()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_at(monkeypatch, deaf.getsockname()[1])
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", how == "offline")
        model = open_pretrained(name, revision).model
        with pytest.raises(ConnectionError, match="Check the network"):
            open_pretrained("owner/bert-masked")
    assert_agrees(model, cases(model, f"tiny/{name.split('/')[1]}"))


def test_a_download_that_was_cut_off_is_not_taken_for_the_model(hub, monkeypatch):
    Repository("owner/bert-embedder", None)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ConnectionError, match="wholly in the cache"):
        open_pretrained("owner/bert-embedder")


@pytest.mark.parametrize(
    ("name", "revision", "error", "message"),
    [
        ("gated/bert-embedder", None, PermissionError, "Accept its terms.*HF_TOKEN"),
        ("nobody/bert-embedder", None, FileNotFoundError, "Check the spelling"),
        ("owner/bert-embedder", "v2", FileNotFoundError, "no revision 'v2'"),
        ("mirror/absent", None, FileNotFoundError, "no config.json"),
        ("failing/bert-embedder", None, ConnectionError, "Bad request"),
        ("./no/such/folder", None, FileNotFoundError, "There is no folder"),
        (FIXTURES / "samples.py", None, ValueError, "Give the folder"),
        (FIXTURES, "main", ValueError, "has no revision"),
    ],
)
def test_a_model_that_cannot_be_fetched_says_why(name, revision, error, message, hub):
    with pytest.raises(error, match=message):
        open_pretrained(name, revision)


def test_the_token_opens_a_gated_model(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "welcome")
    assert Repository("gated/bert-embedder", None).find(WEIGHTS)
