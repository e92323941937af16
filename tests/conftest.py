import os

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

# Files go to the workers in this order, so that no long one is left to run alone at the end.
LONGEST_FIRST = ("test_packages", "test_api", "bridge_tests", "test_programs", "distribution_tests")


def pytest_collection_modifyitems(items):
    def place(item):
        names = (item.path.stem, item.path.parent.name)
        return next(
            (i for i, name in enumerate(LONGEST_FIRST) if name in names), len(LONGEST_FIRST)
        )

    items.sort(key=place)


@pytest.fixture
def own_table():
    """Undoes the test's registrations, which are otherwise for good."""
    from gradients import registry

    before = [(table, dict(table)) for table in (registry._table, registry._registered)]
    yield
    for table, entries in before:
        table.clear()
        table.update(entries)
