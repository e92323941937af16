"""The cases in tests/dotnet/api, which use the binding as a C# program does."""

import pytest

from tests.bridge_tests import dotnet


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    shared = dotnet.SharedProcess(
        "api", folder, KERAS_HOME=folder / "keras", FIXTURES=dotnet.ROOT / "tests/fixtures"
    )
    yield shared
    shared.close()


@pytest.mark.parametrize("case", dotnet.cases("api", "Case"))
def test_case(process, case):
    process.check(case)
