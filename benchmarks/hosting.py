"""MiniLM behind examples/service.cs, with and without batching, and behind FastAPI, over loopback.

The peer runs in the Python that KERAS_COMPAT_PEER_PYTHON names, or in this one. It needs fastapi,
uvicorn, onnxruntime and tokenizers.
"""

import argparse
import contextlib
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from bridge import cli
from bridge.tooling import building, sdk

MODEL, PUBLISHED = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
ROUNDS, CLIENTS = 5, 32
REQUESTS = {CLIENTS: 480, 1: 100}
_HERE = Path(__file__).parent
_ROUTE = "/v1/models/model:predict"
_WORDS = (
    "why was my card payment declined and how long will the transfer to a new account take "
    "when I need to change the exchange rate or cancel an order that is still pending today"
)

Command = Sequence[str | Path]


def questions(count: int) -> list[str]:
    """As long as a help desk's: 14 tokens on average, and a few of several times that."""
    random = np.random.default_rng(0)
    lengths = random.lognormal(2.3, 0.5, count).astype(int) + 1
    return [" ".join(random.choice(_WORDS.split(), length)) for length in lengths]


def export(path: Path) -> Path:
    """In a process of its own, so that TensorFlow is gone before anything is timed."""
    script = "import sys, keras_compat as kc; kc.pretrained.load(sys.argv[1]).export(sys.argv[2])"
    subprocess.run([sys.executable, "-c", script, MODEL, path], check=True)
    return path


def run(model: Path | None = None, rounds: int = ROUNDS, share: float = 1) -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folder = Path(scratch)
        model = model.resolve() if model else export(folder / "model.onnx")
        texts = questions(REQUESTS[CLIENTS])
        (folder / "texts.txt").write_text("\n".join(texts), "utf-8")
        servers = {
            name: stack.enter_context(_server(command, folder))
            for name, command in _commands(model).items()
        }
        ours, *others = (_answer(address, texts[0]) for address in servers.values())
        for theirs in others:
            np.testing.assert_allclose(theirs, ours, atol=1e-4)
        command = [*_program(_HERE / "hosting.cs"), "texts.txt"]
        clients = stack.enter_context(_process(command, folder))

        def measure(count: int, address: str) -> list[float]:
            assert clients.stdin and clients.stdout
            job = (f"http://{address}{_ROUTE}", count, round(REQUESTS[count] * share))
            print(*job, sep="\t", file=clients.stdin, flush=True)
            rate, seconds = map(float, clients.stdout.readline().split())
            return [rate, seconds]

        _, *results = (  # the first round warms all
            {
                name: (measure(CLIENTS, address)[0], 1000 * measure(1, address)[1])
                for name, address in servers.items()
            }
            for _ in range(rounds + 1)
        )
    _report(results)


def _report(rounds: list[dict[str, tuple[float, float]]]) -> None:
    print("| Measure | With batching | Against | Its value | Ratio | Target |")
    print("|---|---|---|---|---|---|")
    busy, lone = f"requests a second, {CLIENTS} clients", "ms for a lone request"
    for title, column, other, target in (
        (busy, 0, "no batching", "1.3× or more"),
        (busy, 0, "FastAPI", "over 1×"),
        (lone, 1, "no batching", "under 1.1×"),
        (lone, 1, "FastAPI", ""),
    ):
        pairs = [(each["batching"][column], each[other][column]) for each in rounds]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(own / its for own, its in pairs)
        print(f"| {title} | {ours:.1f} | {other} | {theirs:.1f} | {ratio:.2f}× | {target} |")


def _commands(model: Path) -> dict[str, Command]:
    service = _program(_HERE.parent / "examples/service.cs")
    ours = [*service, "--model", model, "--urls", "http://127.0.0.1:0"]
    files = [hf_hub_download(PUBLISHED, name) for name in ("onnx/model.onnx", "tokenizer.json")]
    python = os.environ.get("KERAS_COMPAT_PEER_PYTHON") or sys.executable
    return {
        "batching": ours,
        "no batching": [*ours, "--Predictors:model:MaxBatchSize", "1"],
        # Without -P, the benchmarks beside it would hide packages of their names.
        "FastAPI": [python, "-P", _HERE / "hosting_peer.py", *files],
    }


def _program(source: Path) -> Command:
    found = sdk.ensure()
    return [found.executable, building.build_program(found, [source])]


@contextlib.contextmanager
def _process(command: Command, folder: Path) -> Iterator["subprocess.Popen[str]"]:
    variables = {**cli.program_environment(sdk.ensure()), "ORT_DISABLE_TELEMETRY": "1"}
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def _server(command: Command, folder: Path) -> Iterator[str]:
    """Its host and port, once it listens."""
    with _process(command, folder) as process:
        greeting = next((line for line in process.stdout or () if "listening on" in line), None)
        if greeting is None:
            raise RuntimeError(f"{' '.join(map(str, command))} ended before it listened.")
        yield greeting.partition("//")[2].strip()


def _answer(address: str, text: str) -> Any:
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        body = json.dumps({"instances": [text]})
        connection.request("POST", _ROUTE, body, {"Content-Type": "application/json"})
        return json.load(connection.getresponse())["predictions"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help=f"an export of {MODEL}, to spare making one")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--share", type=float, default=1, help="of each round's requests")
    run(**vars(parser.parse_args()))
