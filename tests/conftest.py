import os
from pathlib import Path

import pytest
from filelock import FileLock

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Files go to the workers in this order, so that no long one is left to run alone at the end.
LONGEST_FIRST = (
    "test_packages",
    "test_windows",
    "test_tutorial",
    "test_api",
    "bridge_tests",
    "test_programs",
    "distribution_tests",
)
# C# cases cannot carry pytest's mark.
SLOW_CASES = ("MemoryStaysBounded", "EachFamilyBuildsWithoutWeights")


def pytest_configure(config):
    config.addinivalue_line("markers", "unix: needs Unix's limits, signals, pipes or permissions")


def pytest_runtest_setup(item):
    if os.name != "posix" and item.get_closest_marker("unix"):
        pytest.skip("it needs Unix")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def place(item):
        names = (item.path.stem, item.path.parent.name)
        return next(
            (i for i, name in enumerate(LONGEST_FIRST) if name in names), len(LONGEST_FIRST)
        )

    items.sort(key=place)
    for item in items:
        if any(name in item.name for name in SLOW_CASES):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def own_table():
    """Undoes the test's registrations, which are otherwise for good."""
    from gradients import registry

    before = [(table, dict(table)) for table in (registry._table, registry._registered)]
    yield
    for table, entries in before:
        table.clear()
        table.update(entries)


@pytest.fixture(scope="session")
def feed(tmp_path_factory, worker_id):
    """The folder of the .nupkg files, which are packed once for all workers."""
    from bridge.tooling import building, sdk

    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "feed"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            building.pack(sdk.ensure(), folder, Path(__file__).parents[1])
    return folder
