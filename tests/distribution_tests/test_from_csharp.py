import pytest

from tests.bridge_tests import dotnet
from tests.distribution_tests import processes


@pytest.mark.slow
def test_two_csharp_workers_match_one_process_until_the_chief_is_killed(tmp_path):
    command = [*dotnet.suite_command("distribution"), "StrategyCases.TwoWorkers"]
    with processes.workers(tmp_path, lambda _: command, dotnet.environment()) as started:
        chief, other = (process.wait(processes.TIME_LIMIT) for process in started)
    assert other == 0 != chief, processes.logs(tmp_path)
    assert "Unhandled exception" not in processes.logs(tmp_path)
    assert [path.name for path in tmp_path.glob("[01]/*")] == ["model.keras"]
