"""Two real worker processes. Their first life ends in a kill, and their second resumes."""

import os
import pickle
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import keras_compat as kc
from tests.distribution_tests import jobs, processes

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.slow


def live(folder, life, last_entry, reporters):
    """Returns the workers' reports and exit codes."""
    paths = [folder / f"{life}-{index}.pickle" for index in range(2)]
    command = [sys.executable, "-m", "tests.distribution_tests.worker", life]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    with processes.workers(folder, lambda i: [*command, paths[i]], environment) as started:
        deadline = time.monotonic() + processes.TIME_LIMIT
        for index in reporters:
            while f"\n{last_entry}\n" not in (folder / f"{index}.log").read_text(
                "utf-8", "replace"
            ):
                assert started[index].poll() is None, processes.logs(folder)
                assert time.monotonic() < deadline, processes.logs(folder)
                time.sleep(0.1)
        for process in started:
            process.stdin.close()
        codes = [process.wait(processes.TIME_LIMIT) for process in started]
    return [pickle.loads(path.read_bytes()) for path in paths], codes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def first(folder):
    reports, codes = live(folder, "first", "peer killed", [0])
    assert codes[0] == 0 != codes[1], processes.logs(folder)
    return reports


@pytest.fixture(scope="module")
def second(folder, first):
    reports, codes = live(folder, "second", "peer raised", [0, 1])
    assert codes == [0, 0], processes.logs(folder)
    return reports


@pytest.mark.parametrize("job", jobs.COMPARED, ids=lambda job: job.__name__)
def test_two_workers_end_where_one_process_does(first, job):
    expected = job(None)
    for report in first:
        jobs.assert_same(report[job.__name__], expected)


def test_only_the_chief_writes_files(first, folder):
    assert list((folder / "1").iterdir()) == []
    assert len((folder / "0/log.csv").read_text().splitlines()) == 4
    assert (folder / "0/model.weights.h5").is_file()
    for name in ("model.keras", "best/model.keras", "served"):
        predictions = kc.load_model(folder / "0" / name).predict_on_batch(jobs.X)
        np.testing.assert_allclose(predictions, first[1]["saved"], atol=1e-5)


def test_when_a_callback_stops_one_worker_both_stop(first):
    assert [report["steps after a stop"] for report in first] == [1, 1]


def test_workers_with_different_data_are_told_so(first):
    for report in first:
        assert "workers differ in the length of the run" in str(report["more rows"])
        for longer in ("longer stream", "longer dataset"):
            assert "workers differ in the shapes of a batch" in str(report[longer])
        assert any("first batches differ" in text for text in report["other content"])


def test_when_a_worker_is_killed_the_other_says_so(first):
    error = first[0]["peer killed"]
    assert isinstance(error, ConnectionError)
    assert str(error).startswith("A worker has stopped, or cannot be reached. Start every worker")


def test_a_restart_resumes_within_the_epoch_from_the_chiefs_disk_alone(second, folder):
    whole = jobs.outcome(jobs.resumable(None))
    expected = {name: value if "weight" in name else value[1:] for name, value in whole.items()}
    for report in second:
        jobs.assert_same(report["resumed"], {**expected, "first_step": 6})
    assert not (folder / "0/backup").exists()
    assert list((folder / "1").iterdir()) == []


def test_an_exception_on_one_worker_reaches_the_other(second):
    told, raised = (report["peer raised"] for report in second)
    assert isinstance(raised, KeyError)
    assert isinstance(told, ConnectionError)
    assert str(told).startswith("A worker failed with KeyError: 'no such thing'.")
