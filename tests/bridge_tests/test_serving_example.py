"""examples/service.cs, on a port of loopback that it chooses."""

import contextlib
import http.client
import json
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_compat as kc
from tests.bridge_tests import dotnet

SOURCE = dotnet.ROOT / "examples/service.cs"
MAX_BODY_BYTES = 1 << 20
ROW = [0.1, 0.2, 0.3, 0.4]


@pytest.fixture(scope="module")
def model():
    layers = keras.layers
    row, word = keras.Input((4,), name="row"), keras.Input((), dtype="string", name="word")
    shop = keras.Input((), dtype="int32", name="shop")
    number = layers.StringLookup(vocabulary=["red", "fish"], name="number")(word)
    joined = layers.Add()([row, layers.Embedding(3, 4)(number), layers.Embedding(5, 4)(shop)])
    return keras.Model([row, word, shop], [layers.Dense(3, name="score")(joined), number])


@pytest.fixture(scope="module")
def port(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service") / "served"
    kc.adopt(model).export(folder)
    command = [*dotnet.command_for(SOURCE), folder, "0"]
    options = {"env": dotnet.environment(), "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **options) as service:
        deadline = threading.Timer(dotnet.TIME_LIMIT, service.kill)
        deadline.start()
        try:
            greeting = service.stdout.readline()
            yield int(re.fullmatch(r"Listening on http://127\.0\.0\.1:(\d+)\n", greeting)[1])
            service.terminate()
            assert service.wait(dotnet.EXIT_LIMIT) == 0
        finally:
            deadline.cancel()
            service.kill()


def connect(port):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def send(connection, body, method="POST", path="/predict"):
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


def test_describes_the_model(port):
    with connect(port) as connection:
        status, answer = send(connection, None, "GET", "/model")
    assert status == 200
    assert answer["inputs"][0] == {"name": "row", "dtype": "float32", "shape": [None, 4]}
    assert [output["name"] for output in answer["outputs"]] == ["score", "number"]


MALFORMED = {
    "empty": (b"", "JSON"),
    "cut short": (request()[:-5], "LineNumber"),
    "too deep": (b"[" * 1000, "depth"),
    "no inputs": (b"[]", '"inputs"'),
    "not UTF-8": (request().replace(b"red", b"\xff"), '"word"'),
    "missing": (request(word=None), '"word" is missing'),
    "unknown": (request(colour=[1]), '"colour"'),
    "short row": (request(row=[[1, 2]]), "(None, 4)"),
    "ragged": (request(row=[ROW, [1]]), "differ in length"),
    "no batch axis": (request(shop=1), '"shop"'),
    "text for numbers": (request(row=[["a"] * 4]), "not float32"),
    "null": (request(word=[None]), "not string"),
    "float overflow": (request(row=[[1e300] * 4]), "not float32"),
    "integer overflow": (request(shop=[1 << 32]), "not int32"),
    "outside the embedding": (request(shop=[99]), "99"),
    "unequal batches": (request(row=[ROW, ROW]), "rows"),
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_a_malformed_request_gets_400_and_a_reason(port, kind):
    body, reason = MALFORMED[kind]
    with connect(port) as connection:
        status, answer = send(connection, body)
        assert (status, reason in answer["error"]) == (400, True), answer
        assert send(connection, request())[0] == 200


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("excess", "expected"), [(0, 200), (1, 413), (4 << 20, 413)])
def test_a_request_past_the_limit_gets_413(port, excess, expected, chunked):
    body = request().ljust(MAX_BODY_BYTES + excess)
    with connect(port) as connection:
        status, answer = send(connection, iter([body]) if chunked else body)
    assert status == expected
    assert expected == 200 or str(MAX_BODY_BYTES) in answer["error"]


def test_a_missing_model_is_reported_without_a_stack_trace(tmp_path):
    result = dotnet.run([*dotnet.command_for(SOURCE), "nothing"], tmp_path)
    assert (result.returncode, result.stderr) == (1, "There is no folder nothing.\n")
