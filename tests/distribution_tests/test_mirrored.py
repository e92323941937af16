"""Three replicas in one process. It is a new one, since a CPU is divided before its first use."""

import subprocess
import sys
from pathlib import Path

import keras
import pytest

import keras_compat as kc


@pytest.mark.slow
def test_three_replicas_end_where_one_does():
    command = [sys.executable, "-m", "tests.distribution_tests.replicas"]
    result = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=240
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_keras_own_distribution_module_is_still_there():
    assert kc.distribution.DataParallel is keras.distribution.DataParallel
    assert "fit" not in dir(kc.distribution)
