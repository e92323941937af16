"""The cases in tests/dotnet/api that need a process to themselves, under a time limit."""

import pytest

from tests.bridge_tests import dotnet


@pytest.mark.parametrize("case", dotnet.cases("api", "Isolated"))
def test_isolated(case, tmp_path):
    dotnet.run_isolated("api", case, tmp_path)
