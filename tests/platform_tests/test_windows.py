"""The packed library on Windows's own binaries, under Wine."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import keras_compat as kc
from tests.bridge_tests.dotnet import ROOT
from tests.platform_tests import projects, wine

TEXTS = ["Zoë is très happy", "the card was lost"]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("wine"), reason="it needs Wine: apt install wine wine64"),
]


def export_moods(path):
    """Made here, since safetensors and tokenizers need a system library that Wine 8 lacks."""
    model = kc.pretrained.load(
        ROOT / "tests/fixtures/pretrained/tiny/bert-embedder", ["glad", "sad"]
    )
    model.compile(kc.optimizers.Adam(0.05), kc.losses.SparseCategoricalCrossentropy(True))
    model.fit(TEXTS, np.array([0, 1]), epochs=20, verbose=0)
    model.export(path)


def test_a_program_trains_saves_exports_and_serves(feed, tmp_path):
    windows, folder = wine.installed(), tmp_path / "Jürgen M"
    source = Path(__file__).with_name("windows.cs").read_text("utf-8")
    program = projects.publish(source, feed, tmp_path / "app", folder, "-p:UseAppHost=false")
    (folder / "temporary").mkdir()
    # Wine drops the prefix.
    temporary = dict.fromkeys(["WINETMP", "WINETEMP"], wine.windows_path(folder / "temporary"))

    def run(*job, **variables):
        result = windows.run(
            windows.dotnet, program.name, *job, folder=folder, **temporary, **variables
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.splitlines(), result.stderr

    python = {"KERAS_COMPAT_PYTHON": wine.windows_path(windows.python)}  # it is not on the PATH
    assert run("train", **python)[0] == ["loaded 2.0", "snapshot 2.0"]
    quiet = {"TF_ENABLE_ONEDNN_OPTS": "0"}  # the notice that it is on ignores the log's level
    assert run("line", **python, **quiet) == (["tensorflow 2.0", "python False"], "")

    shutil.copy(windows.packages / "onnxruntime/capi/onnxruntime.dll", folder)
    assert run("line.onnx")[0] == ["onnxruntime 2.0", "python False"]
    export_moods(folder / "moods.onnx")
    assert run("moods.onnx", *TEXTS)[0] == ["moods glad sad"]
