"""No edge value ends the process or hangs it, with TensorFlow's own kernels or with oneDNN's."""

import sys

import pytest

from tests.bridge_tests import dotnet


@pytest.mark.unix
@pytest.mark.slow
@pytest.mark.parametrize(("plan", "onednn"), [("eager", 0), ("onednn", 1)])
def test_only_the_planted_call_is_fatal(plan, onednn):
    command = [sys.executable, "-m", "tests.bridge_tests.sweep", plan]
    result = dotnet.run(command, dotnet.ROOT, time_limit=1200, TF_ENABLE_ONEDNN_OPTS=onednn)
    assert result.returncode == 0, result.stderr[-2000:]
    assert result.stdout.splitlines() == ["ops.abs: x aborts (exit code -6)"]
