import os

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


@pytest.fixture
def own_table():
    """Undoes the test's registrations, which are otherwise for good."""
    from gradients import registry

    before = [(table, dict(table)) for table in (registry._table, registry._registered)]
    yield
    for table, entries in before:
        table.clear()
        table.update(entries)
