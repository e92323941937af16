"""The cases in tests/dotnet/hosting. Each starts a service of its own on loopback."""

import pytest

from tests.bridge_tests import dotnet, hosted_files


@pytest.fixture(scope="module")
def process(tmp_path_factory):
    files = tmp_path_factory.mktemp("hosted")
    hosted_files.write(files)
    shared = dotnet.SharedProcess("hosting", tmp_path_factory.mktemp("hosting"), FILES=files)
    yield shared
    shared.close()


@pytest.mark.parametrize("case", dotnet.cases("hosting", "Case"))
def test_case(process, case):
    process.check(case)
