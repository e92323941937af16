"""examples/service.cs, on a port of loopback that it chooses."""

import contextlib
import http.client
import json
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import json_format
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

import keras_compat as kc
from bridge import cli
from tests.bridge_tests import dotnet

SOURCE = dotnet.ROOT / "examples/service.cs"
MAX_BODY_BYTES = 1 << 20
URL = "/v1/models/model"
ROW = [0.1, 0.2, 0.3, 0.4]


@pytest.fixture(scope="module")
def model():
    layers = keras.layers
    row, word = keras.Input((4,), name="row"), keras.Input((), dtype="string", name="word")
    shop = keras.Input((), dtype="int32", name="shop")
    number = layers.StringLookup(vocabulary=["red", "fish"], name="number")(word)
    joined = layers.Add()([row, layers.Embedding(3, 4)(number), layers.Embedding(5, 4)(shop)])
    model = kc.Model([row, word, shop], [layers.Dense(3, name="score")(joined), number])
    model.compile("sgd", ["mse", None])
    x = [tf.constant(values) for values in ([ROW], ["red"], [1])]
    model.train_on_batch(x, [tf.ones((1, 3)), tf.zeros(1)])
    return model


@pytest.fixture(scope="module")
def port(model, tmp_path_factory):
    """The service as it is deployed: its own files, with no environment in sight."""
    runtime, program = dotnet.command_for(SOURCE)
    app = shutil.copytree(program.parent, tmp_path_factory.mktemp("service") / "app")
    assert cli.main(["add-runtime", str(app)]) == 0
    assert sum(path.stat().st_size for path in app.rglob("*")) < 60e6
    model.export(app / "model.onnx")
    settings = {"Predictors": {"model": {"MaxRequestBytes": MAX_BODY_BYTES}}}
    (app / "appsettings.json").write_text(json.dumps(settings))
    command = [runtime, program.name, "--urls", "http://127.0.0.1:0"]
    options = {"cwd": app, "env": {}, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **options) as service:
        deadline = threading.Timer(dotnet.TIME_LIMIT, service.kill)
        deadline.start()
        try:
            greeting = next(line for line in service.stdout if "listening on" in line)
            yield int(greeting.rpartition(":")[2])
            mapped = Path(f"/proc/{service.pid}/maps")
            if mapped.exists():
                libraries = set(
                    re.findall(r"/lib(onnxruntime|python|tensorflow)", mapped.read_text())
                )
                assert libraries == {"onnxruntime"}
            service.terminate()
            assert service.wait(dotnet.EXIT_LIMIT) == 0
        finally:
            deadline.cancel()
            service.kill()


def connect(port):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def send(connection, body, method="POST", path=f"{URL}:predict"):
    connection.request(method, path, body)
    response = connection.getresponse()
    return response.status, json.load(response)


def request(**changes):
    inputs = {"row": [ROW], "word": ["red"], "shop": [1], **changes}
    return json.dumps({"inputs": {k: v for k, v in inputs.items() if v is not None}}).encode()


def test_16_clients_get_the_answers_of_keras(model, port):
    random = np.random.default_rng(0)
    rows = random.normal(size=(2002, 4)).astype("float32")
    words, shops = random.choice(["red", "fish", "é"], 2002), random.integers(0, 5, 2002, "int32")
    scores, numbers = map(np.asarray, model([*map(tf.constant, (rows, words, shops))]))

    def client(first):
        with connect(port) as connection:
            for start in range(first, 2000, 16):
                part = slice(start, start + 1 + start % 3)
                given = {"row": rows[part], "word": words[part], "shop": shops[part]}
                status, answer = send(
                    connection, request(**{k: v.tolist() for k, v in given.items()})
                )
                assert status == 200, answer
                np.testing.assert_allclose(answer["outputs"]["score"], scores[part], 0, 1e-5)
                assert answer["outputs"]["number"] == numbers[part].tolist()

    with ThreadPoolExecutor(16) as clients:
        list(clients.map(client, range(16)))


def test_describes_the_model_in_tensorflows_own_messages(port):
    with connect(port) as connection:
        _, answer = send(connection, None, "GET", f"{URL}/metadata")
        connection.request("GET", "/health")
        assert connection.getresponse().read() == b"Healthy"
    described = answer["metadata"]["signature_def"]["signature_def"]["serving_default"]
    signature = json_format.ParseDict(described, SignatureDef())
    row = signature.inputs["row"]
    assert (row.dtype, tf.TensorShape(row.tensor_shape).as_list()) == (tf.float32, [None, 4])
    assert set(signature.outputs) == {"score", "number"}


MALFORMED = {
    "not UTF-8": (request().replace(b"red", b"\xff"), "UTF-8"),
    "missing": (request(word=None), 'lacks the input "word"'),
    "short row": (request(row=[[1, 2]]), "(None, 4)"),
    "ragged": (request(row=[ROW, [1]]), "differ in length"),
    "no batch axis": (request(shop=1), '"shop"'),
    "null": (request(word=[None]), "not string"),
    "outside the embedding": (request(shop=[99]), "99"),
    "below the embedding": (request(shop=[-6]), '"shop"'),
    "unequal batches": (request(row=[ROW, ROW]), "rows"),
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_a_malformed_request_gets_400_and_a_reason(port, kind):
    body, reason = MALFORMED[kind]
    with connect(port) as connection:
        status, answer = send(connection, body)
        assert (status, reason in answer["error"]) == (400, True), answer
        assert not re.search(r"\.(cc|h|cs|py|onnx)\b", answer["error"])
        assert send(connection, request())[0] == 200


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("excess", "expected"), [(0, 200), (1, 413), (4 << 20, 413)])
def test_a_request_past_the_limit_gets_413(port, excess, expected, chunked):
    body = request().ljust(MAX_BODY_BYTES + excess)
    with connect(port) as connection:
        status, answer = send(connection, iter([body]) if chunked else body)
    assert status == expected
    assert expected == 200 or str(MAX_BODY_BYTES) in answer["error"]
